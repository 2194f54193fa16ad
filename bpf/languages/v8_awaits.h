/* After an await, V8 resumes a function on an empty stack. The functions that await it are found in the heap:
 * its promise has a reaction, whose handler has the next of them in its context. */
#pragma once

#include "bpf/walk.h"
#include "causald/v8.h"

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

static __always_inline __u64 v8_field(__u64 object, __u64 offset)
{
    return V8_IS_OBJECT(object) ? user_word(V8_FIELD(object, offset)) : 0;
}

static __always_inline __u16 v8_type(__u64 object)
{
    return v8_field(v8_field(object, 0), V8_MAP_TYPE);
}

static __always_inline union v8_frame v8_frame_of(const struct v8_facts *facts, __u64 function)
{
    union v8_frame frame = {.words = {0, 0}};
    __u64 shared = user_word(V8_FIELD(function, facts->function_shared));
    __u64 script = user_word(V8_FIELD(shared, facts->shared_script));
    frame.shared = shared;
    frame.shared_check = v8_shared_check(user_word(V8_FIELD(script, facts->script_number)),
                                         user_word(V8_FIELD(shared, facts->shared_number)));
    return frame;
}

/* Adds the function that awaits the promise, if there is one, and goes on to the promise that this settles.
 * It stops at one with several reactions. */
static long v8_follow_promise(__u64 index __attribute__((unused)), __u64 *promise)
{
    struct walk *walk = walk_here();
    const struct v8_facts *facts = walk ? walk_facts(walk) : NULL;
    __u64 reaction = v8_field(*promise, V8_PROMISE_REACTIONS);
    if (!facts || v8_type(*promise) != facts->promise_type || v8_type(reaction) != facts->reaction_type)
        return 1;
    __u64 next = V8_REACTION_NEXT + (v8_field(reaction, V8_REACTION_NEXT) ? sizeof(__u64) : 0);
    if (v8_field(reaction, next))
        return 1;
    __u64 handler = v8_field(reaction, next + V8_REACTION_HANDLER);
    __u64 context = v8_field(handler, facts->function_context), first = v8_field(context, V8_CONTEXT_FIRST);
    __u16 type = v8_type(first);
    if (type == facts->async_type) {
        union v8_frame frame = v8_frame_of(facts, v8_field(first, V8_ASYNC_FUNCTION));
        frame.at = v8_field(first, V8_ASYNC_BYTECODE_OFFSET) >> 32;
        *promise = v8_field(first, V8_ASYNC_PROMISE);
        return !walk_add_managed(walk, frame.words[0], frame.words[1]);
    }
    /* A built-in handler has no script. The program's own may have anything in its context. */
    bool built_in = v8_type(v8_field(v8_field(handler, facts->function_shared), facts->shared_script)) !=
                    facts->script_type;
    __u64 second = v8_field(context, V8_CONTEXT_SECOND);
    if (built_in && type == facts->promise_type)
        *promise = first;
    else if (built_in && v8_type(second) == facts->capability_type)
        *promise = v8_field(second, V8_CAPABILITY_PROMISE);
    else
        *promise = v8_field(reaction, next + V8_REACTION_PROMISE);
    return 0;
}

/* Only the built-in that resumes an async function has that in its context. */
__noinline int v8_add_awaiters(__u64 context)
{
    const struct walk *walk = walk_here();
    const struct v8_facts *facts = walk ? walk_facts(walk) : NULL;
    __u64 resumed = v8_field(context, V8_CONTEXT_FIRST);
    if (!facts || v8_type(resumed) != facts->async_type)
        return 0;
    __u64 promise = v8_field(resumed, V8_ASYNC_PROMISE);
    bpf_loop(V8_MOST_PROMISES, v8_follow_promise, &promise, 0);
    return 0;
}
