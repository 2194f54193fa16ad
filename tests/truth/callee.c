/* candidate() spends its time in libc's memset, and has no frame pointer; harness.h says how to run it. */
/* flags: -fomit-frame-pointer -fno-builtin */
#define candidate multiplying_candidate
#include "harness.h"
#undef candidate

#define PASSES 2000

static char page[16 * 1024];

KEEP void candidate(void)
{
    for (int pass = 0; pass < PASSES * (100 - state->faster_pct) / 100; pass++) {
        memset(page, pass, sizeof(page));
        __asm__ volatile("" : : "r"(page) : "memory");
    }
}

/* The same libc code, on behalf of another caller. */
KEEP void bystander(void)
{
    for (int pass = 0; pass < PASSES / 2; pass++) {
        memset(page, pass, sizeof(page));
        __asm__ volatile("" : : "r"(page) : "memory");
    }
}

static void *loop(void *unused)
{
    for (;;) {
        candidate();
        bystander();
        work_done();
    }
    return unused;
}

static void start(void) { spawn(loop, 0); }

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"memset", start}};
    return harness_main(argc, argv, scenarios, COUNT(scenarios));
}
