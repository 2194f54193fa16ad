/* memcached's text and meta commands, and its binary ones under the same names. */
#include "daemon/protocols/protocol.h"
#include "daemon/protocols/words.h"

static struct words commands = {
    .text = "get gets gat gats set add replace append prepend cas delete incr decr touch "
            "stats flush_all version verbosity quit mg ms md ma me mn"};
static struct words storing = {.text = "set add replace append prepend cas"};

static struct unit unit_of(struct talk *talk, const char *command)
{
    if (g_str_equal(command, "quit") || g_str_equal(command, "mn"))
        return UNIT_OF(MESSAGE_CONTROL);
    return UNIT_REQUEST(labels_named(talk->labels, "memcached", command));
}

static const char *command_of(struct view view)
{
    size_t size = 0;
    while (g_ascii_islower(view_byte(view, size)) || view_byte(view, size) == '_')
        size++;
    return g_ascii_isspace(view_byte(view, size)) ? words_find(&commands, view_first(view, size)) : NULL;
}

static struct extent measure_text(struct view view)
{
    const char *command = command_of(view);
    size_t end = view_find(view, '\n');
    if (end == view.size)
        return command || (view.size < 10 && g_ascii_islower(view.bytes[0])) ? EXTENT_OPEN(view.size)
                                                                             : EXTENT_NONE;
    if (!command)
        return EXTENT_NONE;
    struct view line = view_first(view, end);
    int before_size = g_str_equal(command, "ms")                                ? 2
                      : words_find(&storing, view_first(view, strlen(command))) ? 4
                                                                                : 0;
    for (int i = 0; i < before_size; i++)
        view_take(&line, ' ');
    if (before_size && !g_ascii_isdigit(view_byte(line, 0)))
        return EXTENT_NONE;
    return EXTENT_OF(end + 1 + (before_size ? view_decimal(line) + 2 : 0));
}

/* Redis has some of the same commands, but its replies begin with a sign. */
static bool begins_text(struct view turn, uint8_t reply)
{
    return command_of(turn) &&
           (reply ? g_ascii_isupper(reply) || g_ascii_isdigit(reply) : units_fill(measure_text, turn));
}

static struct unit read_text(struct talk *talk, struct view unit)
{
    const char *command = command_of(unit);
    return command ? unit_of(talk, command) : UNIT_OF(MESSAGE_UNKNOWN);
}

const struct protocol protocol_memcached_text = {measure_text, begins_text, .read = read_text};

#define MAGIC 0x80
#define HEAD_BYTES 24
#define MOST_BYTES (1 << 30)

/* By opcode. Those without a name do nothing, or log in. */
static const char *const opcodes[0x25] = {
    "get",       "set",    "add",     "replace",   "delete", "incr", "decr",   "quit",
    "flush_all", "get",    NULL,      "version",   "get",    "get",  "append", "prepend",
    "stats",     "set",    "add",     "replace",   "delete", "incr", "decr",   "quit",
    "flush_all", "append", "prepend", "verbosity", "touch",  "gat",  "gat",    NULL,
    NULL,        NULL,     NULL,      "gat",       "gat",
};

static bool is_quiet_get(uint8_t opcode)
{
    return opcode == 0x09 || opcode == 0x0d;
}

/* Quiet gets and the packet that ends them ask for several keys, as one `get` does in text. */
static struct extent measure_binary(struct view view)
{
    for (size_t at = 0;;) {
        struct view packet = view_from(view, at);
        if (packet.size && (packet.bytes[0] != MAGIC || view_byte(packet, 1) >= G_N_ELEMENTS(opcodes)))
            return EXTENT_OF(at);
        if (packet.size < 12)
            return EXTENT_OPEN(at + HEAD_BYTES);
        size_t body = view_big(packet, 8, 4);
        if (body > MOST_BYTES || body < view_big(packet, 2, 2) + packet.bytes[4] || packet.bytes[5])
            return EXTENT_OF(at);
        at += HEAD_BYTES + body;
        if (!is_quiet_get(packet.bytes[1]))
            return EXTENT_OF(at);
    }
}

static bool begins_binary(struct view turn, uint8_t reply)
{
    return (!reply || reply == MAGIC + 1) && units_fill(measure_binary, turn);
}

static struct unit read_binary(struct talk *talk, struct view unit)
{
    const char *command = unit.size > 1 ? opcodes[unit.bytes[1]] : NULL;
    return command ? unit_of(talk, command) : UNIT_OF(MESSAGE_CONTROL);
}

const struct protocol protocol_memcached_binary = {measure_binary, begins_binary, .read = read_binary};
