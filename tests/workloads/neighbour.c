/* neighbour SECONDS SCHEDSTAT: naps for a millisecond at a time, on the CPU of the brake whose schedstat file
 * is given. Prints the longest that it then waited for the CPU, and a bound on the most of one wait that was
 * the brake's, in microseconds by the scheduler's own account. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

struct times {
    long running_ns, waiting_ns;
};

static struct times times_of(int fd)
{
    char text[128] = "";
    struct times times;
    if (pread(fd, text, sizeof(text) - 1, 0) <= 0 ||
        sscanf(text, "%ld %ld", &times.running_ns, &times.waiting_ns) != 2)
        exit(1);
    return times;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int self = open("/proc/self/schedstat", O_RDONLY), brake = open(argv[2], O_RDONLY);
    long longest_ns = 0, held_ns = 0;
    for (time_t end = time(NULL) + atol(argv[1]); time(NULL) < end;) {
        long braked_ns = -times_of(brake).running_ns, waited_ns = -times_of(self).waiting_ns;
        usleep(1000);
        waited_ns += times_of(self).waiting_ns;
        braked_ns += times_of(brake).running_ns;
        longest_ns = MAX(longest_ns, waited_ns);
        held_ns = MAX(held_ns, MIN(waited_ns, braked_ns));
    }
    printf("%ld %ld\n", longest_ns / 1000, held_ns / 1000);
    return 0;
}
