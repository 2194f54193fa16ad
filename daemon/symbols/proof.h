/* The reader's proof that a probe may go to an address, from the file alone. */
#pragma once

#include "daemon/symbols/symbols.h"

/* What the instruction is meant to be. */
enum probe_site {
    SITE_INSTRUCTION, /* any of a known function */
    SITE_ENTRY,       /* a function's first, where the return address tops the stack */
    SITE_RETURN,
    SITE_AFTER_CALL,
    SITE_MARK, /* the nop of a USDT probe */
};

struct claim {
    uint64_t address;
    uint64_t semaphore; /* 0: none */
    enum probe_site site;
};

struct proof {
    GBytes *code;    /* what was decoded: from `start` to the end of the instruction */
    uint64_t start;  /* of the function */
    uint64_t target; /* of a direct jump or call, else 0 */
    bool emulated;   /* by every kernel, which costs far less than a single step */
    bool is_call;
    bool is_long_nop; /* of a length that the kernel may rewrite under a probe */
};

/* code, start, target, emulated, is_call, is_long_nop */
#define PROOF_TYPE "(ayttbbb)"

/* -ENOTSUP, with the reason, if the claim cannot be proven. The code is the caller's. */
int symbols_prove(struct symbols *symbols, const struct module *module, struct claim claim,
                  struct proof *proof, struct error *error);
