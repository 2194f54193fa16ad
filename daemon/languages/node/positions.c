#include "daemon/languages/node/positions.h"

#include "daemon/symbols/reader/cursor.h"

/* Wide, ExtraWide, and their two twins for the debugger. */
#define PREFIX_BYTECODES 4

/* An entry is two differences from the one before. The low bits of the first tell whether it is a statement;
 * the second has its sign in the lowest. */
uint64_t positions_find(const struct layout *layout, GBytes *table, int64_t offset)
{
    unsigned flag_bits = layout_since(layout, 13, 7) ? 2 : 1;
    uint64_t position = 0;
    int64_t at = -1;
    for (struct cursor cursor = cursor_of(table); cursor_more(&cursor);) {
        at += (uint32_t)cursor_leb(&cursor, false) >> flag_bits;
        uint64_t step = cursor_leb(&cursor, false);
        if (at > offset || cursor.bad)
            break;
        position += (step >> 1) ^ -(step & 1);
    }
    return position;
}

static unsigned bytecode_size(const struct layout *layout, struct cursor bytecode)
{
    uint64_t first = cursor_number(&bytecode, 1);
    bool prefixed = first < PREFIX_BYTECODES;
    uint64_t operation = prefixed ? cursor_number(&bytecode, 1) : first;
    uint64_t width = prefixed ? 1 + first % 2 : 0;
    if (bytecode.bad || operation >= layout->bytecode_count)
        return 0;
    return prefixed + layout->bytecode_sizes[width * layout->bytecode_count + operation];
}

/* The table has the length of the prologue, and then that of each bytecode's code. */
int64_t positions_in_bytecode(const struct layout *layout, GBytes *table, GBytes *bytecode, uint64_t offset)
{
    struct cursor lengths = cursor_of(table), operations = cursor_of(bytecode);
    uint64_t end = cursor_leb(&lengths, false);
    for (unsigned size;
         end <= offset && cursor_more(&lengths) && (size = bytecode_size(layout, operations));) {
        end += cursor_leb(&lengths, false);
        if (end > offset)
            return (int64_t)operations.at;
        cursor_take(&operations, size);
    }
    return -1;
}
