/* PHP's calls form a list of their own. It follows the native frames within the innermost call. */
#pragma once

#include "bpf/walk.h"
#include "causald/languages/php.h"

#define PHP_NATIVE_STEPS 16
#define PHP_PLACE_FRAMES 16
#define PHP_NEAR_BYTES (1 << 20)

/* Returns whether a script is running. */
__noinline int php_begin(void)
{
    struct walk *walk = walk_here();
    const struct php_facts *facts = walk ? walk_facts(walk) : NULL;
    return facts && (walk->next_call = user_word(facts->current));
}

__noinline int php_step(void)
{
    const struct walk *walk = walk_here();
    const struct php_facts *facts = walk ? walk_facts(walk) : NULL;
    return facts && (walk->ip - facts->loop_start < facts->loop_bytes ||
                     walk->native_steps >= PHP_NATIVE_STEPS)
               ? STEP_END
               : STEP_NATIVE;
}

/* The page of a text that other processes share may be absent from this one. */
static __always_inline __u64 php_text_mark(__u64 text)
{
    return text ? user_word(text + PHP_STRING_HASH) ?: text : 0;
}

/* From the function's first line; too large if the instruction is none of its own. */
static __always_inline __u32 php_line(__u64 instruction, const struct php_source *source)
{
    __u32 line = user_word(instruction + PHP_INSTRUCTION_LINE);
    return line <= source->last_line ? line - source->first_line : -1U;
}

static long php_add_call(__u64 index, void *unused __attribute__((unused)))
{
    struct walk *walk = walk_here();
    const struct php_facts *facts = walk ? walk_facts(walk) : NULL;
    struct php_call call;
    if (!facts || !walk->next_call || walk_must_stop(walk, index) ||
        bpf_probe_read_user(&call, sizeof(call), (const void *)walk->next_call))
        return 1;
    walk->next_call = call.caller;
    struct php_function function;
    if (bpf_probe_read_user(&function, sizeof(function), (const void *)call.function) ||
        (function.type == PHP_BUILT_IN && !function.name))
        return 0;
    struct php_source source = {0};
    __u32 line = -1U;
    if (function.type != PHP_BUILT_IN) {
        bpf_probe_read_user(&source, sizeof(source), (const void *)(call.function + facts->function_source));
        /* The loop keeps the instruction in a register, and stores it only when it calls out. */
        __u64 live = user_regs(bpf_get_current_task_btf())->r15, distance = live - call.instruction;
        if (!index && distance % PHP_INSTRUCTION_BYTES == 0 &&
            distance + PHP_NEAR_BYTES < 2ULL * PHP_NEAR_BYTES)
            line = php_line(live, &source);
        if (line > PHP_MOST_LINES)
            line = php_line(call.instruction, &source);
    }
    bool closure = (function.flags & (PHP_CLOSURE | PHP_NAMED_CLOSURE)) == PHP_CLOSURE,
         named = function.name && !closure;
    union php_frame frame = {.words = {0, 0}};
    frame.address = (named ? call.function : source.file) / sizeof(__u64);
    frame.kind = named ? PHP_KIND_FUNCTION : closure ? PHP_KIND_CLOSURE : PHP_KIND_FILE;
    frame.line = line > PHP_MOST_LINES ? 0 : line;
    frame.first_line = source.first_line;
    frame.check = php_check(named ? php_text_mark(function.name) : 0, php_text_mark(source.file),
                            source.first_line, named ? source.last_line : 0);
    return !walk_add_managed(walk, frame.words[0], frame.words[1]);
}

__noinline int php_end(void)
{
    struct walk *walk = walk_here();
    if (!walk)
        return 0;
    bpf_loop(walk->brief ? WALK_BRIEF_FRAMES : WALK_MOST_STEPS, php_add_call, NULL, 0);
    walk->sample.cut = walk->next_call || walk->overrun;
    return 0;
}

/* By lines, since code may lie elsewhere in each request. A built-in function's call has no instruction. */
static __always_inline __u32 php_place(const struct php_facts *facts)
{
    struct php_call call = {.caller = user_word(facts->current)};
    __u32 place = 0;
    for (int i = 0; call.caller && i < PHP_PLACE_FRAMES; i++) {
        bpf_probe_read_user(&call, sizeof(call), (const void *)call.caller);
        if ((__u8)user_word(call.function) != PHP_BUILT_IN)
            place = mix(place, user_word(call.instruction + PHP_INSTRUCTION_LINE));
    }
    return place;
}
