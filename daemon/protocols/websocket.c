/* WebSocket. A unit is a client's frame, which is always masked. */
#include "daemon/protocols/protocol.h"

enum {
    CONTINUATION,
    TEXT,
    BINARY,
    CLOSE = 8,
    PING,
    PONG,
};

#define OPCODE 0x3f /* with the two bits that no extension uses */
#define FINAL 0x80
#define MASKED 0x80
#define LONGER 126 /* two bytes of length follow; and with one more, eight */
#define MASK_BYTES 4

/* Those before the mask. */
static size_t head_bytes(struct view frame)
{
    uint8_t length = view_byte(frame, 1) & ~MASKED;
    return length < LONGER ? 2 : length == LONGER ? 4 : 10;
}

static struct extent measure(struct view view)
{
    uint8_t opcode = view.bytes[0] & OPCODE, length = view_byte(view, 1) & ~MASKED;
    size_t head = head_bytes(view);
    if ((opcode > BINARY && (opcode < CLOSE || opcode > PONG)) ||
        (view.size > 1 && !(view.bytes[1] & MASKED)))
        return EXTENT_NONE;
    if (view.size < head)
        return EXTENT_OPEN(head);
    if (length > LONGER && view_big(view, 2, 4))
        return EXTENT_NONE;
    return EXTENT_OF(head + MASK_BYTES +
                     (length < LONGER ? length : view_big(view, head == 4 ? 2 : 6, head == 4 ? 2 : 4)));
}

/* As far as its start shows. */
static bool is_plain_text(struct view frame)
{
    size_t mask = head_bytes(frame), start = mask + MASK_BYTES,
           end = MIN(MIN(frame.size, measure(frame).length), start + 8);
    for (size_t i = start; i < end; i++)
        if (!g_ascii_isprint(frame.bytes[i] ^ frame.bytes[mask + (i - start) % MASK_BYTES]))
            return false;
    return frame.bytes[0] == (FINAL | TEXT) && end > start;
}

/* Two bytes are little to go by. So whole frames must fill the turn, and be text, a bare pong, or be answered
 * in kind. */
static bool begins(struct view turn, uint8_t reply)
{
    bool message = (turn.bytes[0] & OPCODE) == TEXT || (turn.bytes[0] & OPCODE) == BINARY;
    return (view_cut(turn) ? measure(turn).length == turn.length : units_fill(measure, turn)) &&
           (is_plain_text(turn) || view_starts(turn, "\x8a\x80") ||
            (message && turn.bytes[0] & FINAL && reply == turn.bytes[0]));
}

static struct unit read_frame(struct talk *talk, struct view frame)
{
    uint8_t opcode = frame.bytes[0] & OPCODE;
    if (opcode == TEXT || opcode == BINARY)
        return UNIT_REQUEST(labels_opaque(talk->labels, "WebSocket", "WebSocket message", 0));
    return UNIT_OF(opcode == CONTINUATION ? MESSAGE_MORE : MESSAGE_CONTROL);
}

const struct protocol protocol_websocket = {measure, begins, .read = read_frame};
