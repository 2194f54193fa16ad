/* neighbour SECONDS: naps for a millisecond at a time, and prints how many naps it took and the longest
 * that it then waited for the CPU, in microseconds, by the scheduler's own account. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long run_queue_ns(int fd)
{
    char text[128] = "";
    const char *second = pread(fd, text, sizeof(text) - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    if (!second)
        exit(1);
    return atol(second);
}

int main(int argc, char **argv)
{
    int fd = open("/proc/self/schedstat", O_RDONLY);
    long naps = 0, longest_ns = 0, before_ns = run_queue_ns(fd);
    for (time_t end = time(NULL) + (argc > 1 ? atol(argv[1]) : 1); time(NULL) < end; naps++) {
        usleep(1000);
        long after_ns = run_queue_ns(fd);
        longest_ns = after_ns - before_ns > longest_ns ? after_ns - before_ns : longest_ns;
        before_ns = after_ns;
    }
    printf("%ld %ld\n", naps, longest_ns / 1000);
    return 0;
}
