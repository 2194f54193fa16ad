/* FastCGI and uwsgi, by which a web server passes a request on as CGI's variables. */
#include "daemon/protocols/protocol.h"
#include "daemon/protocols/route.h"

struct variables {
    struct view method, uri;
};

static void note(struct variables *variables, struct view name, struct view value)
{
    if (view_is(name, "REQUEST_METHOD"))
        variables->method = value;
    else if (view_is(name, "REQUEST_URI"))
        variables->uri = value;
}

static struct unit request_of(struct talk *talk, const char *protocol, const struct variables *variables)
{
    return UNIT_REQUEST(route_label(talk, protocol, variables->method, variables->uri));
}

enum {
    FASTCGI_BEGIN = 1,
    FASTCGI_PARAMS = 4,
    FASTCGI_STDIN,
    FASTCGI_GET_VALUES = 9,
};

#define FASTCGI_HEAD_BYTES 8

static struct extent measure_record(struct view view)
{
    if (view.size && (view.bytes[0] != 1 || view_byte(view, 1) > FASTCGI_GET_VALUES))
        return EXTENT_NONE;
    return view.size < FASTCGI_HEAD_BYTES
               ? EXTENT_OPEN(FASTCGI_HEAD_BYTES)
               : EXTENT_OF(FASTCGI_HEAD_BYTES + view_big(view, 4, 2) + view.bytes[6]);
}

/* A request's first record takes its variables with it. Any other is a unit of its own. */
static struct extent measure_fastcgi(struct view view)
{
    struct extent extent = measure_record(view);
    if (view_byte(view, 1) != FASTCGI_BEGIN || extent.open || !extent.length)
        return extent;
    for (size_t at = extent.length;; at += extent.length) {
        struct view record = view_from(view, at);
        extent = measure_record(record);
        if (extent.open)
            return EXTENT_OPEN(at + extent.length);
        if (!extent.length || record.bytes[1] != FASTCGI_PARAMS)
            return EXTENT_OF(at);
        if (!view_big(record, 4, 2))
            return EXTENT_OF(at + extent.length);
    }
}

static bool begins_fastcgi(struct view turn, uint8_t reply G_GNUC_UNUSED)
{
    return view_byte(turn, 1) == FASTCGI_BEGIN && view_big(turn, 4, 4) == 8 << 16 &&
           view_big(turn, 8, 2) - 1 < 3;
}

static size_t take_length(struct view *pairs)
{
    bool wide = view_byte(*pairs, 0) & 0x80;
    size_t length = wide ? view_big(*pairs, 0, 4) & INT32_MAX : view_byte(*pairs, 0);
    *pairs = view_from(*pairs, wide ? 4 : 1);
    return length;
}

static struct unit read_fastcgi(struct talk *talk, struct view unit)
{
    if (view_byte(unit, 1) != FASTCGI_BEGIN)
        return UNIT_OF(view_byte(unit, 1) == FASTCGI_GET_VALUES ? MESSAGE_CONTROL : MESSAGE_MORE);
    uint8_t room[CHUNK_MOST_BYTES];
    struct view pairs = {room, 0, SIZE_MAX};
    for (struct extent extent; (extent = measure_record(unit)).length && !extent.open;
         unit = view_from(unit, extent.length)) {
        struct view content = view_first(view_from(unit, FASTCGI_HEAD_BYTES), view_big(unit, 4, 2));
        if (unit.bytes[1] == FASTCGI_PARAMS)
            pairs.size = (uint8_t *)mempcpy(room + pairs.size, content.bytes, content.size) - room;
    }
    struct variables variables = {0};
    while (pairs.size) {
        size_t name_bytes = take_length(&pairs), value_bytes = take_length(&pairs);
        note(&variables, view_first(pairs, name_bytes),
             view_first(view_from(pairs, name_bytes), value_bytes));
        pairs = view_from(pairs, name_bytes + value_bytes);
    }
    return request_of(talk, "FastCGI", &variables);
}

const struct protocol protocol_fastcgi = {measure_fastcgi, begins_fastcgi, .read = read_fastcgi};

#define UWSGI_HEAD_BYTES 4

static struct view take_string(struct view *pairs)
{
    struct view string = view_first(view_from(*pairs, 2), view_little(*pairs, 0, 2));
    *pairs = view_from(*pairs, 2 + string.length);
    return string;
}

static struct variables uwsgi_variables(struct view unit)
{
    struct variables variables = {0};
    for (struct view pairs = view_first(view_from(unit, UWSGI_HEAD_BYTES), view_little(unit, 1, 2));
         pairs.size;) {
        struct view name = take_string(&pairs);
        note(&variables, name, take_string(&pairs));
    }
    return variables;
}

/* A connection has one request, so its end need not be known. The first byte picks one of the languages. */
static struct extent measure_uwsgi(struct view view)
{
    return view.bytes[0] > 17 || view_byte(view, 3) ? EXTENT_NONE
                                                    : EXTENT_OPEN(UWSGI_HEAD_BYTES + view_little(view, 1, 2));
}

static bool begins_uwsgi(struct view turn, uint8_t reply G_GNUC_UNUSED)
{
    return route_method(uwsgi_variables(turn).method);
}

static struct unit read_uwsgi(struct talk *talk, struct view unit)
{
    struct variables variables = uwsgi_variables(unit);
    return request_of(talk, "uwsgi", &variables);
}

const struct protocol protocol_uwsgi = {measure_uwsgi, begins_uwsgi, .read = read_uwsgi};
