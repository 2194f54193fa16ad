/* Where the time of each endpoint's requests goes, in the slowest 1% and in the others. A tier's time is a
 * part of the call that asked for it. */
#pragma once

#include "analysis/forecaster.h"
#include "analysis/service.h"

/* For each request. */
struct amount {
    double count;
    double ns;      /* that held it up. In a journey, the time in which any of them was under way. */
    double in_turn; /* the count of those that began while none was under way */
};

/* All the stretches of one kind at one place, such as a query at a line, or the running of one tier. */
struct expense {
    struct service_span longest;
    const struct expense *call; /* that it is a part of; NULL in the first tier */
    GPtrArray *parts;           /* struct expense, as first seen */
    struct amount all, slow, usual;
    double until_ns;       /* when the last of them ended, in the request being read */
    GHashTable *functions; /* of running: the sums, by name, of how much more the slow ones ran there */
    bool forwards;         /* a call that only passes the request on to a recorded tier, as a proxy's */
};

struct breakdown {
    const struct forecaster *forecaster;
    const struct endpoint *endpoint;
    double time_share;   /* the percentage of all the time that users wait */
    GPtrArray *requests; /* struct served, the slowest first */
    guint slow;          /* so many of those are the slowest 1% */
    struct expense whole;
    GPtrArray *expenses; /* all of them, the dearest first */
    double *samples;     /* by the forecaster's paths, as percentages of its own */
};

/* An address that was called, and that no recording covers. */
struct outside {
    const struct expense *call; /* the dearest that went there */
    const char *address;
    double share; /* the percentage of all the time that users wait */
};

struct breakdowns {
    GPtrArray *endpoints; /* struct breakdown, in the service's order */
    GArray *outside;      /* struct outside, the dearest first */
};

/* NULL without a service. It marks the subjects that only forward requests as overlapping. */
struct breakdowns *breakdowns_new(const struct forecaster *forecaster);
void breakdowns_free(struct breakdowns *breakdowns);

/* NULL unless the point is an endpoint's. The breakdowns may be NULL. */
const struct breakdown *breakdown_of(const struct breakdowns *breakdowns, const struct profile_point *point);

double breakdown_sample_share(const struct breakdown *breakdown, const struct subject *subject);
/* The percentage of the endpoint's latency that its own requests spend in the subject. */
double breakdown_own_share(const struct breakdown *breakdown, const struct subject *subject);

/* A call, with where the called tier spent most of its time. */
struct call_cost {
    const struct breakdown *breakdown;
    const struct expense *expense; /* NULL if there is none */
    const struct expense *most;    /* of its parts; NULL if that tier was not recorded */
    const char *function;          /* with most of that tier's samples, if `most` is running; or NULL */
    double function_share;
};

/* The dearest call at a wait; or, in a function, the dearest that it repeats. If the point is no endpoint, or
 * one that never waits there, it is that of whichever endpoint spends most on it. */
struct call_cost breakdowns_call(const struct breakdowns *breakdowns, const struct profile_point *point,
                                 const struct profile_location *location);

bool expense_is_repeated(const struct expense *expense); /* one after the other */
bool expense_is_parallel(const struct expense *expense);
/* Where it slept or made the call. All is zero if that is not known. */
const struct profile_sleep *span_place(const struct service_span *span);
/* What a person would look for in the code that ran; or NULL. */
const char *span_function(const struct service_span *span);

/* One request. Its spans are sorted into expenses of their own, so `all` has just its figures. */
struct journey {
    const struct served *request;
    GArray *spans;
    GPtrArray *owners; /* by span, its struct expense */
    struct expense whole;
};

struct journey *journey_new(const struct breakdown *breakdown, const struct served *request);
void journey_free(struct journey *journey);
typedef struct journey journey_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(journey_t, journey_free)

/* Its own counterpart of one of its endpoint's expenses, or NULL. */
const struct expense *journey_expense(const struct journey *journey, const struct expense *expense);

/* What it spent most on. A call that only forwards the request does not count. May be NULL. */
const struct expense *journey_dearest(const struct journey *journey);
