/* A protocol, as a row of the reader's table. Its stream is a series of units: whole requests where that is
 * possible, and else frames or packets. The reader finds their starts, whatever chunks they came in. */
#pragma once

#include "daemon/protocols/labels.h"
#include "daemon/protocols/memory.h"
#include "daemon/protocols/programs.h"

#define MESSAGE_UNKNOWN (MESSAGE_CONTROL + 1) /* so the chunk gets no part */

struct extent {
    size_t length; /* 0 unless it is open: the bytes are not of this protocol */
    bool open;     /* its end cannot be seen, so `length` is the least */
};

#define EXTENT_NONE ((struct extent){0})
#define EXTENT_OF(bytes) ((struct extent){(bytes), false})
#define EXTENT_OPEN(bytes) ((struct extent){(bytes), true})

struct unit {
    uint8_t meaning; /* enum message_part */
    bool last;       /* another protocol follows */
    uint16_t label;
    uint32_t stream;
};

#define UNIT_REQUEST(id) ((struct unit){.meaning = MESSAGE_REQUEST, .label = (id)})
#define UNIT_OF(part) ((struct unit){.meaning = (part)})

/* What a protocol has to know of a connection. */
struct talk {
    struct labels *labels;
    struct memory *memory;
    struct programs *programs;
    uint32_t socket;
    uint32_t breaks; /* how often some of the client's bytes were missed */
    bool awaited;    /* a request has had no reply yet */
    bool replying;   /* the bytes are the server's */
    union {          /* zeros at first */
        struct {
            bool expects; /* leave to send its body */
        } http1;
        struct {
            uint32_t breaks, epoch, added, last_stream;
            bool grpc;
        } http2;
        struct {
            uint32_t preparing; /* 1 more than `breaks` was then; or 0 */
            uint16_t prepared;  /* the label of the last such statement */
            bool commanded;     /* the login is over */
        } mysql;
        struct {
            bool shaking, ciphered;
        } tls;
    };
};

/* A key in the memory, for something of this connection. */
static inline uint64_t talk_key(const struct talk *talk, uint64_t what)
{
    return hash_number(hash_number(0, talk->socket), what) | UINT64_C(1) << 63;
}

struct protocol {
    /* Of the unit at the start of the view. */
    struct extent (*measure)(struct view view);
    /* Whether a unit that measure() accepts surely starts there, and is no chance in a body. `turn` is all
     * that came before the other side spoke, and `reply` is the first byte of that, or 0. */
    bool (*begins)(struct view turn, uint8_t reply);
    struct unit (*read)(struct talk *talk, struct view unit);

    bool multiplexed; /* replies are units too. For other protocols, these two may be there: */
    /* Whether this is how the server opens a connection. */
    bool (*greets)(struct view chunk);
    /* Sees the start of each reply, and tells whether that chunk is only a notice. */
    bool (*hears)(struct talk *talk, struct view chunk);
};

/* Whether the view is a series of whole units, as far as it is known. */
bool units_fill(struct extent (*measure)(struct view view), struct view view);

extern const struct protocol protocol_fastcgi, protocol_http1, protocol_http2, protocol_memcached_binary,
    protocol_memcached_text, protocol_mysql, protocol_postgresql, protocol_redis, protocol_tls,
    protocol_uwsgi, protocol_websocket;
