/* Where a walk turns to its process's language. Each has a header here, whose entries are global functions,
 * so that the verifier checks them once. They find the walk with walk_here(), and its thread is the current
 * one. */
#pragma once

#include "bpf/languages/python.h"

#ifndef CAUSALD_ARM64
#include "bpf/languages/hotspot.h"
#include "bpf/languages/php.h"
#include "bpf/languages/ruby.h"
#include "bpf/languages/v8.h"

/* Set at the first walk of PHP or Ruby, so that other targets pay nothing for their places. */
bool script_seen;

__noinline __u32 script_place(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct process_entry *process = may_be_member(task) ? process_of(task) : NULL;
    __u32 id = process ? process->space : 0;
    const struct space_entry *space = bpf_map_lookup_elem(&spaces, &id);
    if (!space)
        return 0;
    const void *facts = space->runtime.words;
    return space->runtime.walker == WALKER_PHP    ? php_place(facts)
           : space->runtime.walker == WALKER_RUBY ? ruby_place(facts)
                                                  : 0;
}
#endif

/* Before the innermost frame. */
static __always_inline void language_begin(struct walk *walk)
{
    if ((walk->walker == WALKER_PYTHON || (!walk->walker && python_seen)) && python_begin())
        walk->walker = WALKER_PYTHON;
#ifndef CAUSALD_ARM64
    if (walk->walker != WALKER_PHP && walk->walker != WALKER_RUBY)
        return;
    if (!script_seen)
        script_seen = true;
    if (!(walk->walker == WALKER_PHP ? php_begin() : ruby_begin()))
        walk->walker = WALKER_NONE;
#endif
}

/* At each frame, before anything is added for it. Returns an enum step. */
static __always_inline int language_step(const struct walk *walk)
{
    switch (walk->walker) {
#ifndef CAUSALD_ARM64
    case WALKER_HOTSPOT:
        return hotspot_step();
    case WALKER_V8:
        return v8_step();
    case WALKER_PHP:
        return php_step();
    case WALKER_RUBY:
        return ruby_step(walk);
#endif
    case WALKER_PYTHON:
        return python_step();
    default:
        return STEP_NATIVE;
    }
}

/* After the last frame that could be unwound. */
static __always_inline void language_end(const struct walk *walk)
{
    switch (walk->walker) {
#ifndef CAUSALD_ARM64
    case WALKER_PHP:
        php_end();
        break;
    case WALKER_RUBY:
        ruby_end();
        break;
#endif
    case WALKER_PYTHON:
        python_end();
        break;
    default:
        break;
    }
}

/* An interpreter enters the kernel at the same few native places, whatever it runs. This tells those apart,
 * for the current thread; 0 if there is nothing to tell. */
static __always_inline __u32 language_place(void)
{
    __u32 place = python_seen ? python_place() : 0;
#ifndef CAUSALD_ARM64
    place += script_seen ? script_place() : 0;
#endif
    return place;
}
