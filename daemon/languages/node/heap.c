#include "daemon/languages/node/heap.h"

#define ARRAY_LENGTH 8
#define ARRAY_START 16
#define WEAK_BIT UINT64_C(2)
#define WRAPPER_FIELDS 3
#define MOST_ARRAY_BYTES (4 << 20)

/* A string's type tells its form. */
#define STRING_TYPES 128
#define STRING_FORM 7
#define STRING_ONE_BYTE 8
#define STRING_UNCACHED 16 /* an external one that has no pointer to its characters */
enum string_form {
    STRING_SEQUENTIAL = 0,
    STRING_CONS = 1,
    STRING_EXTERNAL = 2,
    STRING_SLICED = 3,
    STRING_THIN = 5,
};
#define STRING_LENGTH 12
#define STRING_FIRST 16
#define STRING_SECOND 24
#define MOST_STRING_PIECES 256

uint32_t heap_type(const struct remote *remote, uint64_t object)
{
    uint64_t map = heap_field(remote, object, 0);
    uint16_t type;
    return V8_IS_OBJECT(map) && remote_read(remote, V8_FIELD(map, V8_MAP_TYPE), &type, sizeof(type))
               ? type
               : HEAP_NO_TYPE;
}

uint64_t heap_unwrap(const struct remote *remote, uint64_t object, uint32_t type)
{
    for (uint64_t field = 0; field <= WRAPPER_FIELDS; field++) {
        uint64_t found = field ? heap_field(remote, object, field * sizeof(uint64_t)) : object;
        if (heap_type(remote, found) == type)
            return found;
    }
    return 0;
}

static uint32_t array_length(const struct remote *remote, uint64_t array)
{
    uint64_t word = heap_field(remote, array, ARRAY_LENGTH);
    return (uint32_t)word ? 0 : (uint32_t)heap_integer(word);
}

uint64_t heap_element(const struct remote *remote, uint64_t array, uint64_t index)
{
    if (index >= array_length(remote, array))
        return 0;
    return heap_field(remote, array, ARRAY_START + index * sizeof(uint64_t)) & ~WEAK_BIT;
}

GBytes *heap_bytes(const struct remote *remote, uint64_t array, uint32_t start)
{
    uint32_t size = array_length(remote, array);
    void *bytes = size <= MOST_ARRAY_BYTES ? g_malloc(size) : NULL;
    return g_bytes_new_take(bytes,
                            bytes && remote_read(remote, V8_FIELD(array, start), bytes, size) ? size : 0);
}

static uint32_t string_length(const struct remote *remote, uint64_t string)
{
    return (uint32_t)remote_number(remote, V8_FIELD(string, STRING_LENGTH), sizeof(uint32_t));
}

/* Some units of a string, and where in the result they go. */
struct piece {
    uint64_t string, from;
    uint32_t to, count;
};

static bool read_units(const struct remote *remote, uint64_t address, uint32_t type, struct piece piece,
                       gunichar2 *units)
{
    size_t width = type & STRING_ONE_BYTE ? 1 : 2;
    if (!remote_read(remote, address + piece.from * width, units, piece.count * width))
        return false;
    for (uint32_t i = piece.count; width == 1 && i--;)
        units[i] = ((const uint8_t *)units)[i];
    return true;
}

/* Reads the piece, or adds those that it is made of. */
static bool resolve(const struct remote *remote, struct piece piece, GArray *pieces, gunichar2 *units)
{
    uint32_t type = heap_type(remote, piece.string);
    uint64_t first = heap_field(remote, piece.string, STRING_FIRST);
    uint64_t second = heap_field(remote, piece.string, STRING_SECOND);
    switch (type < STRING_TYPES ? type & STRING_FORM : HEAP_NO_TYPE) {
    case STRING_SEQUENTIAL:
        return read_units(remote, V8_FIELD(piece.string, STRING_FIRST), type, piece, units + piece.to);
    case STRING_EXTERNAL:
        return !(type & STRING_UNCACHED) && read_units(remote, second, type, piece, units + piece.to);
    case STRING_CONS: {
        uint64_t split = string_length(remote, first);
        uint32_t left = (uint32_t)MIN(piece.count, split - MIN(split, piece.from));
        struct piece rest = {second, piece.from - MIN(split, piece.from), piece.to + left,
                             piece.count - left};
        g_array_append_val(pieces, rest);
        piece.count = left;
        break;
    }
    case STRING_SLICED:
        piece.from += (uint32_t)heap_integer(second);
        break;
    case STRING_THIN:
        break;
    default:
        return false;
    }
    piece.string = first;
    g_array_append_val(pieces, piece);
    return true;
}

GArray *heap_units(const struct remote *remote, uint64_t string, uint32_t most)
{
    if (heap_type(remote, string) >= STRING_TYPES)
        return NULL;
    uint32_t length = string_length(remote, string);
    g_autoptr(GArray) units = g_array_new(false, false, sizeof(gunichar2));
    g_array_set_size(units, MIN(length, most));
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));
    g_array_append_val(pieces, ((struct piece){.string = string, .count = units->len}));
    for (guint i = 0; i < pieces->len; i++) {
        struct piece piece = g_array_index(pieces, struct piece, i);
        if (i == MOST_STRING_PIECES ||
            (piece.count && !resolve(remote, piece, pieces, (gunichar2 *)(void *)units->data)))
            return NULL;
    }
    return g_steal_pointer(&units);
}

char *heap_text(const struct remote *remote, uint64_t string, uint32_t most)
{
    g_autoptr(GArray) units = heap_units(remote, string, most);
    if (!units || !units->len)
        return NULL;
    return g_utf16_to_utf8((gunichar2 *)(void *)units->data, units->len, &(glong){0}, NULL, NULL);
}
