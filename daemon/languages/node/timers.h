/* Who awaits each timer of setTimeout(). Node keeps them in a list for each length, and those in a queue. */
#pragma once

#include "daemon/languages/node/functions.h"

#define TIMERS_MOST_CONTEXTS 8

/* All zero at first. */
struct timers {
    struct v8_facts facts;
    struct {
        uint64_t context, queue; /* the second is the address of its variable, or 0 */
        bool searched;
    } roots[TIMERS_MOST_CONTEXTS];
    unsigned next_root;
    uint64_t list_map, timer_map; /* of the objects that these are the offsets in: */
    uint32_t list_fields[2], timer_fields[3];
};

/* A native context that the sampler has seen: that of the main thread, of a worker, or of `vm`. */
void timers_note_context(struct timers *timers, uint64_t context);

/* As a reader's look(). */
void timers_look(struct timers *timers, struct functions *functions, GArray *tasks);
