/* HPACK (RFC 7541), for a reader that may have missed the start of the connection. */
#pragma once

#include "daemon/protocols/protocol.h"

#define HPACK_MOST_BYTES 256

/* What a request's headers say. A view that is empty was not there, or is not known. */
struct headers {
    struct view method, path;
    uint64_t unknown; /* a hash of the first fields' places in the table, if those are not known; else 0 */
    uint8_t room[2][HPACK_MOST_BYTES];
};

/* Reads a block of the client's. It also notes in `talk` whether the connection carries gRPC. */
void hpack_read(struct talk *talk, struct view block, struct headers *headers);
