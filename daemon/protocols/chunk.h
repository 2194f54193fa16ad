/* What goes into the reader of protocols, and what comes out. */
#pragma once

#include "profile/event.h"

#include <stdbool.h>
#include <stdint.h>

#define CHUNK_MOST_BYTES 2048
#define LABELS_MOST 2000
#define LABEL_MOST_BYTES 240

/* What one system call sent or took on a stream socket. */
struct chunk {
    uint32_t socket;         /* a number that no other connection has had */
    uint32_t offset, length; /* as in its event */
    uint16_t size;           /* how many of its first bytes are known: from 0 to CHUNK_MOST_BYTES */
    bool sent : 1, accepted : 1;
    bool tcp : 1; /* so `offset` counts */
};

/* One EVENT_MESSAGE. */
struct chunk_part {
    uint32_t chunk;          /* its chunk's index in the batch */
    uint32_t stream, count;  /* the event's `offset` and `length` */
    uint16_t label, meaning; /* its `object`, and its `detail` */
};

struct label {
    uint32_t id; /* from 1 on, without a gap */
    const char *name, *protocol;
    bool opaque;
};
