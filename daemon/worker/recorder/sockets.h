/* Numbers the recorded sockets and their addresses from 1. */
#pragma once

#include "base/base.h"
#include "causald/recorder.h"

struct sockets {
    GHashTable *ids;       /* by cookie */
    GHashTable *addresses; /* their ids, by name */
    GByteArray *kinds;     /* enum socket_kind, by id */
    GArray *unwritten;     /* rows. A socket gets a second if it is described after its first. */
    GQueue new_addresses;
};

void sockets_init(struct sockets *sockets);
void sockets_clear(struct sockets *sockets);

void sockets_describe(struct sockets *sockets, const struct socket_record *record);
uint32_t sockets_id(struct sockets *sockets, uint32_t cookie);

static inline enum socket_kind sockets_kind(const struct sockets *sockets, uint32_t id)
{
    return sockets->kinds->data[id];
}

/* The next `address` or `sockets` record, or NULL if all is written. */
json_t *sockets_record(struct sockets *sockets);
