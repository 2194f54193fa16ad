/* One piece of work that may be tried, and the table of its kinds. */
#pragma once

#include "daemon/worker/location/lookup.h"
#include "daemon/worker/location/samples.h"
#include "daemon/worker/target/writer.h"

enum location_kind_id {
    LOCATION_FUNCTION, /* these two are found in the samples */
    LOCATION_LINE,
    LOCATION_NAMED_FUNCTION, /* by the user, and so with its callees */
    LOCATION_TREE,
    LOCATION_WAIT, /* the waits entered from within a named function */
    LOCATION_NAMED_LINE,
    LOCATION_GPU,     /* named or found */
    LOCATION_PROCESS, /* named. Reports find its threads, by the recording's commands. */
};

struct location;

/* A function that is NULL has nothing to do for its kind. */
struct location_kind {
    const char *name; /* in the profile */
    enum mode mode;   /* whether its source position is a function's, or a line's */
    bool with_callees;
    bool waits;         /* it is the time asleep there, and not the time running */
    const char *prefix; /* of its function's name, or NULL */
    /* Searches the modules that are new. 0 once it has been found, else why not. */
    int (*resolve)(struct location *location, struct error *error);
    /* Whether the sampler would count the stack as a hit. */
    bool (*holds)(const struct location *location, const struct stack *stack);
    /* Brings its table in the sampler up to date. False if it cannot be tried. */
    bool (*load)(struct location *location);
    /* The mean number of threads or devices at work in it, if a sample stands for this many. Never NULL. */
    double (*busy)(const struct location *location, double threads_per_sample);
};

extern const struct location_kind location_kinds[];

struct location {
    const struct location_kind *kind;
    struct sites *sites;
    struct writer *writer;
    uint32_t id;
    char *name; /* NULL until it is found */
    const struct module *module;
    struct place place;
    const char *full_name; /* of a managed function; or NULL */
    bool managed;          /* and so only a forecast sees it */
    uint64_t samples, samples_written;

    /* Found in the samples: */
    uint64_t loaded; /* sites.described, when its table was loaded */

    /* Named by the user: */
    struct lookup lookup;
    GHashTable *ranges;     /* sorted struct range arrays, by module */
    guint managed_searched; /* how many managed sites there were */
    uint64_t generation;    /* of the targets, at the last search */

    /* On the GPU: */
    char *gpu; /* what follows "gpu:" */
    int64_t gpu_busy_ns;
};

/* Names it, after its place unless `name` is given, and writes it to the profile. */
void location_declare(struct location *location, const char *name, const struct module *module,
                      const struct place *place);
