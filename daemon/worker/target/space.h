/* The code that a process maps, as read from /proc/PID/maps and as the sampler sees it. */
#pragma once

#include "daemon/worker/kernel/tracer.h"
#include "daemon/worker/target/maps.h"

/* Whether a process will copy its code; see progress/movers.h. */
enum copying {
    COPYING_UNJUDGED,
    COPYING_UNSEEN,   /* nothing shows the means */
    COPYING_POSSIBLE, /* it gets no trap that can be done without */
    COPYING_LIKELY,   /* it gets none */
};

/* Counted by reference, since a forked process shares its parent's. */
struct space {
    struct tracer *tracer;
    uint32_t id;      /* 0 unless it is in use */
    GArray *mappings; /* struct mapping, by address */
    enum copying copying;

    const struct language *language; /* or NULL */
    struct runtime_facts facts;
    bool attached;              /* its managed frames can be named */
    int64_t retry_ns, pause_ns; /* while its runtime is starting, when to ask again; else 0 */
};

/* Whether one of the globs fits the path, or its last part. */
bool scope_names(char *const *scope, const char *path);

/* `scope` holds globs for the binaries in scope; if it is empty, the executable is. A runtime is not, unless
 * a glob other than "*" names it. */
int space_read(struct symbols *symbols, pid_t pid, char *const *scope, struct space **space);
struct space *space_ref(struct space *space);
void space_unref(struct space *space);
bool space_equal(const struct space *a, const struct space *b);

/* Hands it to the sampler, under its id. */
int space_load(struct space *space, struct tracer *tracer, struct symbols *symbols);

const struct mapping *space_find_code(const struct space *space, uint64_t address);
/* A mapping of the module whose static data lies at the address, or NULL. */
const struct mapping *space_find_data(const struct space *space, uint64_t address);

#define SPACE_FOR_EACH_MODULE(space, item)                                                                   \
    for (const struct mapping *                                                                              \
             item = (const struct mapping *)(void *)(space)->mappings->data, /* NOLINT: a declarator */      \
             *item##_end = (item) + (space)->mappings->len;                                                  \
         (item) < item##_end; (item)++)                                                                      \
        if ((item)->module)
