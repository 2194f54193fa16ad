/* A row of the address tables that the sampler searches. A row holds from its address up to the next's. */
#pragma once

#include <linux/types.h>

/* How to find the canonical frame address (CFA). On x86-64, the return address lies just below it. */
enum unwind_rule {
    UNWIND_NONE, /* no information: a gap, or a rule that these cannot express */
    UNWIND_SP,   /* stack pointer + cfa_offset */
    UNWIND_FP,   /* frame pointer + cfa_offset */
    UNWIND_PLT,  /* x86-64: stack pointer + 8, and 8 more from byte 11 of each 16 */
    UNWIND_END,  /* the outermost frame */
    UNWIND_GO,   /* a function that leaves a goroutine's stack for the system's; as UNWIND_SP until it has */

    /* Only on x86-64: */
    UNWIND_REGISTER, /* `base` + cfa_offset */
    UNWIND_SAVED,    /* the word at `base` + saved_at + 8 * `index`, + beyond */
    UNWIND_SIGNAL,   /* what a handler returns to: the stack has the registers that the signal interrupted */
    UNWIND_RECORD,   /* the frame pointer leads to the caller, which may be on another stack */
};

/* DWARF's numbers for x86-64. As an index, the stack pointer stands for none. */
enum {
    X86_FP = 6,
    X86_SP = 7,
    X86_G = 14,
    X86_REGISTERS = 16,
};

/* In place of an fp_offset. */
#define UNWIND_FP_AT_FP 1 /* it points to the caller's */
#define UNWIND_FP_LOST (-1)

struct unwind_row {
    __u32 address;
    union {
        __s32 cfa_offset;
        struct {              /* on arm64 */
            __u16 frame_size; /* in its place */
            __s16
                return_offset; /* where the return address is saved, from the CFA; 0: in the link register */
        };
        struct {
            __s16 saved_at, beyond;
        };
    };
    union {
        __s16
            fp_offset; /* where the caller's frame pointer is saved, from the CFA; 0: still in its register */
        __s16
            g_words; /* x86-64's UNWIND_GO: where Go's g is, from the thread's storage; 0: in its register */
    };
    __u8 rule : 6;
    __u8 idles : 1;    /* here Go looks for work, which is no goroutine's doing */
    __u8 inferred : 1; /* from the instructions, since the binary has no table for them */
    __u8 base : 4, index : 4;
};
