/* What a server's sockets carried, for the tests and the fuzzer of daemon/protocols. */
#pragma once

#include "daemon/protocols/reader.h"
#include "daemon/protocols/view.h"

#define TRAFFIC_SOCKETS 8

struct traffic {
    GArray *chunks, *bytes;
    uint32_t offsets[TRAFFIC_SOCKETS][2];
};

struct traffic *traffic_new(void);
void traffic_free(struct traffic *traffic);
typedef struct traffic traffic_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(traffic_t, traffic_free)

void traffic_add(struct traffic *traffic, uint32_t socket, bool reply, struct view view);

/* Each chunk has a byte with twice its socket, plus 1 for a reply; two bytes each for how many of its bytes
 * follow and how many more it had, the lower first; and then those. */
struct traffic *traffic_parse(struct view file);

/* Declares `chunk`, and `view` for its bytes. */
#define TRAFFIC_FOR_EACH(traffic)                                                                            \
    for (struct view view = {(const uint8_t *)(traffic)->bytes->data, 0, 0}; view.bytes; view.bytes = NULL)  \
        array_foreach(const struct chunk, chunk, (traffic)->chunks)                                          \
            if ((view = (struct view){view.bytes + view.size, chunk->size, chunk->length}), true)

/* Reads it as one batch, and empties it. */
GArray *traffic_read(struct traffic *traffic, struct message_reader *reader, bool gap);
