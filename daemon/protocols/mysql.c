/* MySQL and MariaDB. A unit is a packet; those that begin a command have the number 0. */
#include "daemon/protocols/sql.h"

enum {
    QUIT = 0x01,
    USE = 0x02,
    QUERY = 0x03,
    PING = 0x0e,
    CHANGE_USER = 0x11,
    PREPARE = 0x16,
    EXECUTE = 0x17,
    LONG_DATA = 0x18,
    CLOSE = 0x19,
    RESET = 0x1a,
    SET_OPTION = 0x1b,
    FETCH = 0x1c,
    RESET_CONNECTION = 0x1f,
    BULK_EXECUTE = 0xfa,
};

#define HEAD_BYTES 4
#define TLS_REQUEST_BYTES (HEAD_BYTES + 32)
#define LAST_PREPARED UINT32_MAX /* MariaDB's, for a statement whose number has not come back yet */

static struct extent measure(struct view view)
{
    size_t length = HEAD_BYTES + view_little(view, 0, 3);
    if (view.size < MIN(length, HEAD_BYTES + 1))
        return EXTENT_OPEN(HEAD_BYTES);
    uint8_t command = view_byte(view, HEAD_BYTES);
    return view.bytes[3] || (command && command <= RESET_CONNECTION) || command == BULK_EXECUTE
               ? EXTENT_OF(length)
               : EXTENT_NONE;
}

static bool is_text(struct view text)
{
    for (size_t i = 0; i < MIN(text.size, 6); i++)
        if (!g_ascii_isprint(text.bytes[i]) && !g_ascii_isspace(text.bytes[i]))
            return false;
    return text.size >= 2;
}

/* MySQL 8 puts the number of a query's attributes first, and then 1. */
static struct view statement_of(struct view packet)
{
    struct view text = view_from(packet, HEAD_BYTES + 1);
    return view_big(text, 0, 2) == 1 ? view_from(text, 2) : text;
}

/* It asks for protocol 4.1, and has zeros after the character set. */
static bool is_login(struct view packet)
{
    static const uint8_t zeros[19];
    struct view reserved = view_from(packet, HEAD_BYTES + 9);
    return view_byte(packet, HEAD_BYTES + 1) & 2 && reserved.size >= sizeof(zeros) &&
           memcmp(reserved.bytes, zeros, sizeof(zeros)) == 0;
}

/* Many protocols have a length and then a small number, so the command must be as it usually is. */
static bool begins(struct view turn, uint8_t reply G_GNUC_UNUSED)
{
    size_t length = view_little(turn, 0, 3);
    uint8_t command = view_byte(turn, HEAD_BYTES);
    if (view_byte(turn, 3) == 1)
        return is_login(turn) && HEAD_BYTES + length <= turn.length;
    bool usual = command == QUERY || command == PREPARE ? is_text(statement_of(turn))
                 : command == EXECUTE ? length >= 10 && view_little(turn, HEAD_BYTES + 6, 4) == 1
                 : command == CLOSE || command == RESET ? length == 5
                                                        : command == PING && length == 1;
    return usual && !view_byte(turn, 3) && units_fill(measure, turn);
}

/* An attribute's value has no quotes. */
static struct unit read_query(struct talk *talk, struct view packet)
{
    struct view text = statement_of(packet);
    bool attributes = view_byte(text, 1) == 1;
    uint16_t label =
        sql_label(talk, DIALECT_MYSQL, attributes ? (struct view){text.bytes, 0, 1} : text, NULL);
    return label ? UNIT_REQUEST(label) : UNIT_OF(MESSAGE_CONTROL);
}

static struct unit read_packet(struct talk *talk, struct view packet)
{
    uint8_t command = view_byte(packet, HEAD_BYTES);
    uint32_t statement = view_little(packet, HEAD_BYTES + 1, 4);
    uint16_t label;
    if (packet.size <= HEAD_BYTES && !view_byte(packet, 3))
        return UNIT_OF(MESSAGE_UNKNOWN);
    if (packet.bytes[3])
        return talk->mysql.commanded
                   ? UNIT_OF(MESSAGE_MORE)
                   : (struct unit){MESSAGE_CONTROL,
                                   .last = packet.bytes[3] == 1 && packet.length == TLS_REQUEST_BYTES};
    talk->mysql.commanded = command != CHANGE_USER;
    switch (command) {
    case QUERY:
        return read_query(talk, packet);
    case PREPARE:
        talk->mysql.prepared = sql_label(talk, DIALECT_MYSQL, view_from(packet, HEAD_BYTES + 1), &label);
        talk->mysql.preparing = talk->breaks + 1;
        return UNIT_REQUEST(label);
    case EXECUTE:
    case BULK_EXECUTE:
        label = statement == LAST_PREPARED ? talk->mysql.prepared : 0;
        label = label ?: sql_recall(talk, DIALECT_MYSQL, statement);
        return label ? UNIT_REQUEST(label) : UNIT_OF(MESSAGE_CONTROL);
    case USE:
        return UNIT_REQUEST(sql_command(talk, DIALECT_MYSQL, "USE …"));
    case FETCH:
        return UNIT_REQUEST(sql_command(talk, DIALECT_MYSQL, "FETCH …"));
    case QUIT:
    case PING:
    case CHANGE_USER:
    case LONG_DATA:
    case CLOSE:
    case RESET:
    case SET_OPTION:
    case RESET_CONNECTION:
        return UNIT_OF(MESSAGE_CONTROL);
    default:
        return UNIT_REQUEST(sql_command(talk, DIALECT_MYSQL, "command"));
    }
}

static bool greets(struct view chunk)
{
    return view_little(chunk, 0, 4) - 40 < 200 && view_byte(chunk, HEAD_BYTES) == 10 &&
           g_ascii_isdigit(view_byte(chunk, HEAD_BYTES + 1));
}

/* The reply to a PREPARE has the statement's number. A client may read its head apart from the rest. */
static bool hears(struct talk *talk, struct view chunk)
{
    if (talk->mysql.preparing != talk->breaks + 1 || chunk.length == HEAD_BYTES)
        return false;
    struct view reply = view_little(chunk, 0, 4) == (1 << 24 | 12) ? view_from(chunk, HEAD_BYTES) : chunk;
    if (reply.size >= 5 && !reply.bytes[0])
        sql_remember(talk, view_little(reply, 1, 4), talk->mysql.prepared);
    talk->mysql.preparing = 0;
    return false;
}

const struct protocol protocol_mysql = {measure, begins, read_packet, .greets = greets, .hears = hears};
