/* What the sampler and the reader share about CPython. Numbers named after fields are their offsets. */
#pragma once

#include "causald/languages.h"
#include "model/mix.h"

/* A frame is the address of its code object, and then a check and its position. These two stand for no code.
 */
#define PYTHON_COLLECTING 1
#define PYTHON_AWAITING_GIL 2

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
};

struct python_facts {
    /* From a thread's pointer to its state: an offset, and unless the second is 0, a load and another. */
    __u32 thread_offset, table_offset;
    __u64 gil, collecting; /* addresses */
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

/* A check tells a code object from a later one at its address. The addresses of its name and its file are
 * used again as readily as its own, so the check covers their characters, up to this many words of each. */
#define PYTHON_CHECKED_WORDS 32

/* The last of the words is filled up with zeros. */
SHARED __u32 python_check_text(__u32 check, const __u64 *words, __u64 size)
{
    for (__u64 i = 0; i < PYTHON_CHECKED_WORDS && i * sizeof(*words) < size; i++)
        check = mix(check, words[i]);
    return check;
}
