/* What the sampler and the reader share about Ruby. */
#pragma once

#include <linux/types.h>

struct ruby_facts {
    __s64 context_offset; /* from a thread's pointer to where it keeps its context */
    __u64 call_bytes;
};

/* The starts of rb_execution_context_t, rb_control_frame_t and rb_iseq_constant_body. */
struct ruby_context {
    __u64 stack, stack_words, call;
    __u64 tag; /* lies on the C stack, in the innermost call of the interpreter's loop or near it */
};

struct ruby_call {
    __u64 next_instruction, stack_top, sequence;
};

struct ruby_body {
    __u32 type, words;
    __u64 instructions;
};

#define RUBY_SEQUENCE_BODY 16

/* A frame's first word is its body's address. The second has this above the index of the next instruction. */
static inline __u32 ruby_check(const struct ruby_body *body)
{
    return (body->instructions ^ (__u64)body->words << 44) * 0x9e3779b97f4a7c15 >> 32;
}
