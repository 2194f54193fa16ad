/* HTTP/1.0 and 1.1. A unit is a request with its body. */
#include "daemon/protocols/protocol.h"
#include "daemon/protocols/route.h"

#define METHOD_MOST_BYTES 10
#define EXPECTATION "100-continue"
#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"

static bool names_version(struct view line)
{
    view_take(&line, ' ');
    view_take(&line, ' ');
    return view_starts(line, "HTTP/1.");
}

/* Some clients end a body with a line end that they do not count. */
static size_t blank_bytes(struct view view)
{
    return view_starts(view, "\r\n") ? 2 : 0;
}

static struct extent measure(struct view view)
{
    if (blank_bytes(view))
        return EXTENT_OF(blank_bytes(view));
    size_t space = view_find(view_first(view, METHOD_MOST_BYTES), ' ');
    if (space == view.size ? !g_ascii_isupper(view.bytes[0]) : !route_method(view_first(view, space)))
        return EXTENT_NONE;
    size_t body = 0;
    bool chunked = false;
    for (struct view rest = view; view_find(rest, '\n') < rest.size;) {
        struct view line = view_take(&rest, '\n');
        if (line.bytes == view.bytes && !names_version(line))
            return EXTENT_NONE;
        if (!line.size || view_is(line, "\r"))
            return (struct extent){view.size - rest.size + (chunked ? 0 : body), chunked};
        if (view_starts_caseless(line, "content-length:"))
            body = view_decimal(view_from(line, strlen("content-length:")));
        chunked |= view_starts_caseless(line, "transfer-encoding:");
    }
    return EXTENT_OPEN(view.size + (chunked ? 0 : body));
}

/* A long query may hide the version. */
static bool begins(struct view turn, uint8_t reply)
{
    if (blank_bytes(turn))
        return false;
    if (view_find(turn, '\n') < turn.size)
        return true;
    view_take(&turn, ' ');
    return view_starts(turn, "/") && (!reply || reply == 'H');
}

static struct unit read_request(struct talk *talk, struct view request)
{
    if (blank_bytes(request))
        return UNIT_OF(MESSAGE_MORE);
    talk->http1.expects = memmem(request.bytes, request.size, EXPECTATION, strlen(EXPECTATION));
    struct view method = view_take(&request, ' ');
    return UNIT_REQUEST(route_label(talk, "HTTP", method, view_take(&request, ' ')));
}

/* The reply's bytes may be unknown, so it is told by its length. */
static bool hears(struct talk *talk, struct view chunk)
{
    bool expected = talk->http1.expects;
    talk->http1.expects = false;
    return expected && chunk.length == strlen(CONTINUE) &&
           (!chunk.size || view_starts(chunk, "HTTP/1.1 100"));
}

const struct protocol protocol_http1 = {measure, begins, read_request, .hears = hears};
