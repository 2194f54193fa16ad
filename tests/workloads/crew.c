/* crew SECONDS: threads born under each choice of causal.h, each busy in a function of its own name. Those
 * that start with "seen" should be sampled. */
#include "spin.h"

#include <causal.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* The argument is a name. NOLINTBEGIN(bugprone-macro-parentheses) */
#define MEMBER(name)                                                                                         \
    KEEP void *name(void *unused)                                                                            \
    {                                                                                                        \
        pthread_setname_np(pthread_self(), #name);                                                           \
        for (;; usleep(1000))                                                                                \
            SPIN_US(700);                                                                                    \
        return unused;                                                                                       \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

MEMBER(seen_plain)
MEMBER(seen_nested)
MEMBER(seen_popped)
MEMBER(seen_despite)
MEMBER(seen_later)
MEMBER(hidden_pushed)
MEMBER(hidden_future)
MEMBER(logger)
MEMBER(filtered)

static void spawn(void *(*body)(void *))
{
    if (pthread_create(&(pthread_t){0}, NULL, body, NULL) != 0)
        abort();
}

int main(int argc, char **argv)
{
    spawn(seen_plain);
    spawn(logger);
    spawn(filtered);

    causal_push_sample_children(0);
    causal_push_sample_children(1);
    spawn(seen_nested);
    causal_pop_sample_children();
    spawn(hidden_pushed);
    causal_pop_sample_children();
    spawn(seen_popped);

    causal_sample_future_threads(0);
    spawn(hidden_future);
    causal_push_sample_children(1);
    spawn(seen_despite);
    causal_pop_sample_children();
    causal_sample_future_threads(1);
    spawn(seen_later);

    puts("ready");
    fflush(stdout);
    FOR_SECONDS(argv[argc > 1]) {
        usleep(1000);
        CAUSAL_PROGRESS;
    }
    return 0;
}
