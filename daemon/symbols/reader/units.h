/* Compilation units: which function, inlined or not, and which line each address belongs to. A unit is read
 * when first needed. In a Go program without DWARF, each function is one. */
#pragma once

#include "daemon/symbols/reader/symtab.h"

/* One copy of a function. */
struct scope {
    struct scope *parent; /* what it is inlined into, or NULL */
    const char *name;
    const char *decl_file, *call_file;
    unsigned decl_line, call_line;
    uint64_t entry; /* of an inlined copy */
    bool passes;    /* the filter */
};

struct span {
    struct range code;
    struct scope *scope; /* the innermost */
};

struct unit {
    Dwarf_Die die;     /* the skeleton, if split */
    uint64_t go_index; /* without DWARF */
    GArray *code;      /* struct range */

    /* NULL until loaded. */
    GPtrArray *scopes;     /* parents first */
    GArray *spans;         /* sorted and disjoint */
    GArray *lines;         /* sorted struct line */
    bool marks_statements; /* each statement row is the very start of one copy of a statement */
};

struct units {
    GPtrArray *all;
    GArray *by_address;
    GHashTable *files, *names; /* what has been interned, by libdw's pointers */
    GHashTable *children;      /* an entry's array of Dwarf_Die, while one unit loads */
};

struct units *units_get(struct binary *binary);
/* Perhaps not loaded yet; or NULL. */
struct unit *units_at(struct binary *binary, uint64_t address);
void unit_load(struct binary *binary, struct unit *unit);

/* The row that `address` runs under, or NULL. */
const struct line *unit_line_at(const struct unit *unit, uint64_t address);

/* Quick tests that spare loading. They may be wrong only by saying yes. */
bool unit_may_have_function(const struct binary *binary, struct unit *unit, const char *keyword);
bool unit_may_have_file(const struct binary *binary, struct unit *unit, const char *name);
