/* Where a walk turns to its process's language. Each has a header here, whose entries are global functions,
 * so that the verifier checks them once. They find the walk with walk_here(), and its thread is the current
 * one. */
#pragma once

#include "bpf/languages/python.h"

#ifndef CAUSALD_ARM64
#include "bpf/languages/hotspot.h"
#include "bpf/languages/v8.h"
#endif

/* Before the innermost frame. */
static __always_inline void language_begin(struct walk *walk)
{
    if ((walk->walker == WALKER_PYTHON || (!walk->walker && python_seen)) && python_begin())
        walk->walker = WALKER_PYTHON;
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
    return python_seen ? python_place() : 0;
}
