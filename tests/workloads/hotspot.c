/* hotspot SECONDS [PLUGIN]: most time goes to one inlined line, and some to libc on behalf of clear().
 * Built as a shared library, it is a PLUGIN, which is opened half a second after the start and then does
 * the rounds. */
#include "spin.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void mix(void)
{
    SPIN_US(600); /* @hot */
}

KEEP void clear(size_t size)
{
    char *buffer = malloc(size);
    for (int i = 0; i < 100; i++) {
        memset(buffer, i, size); /* @memset */
        __asm__ volatile("" : : "r"(buffer) : "memory");
    }
    free(buffer);
}

KEEP void work_done(void)
{
    __asm__ volatile("");
}

KEEP void one_round(void)
{
    mix();
    clear(64 << 10);
}

int main(int argc, char **argv)
{
    void (*round)(void) = one_round;
#ifndef STATIC
    if (argc > 2) {
        usleep(500000);
        round = (void (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "one_round");
    }
#endif
    FOR_SECONDS(argv[argc > 1]) {
        round();
        work_done();
    }
    return 0;
}
