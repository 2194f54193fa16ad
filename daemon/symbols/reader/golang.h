/* The table that the runtime of Go 1.18 and later keeps for its own tracebacks, and that strip leaves in:
 * each function's name, lines and frame sizes. */
#pragma once

#include "daemon/symbols/reader/cfi.h"

struct golang {
    uint64_t count, text;
    struct cursor names, unit_files, files, values, functions;
    size_t flags_offset;
    int16_t g_words; /* as in struct unwind_row */
    bool is_arm64;   /* else x86-64 */
};

struct golang_function {
    struct range code;
    const char *name;
    uint32_t sp_values, file_values, line_values, unit;
    uint8_t flags;
};

/* A row of a line table, which holds up to the next row. */
struct line {
    uint64_t address;
    const char *file; /* NULL: no code */
    uint32_t line;
    uint16_t column;
    bool is_statement;
};

/* `text` stands in where the table does not give its own base address. */
bool golang_init(struct golang *go, struct cursor table, uint64_t text);
struct golang_function golang_function(const struct golang *go, uint64_t index);
/* Without the padding after it. */
struct range golang_code(const struct golang *go, const struct golang_function *function);
void golang_add_unwind_rows(const struct golang *go, GArray *rows);
/* Appends struct line. The files point into the table. */
void golang_add_lines(const struct golang *go, const struct golang_function *function, GArray *lines);
