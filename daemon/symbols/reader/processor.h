/* What the reader must know of a processor: one row for each. */
#pragma once

#include "daemon/symbols/reader/cursor.h"
#include "daemon/symbols/reader/ranges.h"

struct binary;

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,          /* direct, or through a fixed pointer as in a tail call */
    FLOW_COMPUTED_JUMP, /* a switch, say */
    FLOW_RETURN,
    FLOW_TRAP,
};

struct instruction {
    struct range code;
    uint64_t target; /* of a direct jump or call, else 0 */
    enum flow flow;
    bool is_nop, is_pause, is_conditional, may_take_long;
    bool is_switch;   /* a jump to a sum just computed, which stays in the function */
    bool is_retried;  /* part of an atomic sequence, which starts over after any trap */
    bool is_long_nop; /* the kernel may rewrite it under a probe */
    bool takes_probe;
    bool emulated; /* under a probe, by every kernel; the others are single-stepped */
};

struct processor {
    const char *name;
    uint16_t machine; /* ELF's number */
    uint64_t longest_instruction;
    uint8_t alignment; /* of an instruction */
    uint32_t relative_relocation, absolute_relocation;
    struct unwind_row at_entry; /* of a function */

    GArray *(*decode)(const struct binary *binary, struct range code);
    /* False is certain, and much quicker than decoding. */
    bool (*may_pause)(struct cursor bytes);
    /* A Go function first compares the stack pointer with a guard, and starts over once its stack has grown.
     * The function's start if it has no such check. */
    uint64_t (*after_go_stack_check)(const struct binary *binary, struct range function);
    /* uint64_t: the addresses of code that `code` loads into registers. */
    GArray *(*code_addresses_taken)(const struct binary *binary, struct range code);
};

extern const struct processor x86_processor, arm64_processor;

#ifdef __aarch64__
#define HOST_PROCESSOR (&arm64_processor)
#else
#define HOST_PROCESSOR (&x86_processor)
#endif
