/* An index counts back from the newest entry, and only the oldest are ever dropped. So entries are remembered
 * by their number, and neither their sizes nor the table's matter. A library's decoder needs them all. */
#include "daemon/protocols/hpack.h"

#define FIRST_DYNAMIC 62
#define PSEUDO_HEADERS 4 /* the method, the scheme, the authority and the path come first */
#define MOST_KEPT 4      /* entries of one block; a sound one has three that matter */

enum name {
    NAME_OTHER,
    NAME_UNKNOWN,
    NAME_METHOD,
    NAME_PATH,
    NAME_CONTENT_TYPE,
};

struct field {
    enum name name;
    struct view value;
};

struct entry {
    enum name name;
    size_t size, length;
    uint8_t value[];
};

/* The code is canonical, so the symbols of each length define it. Longer codes are not for printable ASCII.
 */
static const struct view symbols[] = {
#define SYMBOLS(text)                                                                                        \
    {                                                                                                        \
        (const uint8_t *)(text), sizeof(text) - 1, sizeof(text) - 1                                          \
    }
    [5] = SYMBOLS("012aceiost"),
    [6] = SYMBOLS(" %-./3456789=A_bdfghlmnpru"),
    [7] = SYMBOLS(":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz"),
    [8] = SYMBOLS("&*,;XZ"),
    [10] = SYMBOLS("!\"()?"),
    [11] = SYMBOLS("'+|"),
    [12] = SYMBOLS("#>"),
    [13] = SYMBOLS("\0$@[]~"),
    [14] = SYMBOLS("^}"),
    [15] = SYMBOLS("<`{"),
};

static struct view unpack(struct view packed, uint8_t room[static HPACK_MOST_BYTES])
{
    size_t size = 0, bits = 0, rank = 0; /* the code so far, less the first of its length */
    for (size_t at = 0; at < 8 * packed.size; at++) {
        rank = 2 * rank + (packed.bytes[at / 8] >> (7 - at % 8) & 1);
        if (++bits == G_N_ELEMENTS(symbols) || size == HPACK_MOST_BYTES)
            return (struct view){room, size, size + 1};
        if (rank < symbols[bits].size) {
            room[size++] = symbols[bits].bytes[rank];
            bits = rank = 0;
        } else {
            rank -= symbols[bits].size;
        }
    }
    return (struct view){room, size, size + view_cut(packed)};
}

static size_t take_number(struct view *block, int prefix_bits)
{
    size_t most = (1U << prefix_bits) - 1, number = view_byte(*block, 0) & most, at = 1;
    for (bool more = number == most; more && at < 6; at++) {
        number += (size_t)(view_byte(*block, at) & 0x7f) << 7 * (at - 1);
        more = view_byte(*block, at) & 0x80;
    }
    *block = view_from(*block, at);
    return number;
}

/* Without `room`, it is only passed over. */
static struct view take_string(struct view *block, uint8_t *room)
{
    bool packed = view_byte(*block, 0) & 0x80;
    size_t length = take_number(block, 7);
    struct view string = view_first(*block, length);
    *block = view_from(*block, length);
    string.size = packed ? string.size : MIN(string.size, HPACK_MOST_BYTES);
    return room && packed ? unpack(string, room) : string;
}

static enum name take_name(struct view *block, uint8_t *room)
{
    struct view name = take_string(block, room);
    return view_is(name, ":method")        ? NAME_METHOD
           : view_is(name, ":path")        ? NAME_PATH
           : view_is(name, "content-type") ? NAME_CONTENT_TYPE
                                           : NAME_OTHER;
}

/* It stays the same when entries are added. */
static uint64_t key_of(const struct talk *talk, size_t index)
{
    return talk_key(talk, (uint64_t)talk->http2.epoch << 32 |
                              (uint32_t)(talk->http2.added - (index - FIRST_DYNAMIC)));
}

static struct field look_up(struct talk *talk, size_t index)
{
    static const struct {
        enum name name;
        const char *value;
    } fixed[FIRST_DYNAMIC] = {
        [2] = {NAME_METHOD, "GET"},       [3] = {NAME_METHOD, "POST"},    [4] = {NAME_PATH, "/"},
        [5] = {NAME_PATH, "/index.html"}, [31] = {NAME_CONTENT_TYPE, ""},
    };
    if (index < FIRST_DYNAMIC)
        return (struct field){fixed[index].name,
                              view_of(fixed[index].value, strlen(fixed[index].value ?: ""))};
    if (index - FIRST_DYNAMIC >= talk->http2.added)
        return (struct field){.name = NAME_UNKNOWN};
    const struct entry *entry = memory_find(talk->memory, key_of(talk, index));
    return entry ? (struct field){entry->name, {entry->value, entry->size, entry->length}}
                 : (struct field){0};
}

static void keep(struct talk *talk, struct field field)
{
    struct entry *entry =
        memory_add(talk->memory, key_of(talk, FIRST_DYNAMIC), sizeof(*entry) + field.value.size);
    *entry = (struct entry){field.name, field.value.size, field.value.length};
    memcpy(entry->value, field.value.bytes, field.value.size);
}

static struct view copy(struct view value, uint8_t *room)
{
    value.bytes = memcpy(room, value.bytes, value.size);
    return value;
}

/* Entries may have been added unseen. Where none ever were, the places are likely still the same, and so the
 * opaque labels. */
static void forget_after_break(struct talk *talk)
{
    if (talk->http2.breaks == talk->breaks)
        return;
    talk->http2.breaks = talk->breaks;
    talk->http2.epoch += talk->http2.added != 0;
    talk->http2.added = 0;
}

void hpack_read(struct talk *talk, struct view block, struct headers *headers)
{
    forget_after_break(talk);
    talk->breaks += view_cut(block);
    headers->method = headers->path = (struct view){0};
    headers->unknown = 0;
    for (size_t count = 0, kept = 0; block.size;) {
        uint8_t first = block.bytes[0], room[HPACK_MOST_BYTES];
        bool indexed = first & 0x80, added = !indexed && first & 0x40,
             resize = !indexed && !added && first & 0x20;
        size_t index = take_number(&block, indexed ? 7 : added ? 6 : resize ? 5 : 4);
        if (resize)
            continue;
        struct field field =
            index || indexed ? look_up(talk, index) : (struct field){.name = take_name(&block, room)};
        if (count++ < PSEUDO_HEADERS && field.name == NAME_UNKNOWN)
            headers->unknown = hash_number(headers->unknown, key_of(talk, index));
        bool matters = field.name > NAME_UNKNOWN;
        if (!indexed)
            field.value = take_string(&block, matters ? room : NULL);
        talk->http2.added += added;
        if (added && matters && kept++ < MOST_KEPT)
            keep(talk, field);
        if (field.name == NAME_METHOD)
            headers->method = copy(field.value, headers->room[0]);
        else if (field.name == NAME_PATH)
            headers->path = copy(field.value, headers->room[1]);
        else if (field.name == NAME_CONTENT_TYPE)
            talk->http2.grpc = view_starts(field.value, "application/grpc");
    }
}
