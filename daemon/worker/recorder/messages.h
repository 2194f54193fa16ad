/* Hands the first bytes of messages to the labeller, and puts its answers among the events. The worker itself
 * never looks at them. */
#pragma once

#include "daemon/protocols/client/labeller.h"
#include "daemon/worker/recorder/sockets.h"
#include "daemon/worker/target/targets.h"

struct messages {
    struct labeller *labeller;     /* NULL if no byte is read */
    GByteArray *bytes;             /* those of the TRACK_BYTES events that wait on the tape */
    GArray *chunks;                /* guint: for each in the batch, the index of its event */
    GHashTable *spaces, *programs; /* the ids and the interned paths of those that the labeller has had */
};

void messages_init(struct messages *messages, bool named);
void messages_clear(struct messages *messages);

/* The send or receipt that will be at `index` among the events, with the TRACK_BYTES before it or NULL. */
void messages_add(struct messages *messages, const struct event *transfer, guint index, enum socket_kind kind,
                  const struct event *bytes);

/* Shows the labeller the programs that the target runs, if there is a batch for it. */
void messages_note_programs(struct messages *messages, const struct targets *targets);

/* Ends the batch, and puts an EVENT_MESSAGE after each of `events` for what it held. */
int messages_label(struct messages *messages, GArray *events, struct error *error);

/* Forgets all bytes but those of these events. */
void messages_keep(struct messages *messages, GArray *events);

/* The next `label` record, or NULL if all have had one. */
json_t *messages_record(struct messages *messages);
