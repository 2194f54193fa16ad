/* Works, locks and makes progress on an alternate signal stack, from inside a probed wait. That stack lies
 * above the interrupted frames, and its far end must stay untouched. */
#include "habit.h"

#include <string.h>

#define STACK_BYTES (32 << 10)
#define SPARE_BYTES 4096

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int handled;

static void handle(int number)
{
    pthread_mutex_lock(&mutex);
    SPIN_US(500);
    work_done(NULL);
    handled = number;
    pthread_mutex_unlock(&mutex);
}

static void prepare(void)
{
    on_signal(SIGUSR1, handle, SA_ONSTACK);
}

static void habit(void)
{
    static const char zeros[SPARE_BYTES];
    char stack[STACK_BYTES] = {0};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    handled = 0;
    suspend_into_handler();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    EXPECT(handled == SIGUSR1 && memcmp(stack, zeros, SPARE_BYTES) == 0);
}

int main(int argc, char **argv)
{
    return repeat_habit(argv[argc > 1]);
}
