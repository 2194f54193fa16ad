/* Calls that a signal or a stop would cut short, with EINTR or a short count. */
#include "habit.h"

#include <sys/epoll.h>

static int ends[2], poller;
static char block[1 << 18];

static void *drain(void *unused)
{
    for (char part[1 << 14]; read(ends[0], part, sizeof(part)) > 0;)
        SPIN_US(20);
    abort();
    return unused;
}

static void prepare(void)
{
    EXPECT(pipe(ends) == 0);
    poller = epoll_create1(0);
    pthread_create(&(pthread_t){0}, NULL, drain, NULL);
}

static void habit(void)
{
    struct timespec brief = {.tv_nsec = 200000};
    sigset_t none;
    sigemptyset(&none);
    EXPECT(write(ends[1], block, sizeof(block)) == sizeof(block));
    EXPECT(nanosleep(&brief, NULL) == 0);
    EXPECT(sigtimedwait(&none, NULL, &brief) < 0 && errno == EAGAIN);
    EXPECT(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0);
}

int main(int argc, char **argv)
{
    return repeat_habit(argv[argc > 1]);
}
