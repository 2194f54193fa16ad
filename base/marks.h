/* The counters of a program marked with coz.h, in a sealed memfd that `causalctl run` shares between
 * the preloaded library and the daemon. The program may write anything here: readers trust none of it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define MARKS_MAX 32

enum mark_type {
    MARK_UNUSED,
    MARK_THROUGHPUT,
    MARK_BEGIN,
    MARK_END,
};

struct mark {
    _Atomic uint64_t count;
    uint64_t backoff;      /* the rest of coz.h's counter */
    _Atomic uint32_t type; /* an enum mark_type, stored once the name is complete */
    char name[236];
};

struct marks {
    struct mark mark[MARKS_MAX];
    _Atomic uint32_t lock; /* among the programs that add marks */
};
