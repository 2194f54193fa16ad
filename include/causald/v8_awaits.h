/* After an await, V8 resumes a function on an empty stack. The functions that await it are found in the heap:
 * its promise has a reaction, whose handler has the next of them in its context. The sampler and the reader
 * both follow that, each with its own v8_word(). */
#pragma once

#include "causald/v8.h"

#include <stdbool.h>

#define V8_MOST_PROMISES 32

/* Offsets of fields that Node does not export. They are the same from V8 11.3 on. */
#define V8_CONTEXT_FIRST 32  /* an await's async function, or the promise that a handler resolves */
#define V8_CONTEXT_SECOND 40 /* the capability of Promise.all() and its like */
#define V8_CAPABILITY_PROMISE 8
#define V8_PROMISE_REACTIONS 24
#define V8_ASYNC_FUNCTION 24
#define V8_ASYNC_BYTECODE_OFFSET 48
#define V8_ASYNC_PROMISE 80
#define V8_REACTION_NEXT 8 /* or the word after it; these two count from there: */
#define V8_REACTION_HANDLER 16
#define V8_REACTION_PROMISE 24

#define V8_INLINE static inline __attribute__((always_inline))

struct v8_heap {
    const struct v8_facts *facts;
    const void *memory; /* for v8_word() */
};

/* 0 if it cannot be read. */
V8_INLINE __u64 v8_word(struct v8_heap heap, __u64 address);

V8_INLINE __u64 v8_field(struct v8_heap heap, __u64 object, __u64 offset)
{
    return V8_IS_OBJECT(object) ? v8_word(heap, V8_FIELD(object, offset)) : 0;
}

V8_INLINE __u16 v8_type(struct v8_heap heap, __u64 object)
{
    return v8_field(heap, v8_field(heap, object, 0), V8_MAP_TYPE);
}

V8_INLINE union v8_frame v8_frame_of(struct v8_heap heap, __u64 function)
{
    union v8_frame frame = {.words = {0, 0}};
    __u64 shared = v8_field(heap, function, heap.facts->function_shared);
    __u64 script = v8_field(heap, shared, heap.facts->shared_script);
    frame.shared = shared;
    frame.shared_check = v8_shared_check(v8_field(heap, script, heap.facts->script_number),
                                         v8_field(heap, shared, heap.facts->shared_number));
    return frame;
}

V8_INLINE bool v8_has_script(struct v8_heap heap, __u64 function)
{
    __u64 shared = v8_field(heap, function, heap.facts->function_shared);
    return v8_type(heap, v8_field(heap, shared, heap.facts->shared_script)) == heap.facts->script_type;
}

/* The promise that one of V8's own functions resolves, or 0. The program's may have anything in their
 * contexts. */
V8_INLINE __u64 v8_resolved_by(struct v8_heap heap, __u64 function)
{
    __u64 context = v8_field(heap, function, heap.facts->function_context);
    __u64 first = v8_field(heap, context, V8_CONTEXT_FIRST),
          second = v8_field(heap, context, V8_CONTEXT_SECOND);
    if (v8_has_script(heap, function))
        return 0;
    if (v8_type(heap, first) == heap.facts->promise_type)
        return first;
    return v8_type(heap, second) == heap.facts->capability_type
               ? v8_field(heap, second, V8_CAPABILITY_PROMISE)
               : 0;
}

/* Goes on to the promise that this one settles: 0 unless it has exactly one reaction. Returns the frame of
 * the function that awaits it, or one without a function. */
V8_INLINE union v8_frame v8_follow(struct v8_heap heap, __u64 *promise)
{
    union v8_frame frame = {.words = {0, 0}};
    bool is_promise = v8_type(heap, *promise) == heap.facts->promise_type;
    __u64 reaction = is_promise ? v8_field(heap, *promise, V8_PROMISE_REACTIONS) : 0;
    __u64 next = V8_REACTION_NEXT + (v8_field(heap, reaction, V8_REACTION_NEXT) ? sizeof(__u64) : 0);
    *promise = 0;
    if (v8_type(heap, reaction) != heap.facts->reaction_type || v8_field(heap, reaction, next))
        return frame;
    __u64 handler = v8_field(heap, reaction, next + V8_REACTION_HANDLER);
    __u64 awaiter = v8_field(heap, v8_field(heap, handler, heap.facts->function_context), V8_CONTEXT_FIRST);
    if (v8_type(heap, awaiter) != heap.facts->async_type) {
        *promise = v8_resolved_by(heap, handler) ?: v8_field(heap, reaction, next + V8_REACTION_PROMISE);
        return frame;
    }
    frame = v8_frame_of(heap, v8_field(heap, awaiter, V8_ASYNC_FUNCTION));
    frame.at = v8_field(heap, awaiter, V8_ASYNC_BYTECODE_OFFSET) >> 32;
    *promise = v8_field(heap, awaiter, V8_ASYNC_PROMISE);
    return frame;
}
