/* Watches the requests that the target answers, for what they ask of a recording: slices in which they are
 * seen whole, and enough of them. Pure. */
#pragma once

#include "profile/event.h"

#include <glib.h>
#include <stdint.h>

struct demand {
    GArray *sockets; /* by id */
    GArray *open;    /* uint32_t: the sockets that this slice has seen */
    int64_t start_ns;
    double whole_ns, cut_ns; /* the time in this slice of the requests that lie within it, and of the rest */
    GArray *labels;          /* by id, the whole requests of all slices */
    double stretch;          /* how many times as long the last slice should have been */
    bool serves;             /* some request was answered */
};

void demand_init(struct demand *demand);
void demand_clear(struct demand *demand);

void demand_slice_opens(struct demand *demand, int64_t start_ns);

/* Each event on a socket that the target accepted, in order. The socket of one that is `inner` has calls from
 * the target itself, which are no requests. */
void demand_note(struct demand *demand, const struct event *event, uint32_t label, bool inner);

enum supply {
    SUPPLY_SHORT, /* or they were seen in slices so short that the slow ones are missing */
    SUPPLY_ENOUGH,
    SUPPLY_PLENTY, /* slices could be half as long */
};

enum supply demand_supply(const struct demand *demand);

void demand_slice_closes(struct demand *demand, int64_t end_ns);
