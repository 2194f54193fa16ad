/* What the sampler and the reader of Node's frames share. V8 moves and frees both functions and their code,
 * so a frame holds a few bits of check beside each address. With them an address that has been used again is
 * another frame, and the reader can tell whether it still sees what the sampler saw. */
#pragma once

#include <linux/types.h>

struct v8_facts {
    __u32 module;                                                       /* that holds V8 */
    __u32 wasm_marker;                                                  /* of a WebAssembly frame */
    __u32 function_shared, shared_script, shared_number, script_number; /* offsets of fields */
    __u32 function_context;
    __u32 script_type, async_type, promise_type, reaction_type, capability_type; /* of objects */
};

/* A pointer to an object ends in 01, and a small integer is the upper half of its word. */
#define V8_IS_OBJECT(word) (((word)&3) == 1)
#define V8_FIELD(object, offset) ((object)-1 + (offset))
#define V8_MAP_TYPE 12
#define V8_MAP_NATIVE_CONTEXT 32

enum v8_frame_kind {
    V8_FRAME_BYTECODE,  /* `at` is the interpreter's offset; or without a function, the stack's native context
                         */
    V8_FRAME_CODE,      /* `at` is an address in generated code */
    V8_FRAME_INNERMOST, /* likewise, but it may be a callee's that has no frame yet, or no more */
    V8_FRAME_WASM,
};

#define V8_ADDRESS_BITS 47
#define V8_CHECK_MASK 0x3fff

union v8_frame {
    struct {
        __u64 shared : V8_ADDRESS_BITS; /* the SharedFunctionInfo; 0 if the frame is no function's */
        __u64 shared_check : 14, kind : 2, : 1;
        __u64 at : V8_ADDRESS_BITS;
        __u64 code_check : 14;
    };
    __u64 words[2];
};

/* Scripts are numbered, and so are the functions in each. */
static inline __u64 v8_shared_check(__u64 script_word, __u32 number)
{
    return ((script_word >> 32) * 1237 + number) & V8_CHECK_MASK;
}

static inline __u64 v8_code_check(__u64 first_bytes)
{
    return first_bytes * 0x9e3779b97f4a7c15 >> 32 & V8_CHECK_MASK;
}
