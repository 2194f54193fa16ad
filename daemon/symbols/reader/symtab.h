/* A binary's functions and variables, from everything but DWARF: symbol tables, Go's table, the resolvers of
 * indirect functions, and for nameless functions the unwind tables. */
#pragma once

#include "daemon/symbols/reader/binary.h"

struct symbol {
    struct range code;
    const char *raw;    /* as in the file; NULL if nameless */
    const char *name;   /* filled by symtab_name() */
    unsigned rank;      /* among aliases, the lowest names the code */
    bool is_gap;        /* nothing says that a function, or even an instruction, starts here */
    int8_t fit;         /* filled by prove(): 1 if the code starts and ends as `code` says, -1 if not */
    GArray *spin_loops; /* filled by spins_at(): struct range */
};

struct symtab {
    GArray *aliases;   /* struct symbol: all names of functions, sorted */
    GArray *functions; /* struct symbol: disjoint, sorted, and covering all code */
    GArray *variables; /* struct symbol, sorted */
    bool is_complete;  /* not stripped */
};

/* With `detailed`, it draws on the debug file too. */
struct symtab *symtab_get(struct binary *binary, bool detailed);

const char *symtab_name(const struct binary *binary, struct symbol *symbol);

/* Whether a call of the function never starts here: its cold half, or the tail of a split function. */
bool symtab_is_fragment(const struct symbol *symbol);

/* Or, in a static program, has linked in. */
bool symtab_imports(const struct binary *binary, const char *name);

/* Whether the function at that address is known from Go's table, and not from the linker's symbols. */
bool symtab_is_from_go_table(const struct binary *binary, uint64_t address);
