/* PostgreSQL. In the extended protocol, a unit is all the messages up to an Execute or a Sync. */
#include "daemon/protocols/sql.h"

#define HEAD_BYTES 5
#define MOST_BYTES (1 << 30)
#define STARTUP_MOST_BYTES 10000
#define VERSION_3 3
#define SPECIAL_REQUEST 1234 /* to cancel, or for TLS or GSSAPI */

static bool is_one_of(struct view message, const char *types)
{
    return view_byte(message, 0) && strchr(types, message.bytes[0]);
}

/* The first message has no type. */
static struct extent measure_startup(struct view view)
{
    size_t length = view_big(view, 0, 4), major = view_big(view, 4, 2);
    if (view.size < 8)
        return EXTENT_OPEN(8);
    return length >= 8 && length <= STARTUP_MOST_BYTES && (major == VERSION_3 || major == SPECIAL_REQUEST)
               ? EXTENT_OF(length)
               : EXTENT_NONE;
}

static struct extent measure_message(struct view view)
{
    if (view.size && !is_one_of(view, "QPBDECSHFXdcfp"))
        return EXTENT_NONE;
    if (view.size < HEAD_BYTES)
        return EXTENT_OPEN(HEAD_BYTES);
    size_t length = view_big(view, 1, 4);
    return length >= 4 && length <= (is_one_of(view, "SHXc") ? 4 : MOST_BYTES) ? EXTENT_OF(1 + length)
                                                                               : EXTENT_NONE;
}

static struct extent measure(struct view view)
{
    if (!view.bytes[0])
        return measure_startup(view);
    for (size_t at = 0;;) {
        struct view message = view_from(view, at);
        struct extent extent = measure_message(message);
        if (!extent.length)
            return EXTENT_OF(at);
        at += extent.length;
        if (extent.open)
            return EXTENT_OPEN(at);
        if (message.bytes[0] == 'E' && is_one_of(view_from(view, at), "SH"))
            continue;
        if (!is_one_of(message, "PBDC"))
            return EXTENT_OF(at);
    }
}

static bool begins(struct view turn, uint8_t reply G_GNUC_UNUSED)
{
    return (!turn.bytes[0] || is_one_of(turn, "QPBCX")) && units_fill(measure, turn);
}

/* The statement without a name is replaced all the time, and so may have been unseen. */
static uint64_t key_of(const struct talk *talk, struct view name)
{
    return name.length ? view_hash(name, 0) : talk->breaks;
}

static struct unit read_extended(struct talk *talk, struct view unit)
{
    uint16_t label = 0;
    for (struct extent extent; (extent = measure_message(unit)).length && !extent.open;) {
        uint8_t type = unit.bytes[0];
        struct view body = view_from(view_first(unit, extent.length), HEAD_BYTES), name = view_take(&body, 0);
        unit = view_from(unit, extent.length);
        if (type == 'P') {
            bool alone =
                unit.size && !is_one_of(unit, "B") &&
                !(is_one_of(unit, "D") && is_one_of(view_from(unit, measure_message(unit).length), "B"));
            uint16_t running =
                sql_label(talk, DIALECT_POSTGRESQL, view_take(&body, 0), alone ? &label : NULL);
            sql_remember(talk, key_of(talk, name), running);
            label = alone ? label : running;
        } else if (type == 'B') {
            label = sql_recall(talk, DIALECT_POSTGRESQL, key_of(talk, view_take(&body, 0)));
        } else if (type == 'E' && !label && !talk->awaited) {
            label = sql_command(talk, DIALECT_POSTGRESQL, "FETCH …");
        }
    }
    return label ? UNIT_REQUEST(label) : UNIT_OF(talk->awaited ? MESSAGE_MORE : MESSAGE_CONTROL);
}

static struct unit read_unit(struct talk *talk, struct view unit)
{
    struct view body = view_from(unit, HEAD_BYTES);
    switch (unit.bytes[0]) {
    case 0:
        return (struct unit){MESSAGE_CONTROL, .last = view_big(unit, 4, 2) == SPECIAL_REQUEST};
    case 'p':
    case 'X':
        return UNIT_OF(MESSAGE_CONTROL);
    case 'd':
    case 'c':
    case 'f':
        return UNIT_OF(MESSAGE_MORE);
    case 'F':
        return UNIT_REQUEST(sql_command(talk, DIALECT_POSTGRESQL, "function call"));
    case 'Q': {
        uint16_t label = sql_label(talk, DIALECT_POSTGRESQL, view_take(&body, 0), NULL);
        return label ? UNIT_REQUEST(label) : UNIT_OF(MESSAGE_CONTROL);
    }
    default:
        return read_extended(talk, unit);
    }
}

const struct protocol protocol_postgresql = {measure, begins, .read = read_unit};
