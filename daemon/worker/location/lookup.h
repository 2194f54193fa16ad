/* Finds a function or line that the user named, among the modules that the target maps. */
#pragma once

#include "base/naming.h"
#include "base/spec.h"
#include "daemon/worker/target/session.h"

/* Executables come first, so that a library's function of the same name does not count too. Libraries'
 * debug files are slow to fetch, and are the last resort. */
enum lookup_pass {
    PASS_EXECUTABLES,
    PASS_LIBRARIES,
    PASS_LIBRARY_DETAILS,
    LOOKUP_PASSES,
};

struct lookup {
    struct spec spec;
    char *text;
    GHashTable *asked[LOOKUP_PASSES]; /* sets of modules */
    enum lookup_pass last_pass;       /* the one that found it; until then, the last */
    struct naming naming;             /* which function it is, of those that the modules have */
    bool found, ambiguous;
    struct error hint; /* the most telling reason for not finding it */
    struct guesses guesses;
    GHashTable *guessed; /* the modules that those are from */
};

/* Takes over the spec. */
void lookup_init(struct lookup *lookup, const char *text, struct spec spec);
void lookup_clear(struct lookup *lookup);

/* `match` is the callee's to keep or clear. For a USDT probe, `entries` holds pairs: address, semaphore. */
typedef void lookup_found_fn(void *owner, const struct mapping *mapping, struct symbols_match *match);

/* Searches the modules that it has not seen yet. */
void lookup_update(struct lookup *lookup, struct session *session, bool candidates_only,
                   lookup_found_fn *found, void *owner);

/* Says why it was not found. */
int lookup_failure(struct lookup *lookup, struct session *session, struct error *error);
