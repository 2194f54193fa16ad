#include "daemon/languages/python/lines.h"

#include <limits.h>

#define INSTRUCTION_BYTES 2
#define PAIR_NO_LINE 0x80
#define ENTRY_START 0x80

/* From 3.11 on, an entry's first byte has its form, and how many instructions it covers. */
enum form {
    FORM_SAME_LINE_NEAR = 10, /* those below are on the same line too; the next two go on by one and two */
    FORM_NO_COLUMNS = 13,
    FORM_LONG,
    FORM_NO_LINE,
};

/* Six bits in a byte, lowest first. */
static uint64_t take_number(const uint8_t **at, const uint8_t *end)
{
    uint64_t number = 0;
    for (unsigned shift = 0; *at < end && shift < 36; shift += 6) {
        number |= (uint64_t)(**at & 63) << shift;
        if (!(*(*at)++ & 64))
            break;
    }
    return number;
}

static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    uint64_t number = take_number(&at, end);
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

static int64_t line_from_entries(const uint8_t *at, const uint8_t *end, int64_t line, uint32_t position)
{
    for (uint64_t covered = 0; at < end; at++) {
        if (!(*at & ENTRY_START))
            continue;
        unsigned form = *at >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_number(at + 1, end);
        else if (form >= FORM_SAME_LINE_NEAR && form != FORM_NO_LINE)
            line += form - FORM_SAME_LINE_NEAR;
        covered += (uint64_t)((*at & 7) + 1) * INSTRUCTION_BYTES;
        if (position < covered)
            return line;
    }
    return 0;
}

/* 3.10 has pairs: how many bytes, and the change of line before them. */
static int64_t line_from_pairs(const uint8_t *at, const uint8_t *end, int64_t line, uint32_t position)
{
    for (uint64_t covered = 0; end - at >= 2; at += 2) {
        line += at[1] == PAIR_NO_LINE ? 0 : (int8_t)at[1];
        covered += at[0];
        if (position < covered)
            return line;
    }
    return 0;
}

unsigned python_line(unsigned minor, const uint8_t *table, size_t size, unsigned first_line,
                     uint32_t position)
{
    int64_t line =
        (minor == 10 ? line_from_pairs : line_from_entries)(table, table + size, first_line, position);
    return line > 0 && line <= INT_MAX ? (unsigned)line : 0;
}

unsigned python_first_column(unsigned minor, const uint8_t *table, size_t size)
{
    const uint8_t *at = table, *end = table + size;
    while (minor > 10 && end - at >= 2) {
        unsigned first = *at++, form = first >> 3 & 15;
        uint64_t column = 0;
        if (!(first & ENTRY_START))
            continue;
        if (form < FORM_SAME_LINE_NEAR) {
            column = form * 8 + (*at >> 4 & 7);
        } else if (form < FORM_NO_COLUMNS) {
            column = *at;
        } else if (form == FORM_LONG) {
            take_number(&at, end); /* its first line and its last */
            take_number(&at, end);
            column = (take_number(&at, end) ?: 1) - 1;
        }
        /* What the compiler adds is at column 0. */
        if (column)
            return (unsigned)column + 1;
    }
    return 0;
}
