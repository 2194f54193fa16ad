/* Ruby's calls are an array, which each fiber has. They follow the native frames within the innermost one. */
#pragma once

#include "bpf/walk.h"
#include "causald/languages/ruby.h"

#define RUBY_NATIVE_STEPS 8
#define RUBY_PLACE_FRAMES 24

static __always_inline bool ruby_context(const struct ruby_facts *facts, struct ruby_context *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 address = user_word(TASK_TLS(task) + facts->context_offset);
    return address && !bpf_probe_read_user(context, sizeof(*context), (const void *)address) && context->call;
}

/* Returns whether the thread is one of Ruby's. */
__noinline int ruby_begin(void)
{
    struct walk *walk = walk_here();
    const struct ruby_facts *facts = walk ? walk_facts(walk) : NULL;
    struct ruby_context context;
    if (!facts || !ruby_context(facts, &context))
        return false;
    walk->next_call = context.call;
    walk->calls_end = context.stack + context.stack_words * sizeof(__u64);
    walk->loop_sp = context.tag;
    return true;
}

static __always_inline int ruby_step(const struct walk *walk)
{
    return walk->steps && (walk->sp > walk->loop_sp || walk->native_steps >= RUBY_NATIVE_STEPS) ? STEP_END
                                                                                                : STEP_NATIVE;
}

/* A method that is written in C has no instructions, and is left out. */
static long ruby_add_call(__u64 index, void *unused __attribute__((unused)))
{
    struct walk *walk = walk_here();
    const struct ruby_facts *facts = walk ? walk_facts(walk) : NULL;
    struct ruby_call call;
    if (!facts || walk->next_call >= walk->calls_end || walk_must_stop(walk, index) ||
        bpf_probe_read_user(&call, sizeof(call), (const void *)walk->next_call))
        return 1;
    walk->next_call += facts->call_bytes;
    if (!call.next_instruction || !call.sequence)
        return 0;
    __u64 address = user_word(call.sequence + RUBY_SEQUENCE_BODY);
    struct ruby_body body;
    if (bpf_probe_read_user(&body, sizeof(body), (const void *)address) || !body.words)
        return 0;
    __u64 next = (call.next_instruction - body.instructions) / sizeof(__u64);
    return !walk_add_managed(walk, address, (__u64)ruby_check(&body) << 32 | (next > body.words ? 0 : next));
}

__noinline int ruby_end(void)
{
    struct walk *walk = walk_here();
    if (!walk)
        return 0;
    bpf_loop(walk->brief ? WALK_BRIEF_FRAMES : WALK_MOST_STEPS, ruby_add_call, NULL, 0);
    walk->sample.cut = walk->next_call < walk->calls_end || walk->overrun;
    return 0;
}

static __always_inline __u32 ruby_place(const struct ruby_facts *facts)
{
    struct ruby_context context;
    if (!ruby_context(facts, &context))
        return 0;
    __u64 call = context.call, end = context.stack + context.stack_words * sizeof(__u64);
    __u32 place = 0;
    for (int i = 0; call < end && i < RUBY_PLACE_FRAMES; i++, call += facts->call_bytes)
        place = mix(place, user_word(call));
    return place;
}
