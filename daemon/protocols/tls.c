/* TLS. What it carries gets no label, but its own messages must not pass for requests. */
#include "daemon/protocols/protocol.h"

enum {
    CHANGE_CIPHER = 20,
    ALERT,
    HANDSHAKE,
    DATA,
};

#define HEAD_BYTES 5
#define MOST_BYTES (16384 + 2048)
#define HIDDEN_ALERT_BYTES (HEAD_BYTES + 19) /* TLS 1.3 sends it as data: two bytes, their type and a tag */

static struct extent measure(struct view view)
{
    if (view.bytes[0] < CHANGE_CIPHER || view.bytes[0] > DATA)
        return EXTENT_NONE;
    if (view.size < HEAD_BYTES)
        return EXTENT_OPEN(HEAD_BYTES);
    size_t length = view_big(view, 3, 2);
    return view.bytes[1] == 3 && view.bytes[2] <= 3 && length <= MOST_BYTES ? EXTENT_OF(HEAD_BYTES + length)
                                                                            : EXTENT_NONE;
}

static bool begins(struct view turn, uint8_t reply G_GNUC_UNUSED)
{
    return turn.size >= HEAD_BYTES;
}

static bool is_alert(struct view record)
{
    return record.size >= HEAD_BYTES && measure(record).length == record.length &&
           (record.bytes[0] == ALERT || (record.bytes[0] == DATA && record.length == HIDDEN_ALERT_BYTES));
}

/* A client ends the handshake with its first record in cipher, which TLS 1.3 sends as data. */
static struct unit read_record(struct talk *talk, struct view record)
{
    uint8_t type = record.bytes[0];
    bool control = type != DATA || talk->tls.shaking || is_alert(record);
    bool hello = type == HANDSHAKE && view_byte(record, HEAD_BYTES) == 1 &&
                 view_big(record, HEAD_BYTES + 1, 3) == record.length - HEAD_BYTES - 4;
    talk->tls.shaking = hello || type == CHANGE_CIPHER || (type == HANDSHAKE && !talk->tls.ciphered);
    talk->tls.ciphered = !hello && (talk->tls.ciphered || type == CHANGE_CIPHER);
    return UNIT_OF(control ? MESSAGE_CONTROL : MESSAGE_UNKNOWN);
}

static bool hears(struct talk *talk G_GNUC_UNUSED, struct view chunk)
{
    return is_alert(chunk);
}

const struct protocol protocol_tls = {measure, begins, read_record, .hears = hears};
