#include "tests/unit/worker/actor/actor.h"

#include <causal.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define STRING(name) #name
#define NAME(name) STRING(name)
#define WORK(name, ...)                                                                                      \
    void name(void);                                                                                         \
    __attribute__((noinline)) void name(void)                                                                \
    {                                                                                                        \
        __VA_ARGS__;                                                                                         \
        pthread_mutex_lock(&lock);                                                                           \
        puts(#name);                                                                                         \
        pthread_mutex_unlock(&lock);                                                                         \
    }

extern const char image[] __asm__("__ehdr_start");
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

WORK(hot)
WORK(cold)
#ifdef MARKED
WORK(tick, CAUSAL_PROGRESS)
#else
WORK(tick)
#endif
WORK(tock)

static void await_end_of_input(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    poll(&input, 1, -1);
    _exit(0);
}

static void *rest(void *unused __attribute__((unused)))
{
    await_end_of_input();
    return NULL;
}

static void set_up(char command)
{
    if (command == ACTOR_LISTEN) {
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        if (bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) < 0 || listen(fd, 1) < 0)
            _exit(1);
    } else if (command == ACTOR_PAIR) {
        socketpair(AF_UNIX, SOCK_STREAM, 0, (int[2]){0});
    } else if (command == ACTOR_DATAGRAM) {
        socket(AF_INET, SOCK_DGRAM, 0);
    } else if (command == ACTOR_PIN) {
        pthread_create(&(pthread_t){0}, NULL, rest, NULL);
        cpu_set_t one = {0};
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof(one), &one);
    }
}

int main(int argc __attribute__((unused)), char **argv)
{
    uintptr_t bias = (uintptr_t)image;
    struct actor_report report = {getpid(),
                                  strcmp(NAME(tick), "tick") == 0,
                                  bias,
                                  (uintptr_t)hot - bias,
                                  (uintptr_t)cold - bias,
                                  (uintptr_t)tick - bias,
                                  (uintptr_t)tock - bias};
    for (char command;
         write(STDOUT_FILENO, &report, sizeof(report)) > 0 && read(STDIN_FILENO, &command, 1) > 0;) {
        if (command == ACTOR_EXEC || command == ACTOR_EXEC_POINTLESS)
            execl(command == ACTOR_EXEC ? argv[0] : argv[1], argv[0], argv[1], NULL);
        if ((command == ACTOR_FORK || command == ACTOR_DAEMONIZE) && fork() > 0)
            await_end_of_input();
        pid_t middle = getpid();
        if (command == ACTOR_DAEMONIZE && fork() > 0)
            _exit(0);
        while (command == ACTOR_DAEMONIZE && getppid() == middle)
            usleep(100);
        if (command == ACTOR_REMAP) {
            off_t page = (off_t)report.hot / getpagesize() * getpagesize();
            report.bias = (uintptr_t)mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE,
                                          open(argv[0], O_RDONLY), page) -
                          page;
        }
        set_up(command);
        report.pid = getpid();
    }
    return 0;
}
