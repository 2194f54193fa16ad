/* Numbers the recorded threads from 1, and says of each what a replay must know. A thread outside the target
 * is named only if the client may profile it, so that a user learns nothing of other users' programs. */
#pragma once

#include "daemon/worker/target/targets.h"

struct roster {
    struct targets *targets;
    GHashTable *ids;                /* by the kernel's number */
    GHashTable *sampled;            /* by the same, what samples have told of threads that have no id yet */
    GHashTable *groups, *processes; /* their numbers */
    GArray *threads;
    guint written;
};

void roster_init(struct roster *roster, struct targets *targets);
void roster_clear(struct roster *roster);

void roster_note(struct roster *roster, const struct sample_record *record);

uint32_t roster_id(struct roster *roster, uint32_t tid);
/* A new thread, whose number may have been another's. */
uint32_t roster_birth(struct roster *roster, uint32_t tid, uint32_t pid, uint32_t creator_id);

/* The same for one that has executed a program. */
uint32_t roster_exec(struct roster *roster, uint32_t tid, const char *program);

/* Whether the thread with this id is of the target, also if it is no candidate. */
bool roster_is_member(const struct roster *roster, uint32_t id);

/* The next `threads` record, or NULL if all have been in one. */
json_t *roster_record(struct roster *roster);
