/* Collects events as BPF numbers them, and writes them as the records of a recording. */
#pragma once

#include "daemon/worker/recorder/commands.h"
#include "daemon/worker/recorder/demand.h"
#include "daemon/worker/recorder/looks.h"
#include "daemon/worker/recorder/messages.h"
#include "daemon/worker/recorder/paths.h"
#include "daemon/worker/recorder/quota.h"
#include "daemon/worker/recorder/roster.h"
#include "daemon/worker/recorder/sockets.h"
#include "profile/recording.h"

struct tape {
    struct session *session;
    struct writer *writer;
    struct roster roster;
    struct paths paths;
    struct commands commands;
    struct looks looks;
    struct sockets sockets;
    struct messages messages;
    struct demand demand;
    struct quota quota;
    GArray *events;            /* struct event, not yet written, in any order */
    GHashTable *places, *keys; /* their ids */
    GHashTable *sleeps;        /* by BPF's key of a sleep or a call, the path of the latest one */
    int64_t written_ns;        /* all before it is written */
    json_t *held;              /* records that are kept back, or NULL */
    uint64_t samples;          /* with a path */
};

/* With `hold`, no record reaches the profile before tape_release(). */
void tape_init(struct tape *tape, struct locations *locations, bool hold);
void tape_clear(struct tape *tape);
void tape_release(struct tape *tape);

/* Takes the reference. */
void tape_record(struct tape *tape, json_t *record);

/* Takes what waits on the tracks. False if events were lost. */
bool tape_collect(struct tape *tape);
/* Drops what is not written yet. */
void tape_discard(struct tape *tape);

void tape_add_stack(struct tape *tape, const struct sample_record *record);

/* A thread that executes a program ends, and a new one begins. */
void tape_add_command(struct tape *tape, const struct command_record *record);
/* With `last`, also those that are kept back. */
void tape_write_commands(struct tape *tape, bool last);

struct cut {
    enum slice_use use;
    bool probed, continues;
    int64_t end_ns, others_ns;
};

/* Writes the events up to the cut's end, of which a slice of samples keeps only those. Names them first,
 * which can take long. */
void tape_write(struct tape *tape, struct cut cut);
