/* The addresses that samples and calls have shown, each named once. Naming also teaches the sampler what it
 * needs to agree: a module's unwind table, and which of its code is out of scope. */
#pragma once

#include "daemon/worker/target/session.h"

struct site {
    const struct module *module; /* NULL: code that is in no file */
    uint64_t address;
    bool in_scope;      /* its module is; `place` says whether the code is */
    struct place place; /* valid after sites_describe() */
    const char *outer;  /* in a recording, the function that it lies in once compiled; or NULL */
    uint64_t sightings;

    const struct module *managed; /* stands for its language in the profile; NULL for native code */
    enum place_role role;
    const char *full_name; /* these two as in struct managed_place */
    uint32_t class_digest;
    const char *lock;      /* its language's, if it stands for a wait for that */
    struct site *stand_in; /* the same library code, for when it has to take the time itself */

    struct location *location; /* for attribution's use */
    uint32_t frame;            /* for the profile's use; 0 until declared */
};

/* Whether a sample belongs to it, and not to a caller. */
static inline bool site_takes_sample(const struct site *site)
{
    return site->in_scope && site->place.in_scope;
}

struct sites {
    struct session *session;
    GHashTable *all;        /* a set of struct site */
    GHashTable *modules;    /* what is known of each */
    GHashTable *unwinding;  /* the set of those whose unwind table has been read */
    uint32_t last_space_id; /* that was looked at for those */
    uint64_t bytes_ahead;
    GHashTable *managed, *languages; /* struct site by its place; struct module by struct language */
    GStringChunk *texts;
    struct site cut;    /* stands for the callers that could not be found */
    uint64_t described; /* grows with each site in scope */
};

void sites_init(struct sites *sites, struct session *session);
void sites_clear(struct sites *sites);

/* Quick. `mapping` may be NULL. */
struct site *sites_at(struct sites *sites, const struct mapping *mapping, uint64_t address);

/* Needs no describing. With `standing_in`, a library's code is in scope by default too. */
struct site *sites_managed(struct sites *sites, const struct language *language, struct managed_place place,
                           bool standing_in);
struct site *sites_stand_in(struct sites *sites, const struct language *language, struct site *site);

/* Gives the sampler the unwind tables that stacks have lacked, and those that the next ones may need. Returns
 * whether there were any. */
bool sites_unwind(struct sites *sites);

/* The same, and names the new sites, which can take long. */
bool sites_describe(struct sites *sites);
