/* A site generator whose hottest function is not worth optimising.
 *
 * For each page, one thread parses and renders it while another compresses the page before. compress_page()
 * takes more time than any other function, so an ordinary profiler puts it first. But it always ends before
 * the other two do together, and then waits. Only they make pages come sooner. It needs two processors. */
#include "causal.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#define STEPS_PER_UNIT 20000

static pthread_barrier_t page_done;

/* Stands for real work, of a fixed amount. */
#define WORK(units)                                                                                          \
    for (uint64_t step = 0, state = 1; step < (uint64_t)(units)*STEPS_PER_UNIT; step++) {                    \
        state = state * 6364136223846793005U + step;                                                         \
        __asm__ volatile("" : "+r"(state));                                                                  \
    }

__attribute__((noinline)) static void compress_page(void)
{
    WORK(140)
}

__attribute__((noinline)) static void parse_markdown(void)
{
    WORK(125)
}

__attribute__((noinline)) static void render_html(void)
{
    WORK(75)
}

static void *compressor(void *unused)
{
    for (;;) {
        compress_page();
        pthread_barrier_wait(&page_done);
    }
    return unused;
}

/* sitegen [PAGES] */
int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_barrier_init(&page_done, NULL, 2);
    if (pthread_create(&thread, NULL, compressor, NULL) != 0)
        return EXIT_FAILURE;
    for (long pages = argc > 1 ? strtol(argv[1], NULL, 10) : 100000; pages > 0; pages--) {
        parse_markdown();
        render_html();
        pthread_barrier_wait(&page_done);
        CAUSAL_PROGRESS_NAMED(page);
    }
    return EXIT_SUCCESS;
}
