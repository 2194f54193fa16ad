/* The worker's side of causald-protocols, which tells what the messages on sockets hold. Their bytes go to
 * that child alone, and only labels come back. */
#pragma once

#include "base/base.h"
#include "daemon/protocols/chunk.h"

/* Starts nothing yet. */
struct labeller *labeller_new(void);
void labeller_free(struct labeller *labeller);

/* An executable or a script of the target, whose words may name routes. The descriptor stays the caller's. */
void labeller_add_program(struct labeller *labeller, int file);

/* Copies a chunk to the batch, in which those of a socket are in the order of time. Returns its index. */
uint32_t labeller_add(struct labeller *labeller, struct chunk chunk, const void *bytes);

/* Chunks may be missing before the next batch. */
void labeller_gap(struct labeller *labeller);

/* Ends the batch, and gives its struct chunk_part, by chunk; none on failure. They last until the next call.
 */
int labeller_read(struct labeller *labeller, const GArray **parts, struct error *error);

/* Each label once, after the batch that first has it. It never changes, and lasts as long as the labeller. */
const struct label *labeller_next_label(struct labeller *labeller);
