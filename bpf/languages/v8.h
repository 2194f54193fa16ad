/* V8 keeps a frame pointer in all code that it generates, and in its built-in code, which has no unwind
 * table. The frame of a JavaScript function holds that function, whichever tier runs it. */
#pragma once

#include "bpf/walk.h"
#include "causald/v8_awaits.h"

/* How far up the stack a built-in without a frame may have its return address. */
#define V8_RETURN_WORDS 3

struct v8_slots {
    __u64 bytecode_offset, bytecode, argument_count, function;
    __u64 context; /* or, in a frame that is no function's, a marker of its type */
    __u64 caller_fp, caller_ip;
};

int walk_find_mapping(__u64 address);
int walk_find_row(__u32 table, __u32 module, __u32 address);

V8_INLINE __u64 v8_word(struct v8_heap heap __attribute__((unused)), __u64 address)
{
    return user_word(address);
}

static long v8_add_awaiter(__u64 index __attribute__((unused)), __u64 *promise)
{
    struct walk *walk = walk_here();
    const struct v8_facts *facts = walk ? walk_facts(walk) : NULL;
    if (!facts)
        return 1;
    union v8_frame frame = v8_follow((struct v8_heap){facts, NULL}, promise);
    return (frame.shared && !walk_add_managed(walk, frame.words[0], frame.words[1])) || !*promise;
}

/* Only the built-in that resumes an async function has that in its context. */
__noinline int v8_add_awaiters(__u64 context)
{
    const struct walk *walk = walk_here();
    struct v8_heap heap = {walk ? walk_facts(walk) : NULL, NULL};
    __u64 resumed = v8_field(heap, context, V8_CONTEXT_FIRST);
    if (!heap.facts || v8_type(heap, resumed) != heap.facts->async_type)
        return 0;
    __u64 promise = v8_field(heap, resumed, V8_ASYNC_PROMISE);
    bpf_loop(V8_MOST_PROMISES, v8_add_awaiter, &promise, 0);
    return 0;
}

/* This is the reader's only way to the global object, and so to the timers. */
__noinline int v8_add_context(__u64 context)
{
    struct walk *walk = walk_here();
    union v8_frame frame = {.words = {0, 0}};
    frame.at = user_word(V8_FIELD(user_word(V8_FIELD(context, 0)), V8_MAP_NATIVE_CONTEXT));
    if (walk && V8_IS_OBJECT(frame.at))
        walk->has_context = walk_add_managed(walk, frame.words[0], frame.words[1]);
    return 0;
}

/* The address in generated code from which the innermost built-in was called, or 0. */
static __always_inline __u64 v8_call_site(const struct walk *walk)
{
    for (__u64 i = 0; i < V8_RETURN_WORDS; i++) {
        __u64 word = user_word(walk->sp + i * sizeof(__u64));
        if (walk_find_mapping(word) && !walk->mapping.module)
            return word - 1;
    }
    return 0;
}

static __always_inline void v8_add_frame(struct walk *walk, const struct v8_facts *facts,
                                         const struct v8_slots *slots, bool generated)
{
    union v8_frame frame = {.words = {0, 0}};
    /* What lies below the stack pointer is left from earlier calls. */
    bool built = walk->sp <= walk->fp - 2 * sizeof(__u64);
    if (built && V8_IS_OBJECT(slots->context) && V8_IS_OBJECT(slots->function))
        frame = v8_frame_of((struct v8_heap){facts, NULL}, slots->function);
    __u64 code = generated ? walk->ip : frame.shared && !walk->steps ? v8_call_site(walk) : 0;
    if (generated && slots->context == facts->wasm_marker) {
        frame.kind = V8_FRAME_WASM;
    } else if (code) {
        frame.kind = generated && !walk->steps ? V8_FRAME_INNERMOST : V8_FRAME_CODE;
        frame.at = code;
        frame.code_check = v8_code_check(user_word(code));
    } else if (frame.shared) {
        frame.at = (__u32)slots->bytecode_offset ? 0 : slots->bytecode_offset >> 32;
    } else {
        return;
    }
    walk_add_managed(walk, frame.words[0], frame.words[1]);
    if (frame.shared && !walk->has_context)
        v8_add_context(slots->context);
    if (frame.shared && !generated)
        v8_add_awaiters(slots->context);
}

__noinline int v8_step(void)
{
    struct walk *walk = walk_here();
    const struct v8_facts *facts = walk ? walk_facts(walk) : NULL;
    if (!facts)
        return STEP_NATIVE;
    /* Code in no known mapping is on a page that V8 has just begun to use. */
    bool generated = !walk->in_code || !walk->mapping.module;
    if (!generated &&
        (walk->mapping.module != facts->module ||
         (walk_find_row(TABLE_UNWIND, facts->module, walk->ip - walk->mapping.bias) > UNWIND_NONE &&
          !walk->row.inferred)))
        return STEP_NATIVE;
    if (!walk->steps && !generated)
        walk_add_address(walk, walk->ip);
    struct v8_slots slots;
    __u64 first_slot = walk->fp - __builtin_offsetof(struct v8_slots, caller_fp);
    if (walk->fp < walk->sp || bpf_probe_read_user(&slots, sizeof(slots), (const void *)first_slot)) {
        /* Perhaps it is no built-in: the worker gives a table only to a module that it has seen. */
        if (!walk->sample.depth || (!generated && walk->steps))
            walk_add_address(walk, walk->ip);
        return STEP_END;
    }
    v8_add_frame(walk, facts, &slots, generated);
    walk->sp = walk->fp + 2 * sizeof(__u64);
    walk->fp = slots.caller_fp;
    walk->ip = slots.caller_ip - 1;
    walk->link = 0;
    return slots.caller_ip ? STEP_TAKEN : STEP_END;
}
