/* asker SECONDS [USER]: in each round it asks a service on the loopback, whose port it prints, and then
 * pauses twice, briefly and long, from two functions with frames of one size. The service is its child, and
 * stays root if the rest becomes that user. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")

KEPT static void next_question(int fd)
{
    char byte;
    if (read(fd, &byte, 1) != 1)
        _exit(0);
}

static void serve(int listener)
{
    for (int fd = accept(listener, NULL, NULL);;) {
        next_question(fd);
        usleep(1000);
        if (write(fd, "", 1) != 1)
            _exit(0);
    }
}

KEPT static void ask_service(int fd)
{
    char byte;
    if (write(fd, "", 1) != 1 || read(fd, &byte, 1) != 1)
        abort();
}

KEPT static void pause_briefly(void)
{
    usleep(20);
    NO_TAIL_CALL;
}

KEPT static void pause_long(void)
{
    usleep(3000);
    NO_TAIL_CALL;
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (argc < 2 || bind(listener, (void *)&address, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (void *)&address, &size) != 0)
        return 2;
    if (fork() == 0)
        serve(listener);
    if (argc > 2 &&
        (setgid(atoi(argv[2])) != 0 || setuid(atoi(argv[2])) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0))
        return 1;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (void *)&address, size) != 0)
        return 1;
    printf("%u\n", ntohs(address.sin_port));
    fflush(stdout);
    for (alarm((unsigned)atoi(argv[1]));;) {
        ask_service(fd);
        for (int i = 0; i < 4; i++)
            pause_briefly();
        pause_long();
    }
}
