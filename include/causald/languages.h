/* What the sampler and the worker share about code that a runtime interprets or compiles. */
#pragma once

#include <linux/types.h>

/* Which header of bpf/languages reads a process's frames. */
enum walker {
    WALKER_NONE,
    WALKER_PYTHON,
    WALKER_HOTSPOT,
    WALKER_V8,
    WALKER_PHP,
    WALKER_RUBY,
};

#define RUNTIME_FACT_WORDS 64

struct runtime_facts {
    __u64 walker;                    /* enum walker */
    __u64 words[RUNTIME_FACT_WORDS]; /* a struct of the language's own */
};

/* Among a sample's addresses, a managed frame takes two words, and the first has this bit. The other 127 bits
 * are the language's own. */
#define FRAME_MANAGED (1ULL << 63)
