/* What the sampler and the reader share about CPython. Numbers named after fields are their offsets. */
#pragma once

#include "causald/languages.h"
#include "model/mix.h"

/* A frame's first word is the address of its code object, with the low bits of its first line above that. The
 * second is a check and its position. These two addresses stand for no code. */
#define PYTHON_COLLECTING 1
#define PYTHON_AWAITING_GIL 2

#define PYTHON_ADDRESS_BITS 48
#define PYTHON_CODE_WORD(code, first_line) ((code) | ((first_line)&0x7fffULL) << PYTHON_ADDRESS_BITS)

#define PYTHON_STATE_NEXT 8
#define PYTHON_STATE_INTERPRETER 16
#define PYTHON_BYTES_LENGTH 16
#define PYTHON_BYTES_DATA 32
#define PYTHON_FRAME_BYTES 104 /* these hold every field in use */
#define PYTHON_CODE_BYTES 144
#define PYTHON_GIL_BYTES 208
#define PYTHON_GIL_HOLDER 8
#define PYTHON_GIL_LOCKED 16
#define PYTHON_FIRST_C_OWNER 3 /* from here on, an owner says that the frame lies on the C stack */

/* How a Python frame is tied to the call of the interpreter's loop that runs it. */
enum python_entries {
    PYTHON_EACH_ENTERS,  /* 3.10: each has a call of its own, with a "C frame" on the stack */
    PYTHON_ENTRY_FLAG,   /* 3.11: the first frame of each call has a flag */
    PYTHON_ENTRY_FRAMES, /* later: each call puts a frame without code on the stack */
};

struct python_layout {
    __u16 entries;     /* enum python_entries */
    __u16 state_frame; /* 0: the innermost frame is in the C frame */
    __u16 state_cframe, cframe_frame, cframe_previous;
    __u16 frame_previous, frame_code, frame_position, frame_entry; /* the last: the flag, or the owner */
    __u16 code_file, code_name, code_lines, code_first_line;       /* the name is qualified from 3.11 on */
    __u16 code_instructions;      /* 0: a position counts instructions, and is no address */
    __u16 text_ascii, text_other; /* where the characters start */
    __u16 interpreter_next, interpreter_threads, interpreter_collecting;
    __u16 interpreter_gil; /* 0 before 3.12, where all share the runtime's */
    __u16 interpreter_runtime, runtime_gil;
    __u16 runtime_interpreters; /* the newest; 0: the runtime begins with a table that says */
};

struct python_facts {
    /* From a thread's pointer to its state: an offset, and unless the second is 0, a load and another. */
    __s32 thread_offset, table_offset;
    __s32 spare_offset; /* unless 0, it stands in for the first where that holds no state */
    __u64 runtime;      /* the only address; if it is 0, a state leads there */
    struct python_layout layout;
    __u16 embedded; /* in another program, whose frames are wanted too */
};

_Static_assert(sizeof(struct python_facts) <= RUNTIME_FACT_WORDS * sizeof(__u64), "too many facts");

/* The start of a str object. */
struct python_text {
    __u64 references, type, length, hash, state;
};

/* Bits of its state. Its width is the bytes of each character. */
#define PYTHON_TEXT_WIDTH(state) ((state) >> 2 & 7)
#define PYTHON_TEXT_COMPACT 0x20
#define PYTHON_TEXT_ASCII 0x40

/* A check says which code an object holds, in any process and whatever had its address before. It is the sum
 * of the hashes of its name, its file and its table of lines, up to so many words of each. */
#define PYTHON_CHECKED_WORDS 32
#define PYTHON_CHECKED_TABLE_WORDS 8

/* The last of the words is filled up with zeros. */
SHARED __u32 python_hash(__u32 length, const __u64 *words, __u64 size)
{
    __u32 hash = length;
    for (__u64 i = 0; i < PYTHON_CHECKED_WORDS && i * sizeof(*words) < size; i++)
        hash = mix(hash, words[i]);
    return hash;
}
