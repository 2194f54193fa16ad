/* HTTP/2, and gRPC on it. A unit is a frame. */
#include "daemon/protocols/hpack.h"
#include "daemon/protocols/route.h"

enum {
    DATA,
    HEADERS,
    PRIORITY,
    RESET,
    SETTINGS,
    PROMISE,
    PING,
    GO_AWAY,
    WINDOW_UPDATE,
    CONTINUATION,
    TYPES,
};

enum {
    END_STREAM = 0x1,
    END_HEADERS = 0x4,
    PADDED = 0x8,
    HAS_PRIORITY = 0x20,
};

#define HEAD_BYTES 9
#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define LAST_EXTENSION 0x10

static const struct {
    uint8_t flags, least_bytes, most_bytes; /* the last: 0 for any number */
    bool on_stream, on_connection;
} types[TYPES] = {
    [DATA] = {END_STREAM | PADDED, 0, 0, true, false},
    [HEADERS] = {END_STREAM | END_HEADERS | PADDED | HAS_PRIORITY, 1, 0, true, false},
    [PRIORITY] = {0, 5, 5, true, false},
    [RESET] = {0, 4, 4, true, false},
    [SETTINGS] = {1, 0, 120, false, true},
    [PROMISE] = {END_HEADERS | PADDED, 4, 0, true, false},
    [PING] = {1, 8, 8, false, true},
    [GO_AWAY] = {0, 8, 0, false, true},
    [WINDOW_UPDATE] = {0, 4, 4, true, true},
    [CONTINUATION] = {END_HEADERS, 0, 0, true, false},
};

static struct extent measure(struct view view)
{
    if (view_starts(view, "PRI "))
        return EXTENT_OF(strlen(PREFACE));
    if (view.size < HEAD_BYTES)
        return EXTENT_OPEN(HEAD_BYTES);
    uint32_t length = view_big(view, 0, 3), type = view.bytes[3], stream = view_big(view, 5, 4);
    bool sound = type < TYPES ? !(view.bytes[4] & ~types[type].flags) && length >= types[type].least_bytes &&
                                    length <= (types[type].most_bytes ?: length) &&
                                    (stream ? types[type].on_stream : types[type].on_connection)
                              : type <= LAST_EXTENSION && !view.bytes[4];
    return sound && stream <= INT32_MAX ? EXTENT_OF(HEAD_BYTES + length) : EXTENT_NONE;
}

static bool begins(struct view turn, uint8_t reply G_GNUC_UNUSED)
{
    uint32_t stream = view_big(turn, 5, 4);
    return view_starts(turn, PREFACE) || (turn.size >= HEAD_BYTES && turn.bytes[3] < TYPES &&
                                          (stream % 2 || !stream) && units_fill(measure, turn));
}

static bool is_identifier(struct view name, bool dotted)
{
    for (size_t i = 0; i < name.size; i++)
        if (!g_ascii_isalnum(name.bytes[i]) && name.bytes[i] != '_' && !(dotted && name.bytes[i] == '.'))
            return false;
    return g_ascii_isalpha(view_byte(name, 0)) && !view_cut(name);
}

/* In gRPC, that is all names from the service's definition. */
static bool names_method(struct view path)
{
    struct view method = view_from(path, 1), service = view_take(&method, '/');
    return view_starts(path, "/") && is_identifier(service, true) && is_identifier(method, false);
}

static uint16_t label_of(struct talk *talk, const struct headers *headers)
{
    bool grpc = talk->http2.grpc;
    if (!headers->path.size || !headers->method.size)
        return labels_opaque(talk->labels, grpc ? "gRPC" : "HTTP", "request", headers->unknown);
    if (!grpc || !view_is(headers->method, "POST") || !names_method(headers->path))
        return route_label(talk, "HTTP", headers->method, headers->path);
    char name[sizeof("POST ") + HPACK_MOST_BYTES];
    *(char *)mempcpy(stpcpy(name, "POST "), headers->path.bytes, headers->path.size) = 0;
    return labels_named(talk->labels, "gRPC", name);
}

/* Headers on a stream that has begun are trailers. */
static struct unit read_headers(struct talk *talk, struct view frame, uint32_t stream)
{
    uint8_t flags = frame.bytes[4];
    size_t padding = flags & PADDED ? view_byte(frame, HEAD_BYTES) : 0;
    struct view block =
        view_from(frame, HEAD_BYTES + (flags & PADDED ? 1 : 0) + (flags & HAS_PRIORITY ? 5 : 0));
    block = view_first(block, block.length - MIN(padding, block.length));
    block.length += !(flags & END_HEADERS);
    struct headers headers;
    hpack_read(talk, block, &headers);
    if (stream <= talk->http2.last_stream)
        return (struct unit){.meaning = MESSAGE_MORE, .stream = stream};
    talk->http2.last_stream = stream;
    return (struct unit){.meaning = MESSAGE_REQUEST, .label = label_of(talk, &headers), .stream = stream};
}

static struct unit read_frame(struct talk *talk, struct view frame)
{
    uint32_t type = view_byte(frame, 3), stream = view_big(frame, 5, 4);
    if ((type != DATA && type != HEADERS && type != RESET && type != CONTINUATION) || stream % 2 == 0)
        return UNIT_OF(MESSAGE_CONTROL);
    if (type == HEADERS && !talk->replying)
        return read_headers(talk, frame, stream);
    bool done = type == RESET || (talk->replying && frame.bytes[4] & END_STREAM);
    return (struct unit){.meaning = done ? MESSAGE_DONE : MESSAGE_MORE, .stream = stream};
}

const struct protocol protocol_http2 = {measure, begins, read_frame, .multiplexed = true};
