/* What the worker knows about binaries. Each call is a blocking question to an unprivileged child that
 * does all parsing; one that crashes or overruns is replaced, and only that question fails.
 *
 * Addresses are ELF virtual addresses, without the load bias. Arrays that come back are the caller's.
 * Strings are valid UTF-8 and live as long as the `struct symbols`; equal strings are the same pointer. */
#pragma once

#include "base/options.h"
#include "base/spelling.h"
#include "causald/unwind.h"

#include <sys/types.h>

struct symbols;

/* One ELF file, however many processes map it. It belongs to the `struct symbols`. */
struct module {
    uint32_t id;          /* from 1, dense */
    int fd;               /* of the very file that is mapped, also if deleted or replaced; -1 for the vDSO */
    const char *path;     /* as the first process saw it */
    const char *called;   /* the same, or the link beside it that the process is named after */
    const char *build_id; /* hex; without one, a hash of the code */
    bool is_go;
    GArray *segments; /* Elf64_Phdr, each PT_LOAD */
};

/* What debug information a module has. Asking is what starts the search for its debug file. */
struct module_debug {
    bool has_symbols; /* a .symtab, here or in a debug file */
    bool has_lines;
    const char *debug_package; /* what to install if either is missing, or NULL */
};

struct range {
    uint64_t low, high; /* high is outside */
};

/* Whose code an address is. Of the functions inlined there, this is the innermost that the options' source
 * and function filters let through; by default they leave out the system's and toolchain's headers. */
struct place {
    bool in_scope;       /* false: the filters reject all, and the time belongs to the caller */
    struct range extent; /* around the address; `in_scope` is the same throughout */
    const char
        *function; /* demangled, without parameters or clone suffix; made up from the address if nameless */
    const char *file;      /* of the line being run in `function`, or NULL */
    unsigned line;         /* 0: unknown */
    const char *decl_file; /* where `function` is defined, or NULL */
    unsigned decl_line;
    bool spins; /* the code waits by spinning; only symbols_describe() tells */
};

struct usdt {
    const char *provider, *name;
    uint64_t address, semaphore; /* semaphore: 0 if it has none */
};

/* Where to probe a library call: its first instruction that takes a probe, and every return that ends
 * it, also through tail calls. A function with several versions gives several. */
#define CALL_SITE_MAX_RETURNS 32
struct call_site {
    uint64_t entry;
    bool at_first_instruction; /* false: `entry` is later, and a loop may pass it again */
    bool returns_complete;     /* false: an indirect jump or unknown instruction hides some */
    uint32_t return_count;
    uint64_t returns[CALL_SITE_MAX_RETURNS];
};

/* Does not start the child yet. `options` gives the filters. */
struct symbols *symbols_new(const struct options *options);
void symbols_free(struct symbols *symbols);

/* The first reason why a binary could not be read, or NULL. It explains why something was not found. */
const char *symbols_failure(const struct symbols *symbols);
/* Returns `code`. */
int symbols_note_failure(struct symbols *symbols, int code, const struct error *error);

/* The module behind a mapping of /proc/PID/maps, "[vdso]" included; the same one for the same file.
 * `pid` is that of a thread that lives. */
int symbols_open(struct symbols *symbols, pid_t pid, uint64_t start, uint64_t end, const char *path,
                 const struct module **module, struct error *error);
int symbols_open_program(struct symbols *symbols, pid_t pid, const struct module **module,
                         struct error *error);

int module_address_to_offset(const struct module *module, uint64_t address, uint64_t *offset);
/* The load bias, given one executable mapping's start and file offset. */
int module_bias(const struct module *module, uint64_t start, uint64_t offset, uint64_t *bias);

int symbols_debug(struct symbols *symbols, const struct module *module, struct module_debug *debug);

/* With `detailed` false, only symbol tables are read: quick, and no debug file is fetched. */
int symbols_describe(struct symbols *symbols, const struct module *module, const uint64_t *addresses,
                     size_t count, bool detailed, struct place *places);

/* All addresses that symbols_describe() gives to the same function, or in MODE_LINE to the same file and
 * line, as `place`: sorted, disjoint struct range. Covers at least each unit described so far. */
int symbols_place_ranges(struct symbols *symbols, const struct module *module, enum mode mode,
                         const struct place *place, GArray **ranges);

/* What a user's name for a function or line stands for in one module. */
struct symbols_match {
    GArray *ranges;  /* sorted, disjoint struct range: all its code, with clones, inlined copies, and what is
                        inlined into it */
    GArray *entries; /* uint64_t: instruction starts to probe, so that each execution counts once */
    struct place place; /* its own name and source position */
};

static inline void symbols_match_clear(struct symbols_match *match)
{
    g_clear_pointer(&match->ranges, g_array_unref);
    g_clear_pointer(&match->entries, g_array_unref);
}

/* -ENOENT if absent. With `detailed` false, only symbol tables are searched. */
int symbols_find_function(struct symbols *symbols, const struct module *module, const char *name,
                          bool detailed, struct symbols_match *match, struct error *error);
/* Offers the module's functions as guesses for a name that it does not have. */
void symbols_guess_function(struct symbols *symbols, const struct module *module, const char *name,
                            bool detailed, struct guesses *guesses);
/* `file` is any tail of the path. -ENOENT: no such file; -ERANGE: no code on that line; -ENODATA: no line
 * table; -ENOTUNIQ: the tail fits several files. Each with its remedy in `error`. */
int symbols_find_line(struct symbols *symbols, const struct module *module, const char *file, unsigned line,
                      struct symbols_match *match, struct error *error);

int symbols_usdts(struct symbols *symbols, const struct module *module, GArray **usdts);
int symbols_unwind_rows(struct symbols *symbols, const struct module *module, GArray **rows);
/* struct call_site; empty if the module does not define `name`. */
int symbols_call_sites(struct symbols *symbols, const struct module *module, const char *name,
                       GArray **sites);
/* Sets imported[i] for each of the NULL-terminated `names` that the module imports; leaves the others. */
int symbols_imports(struct symbols *symbols, const struct module *module, const char *const *names,
                    bool *imported);
/* Whether the file has these bytes at the address, or at any for SYMBOLS_ANYWHERE. */
#define SYMBOLS_ANYWHERE UINT64_MAX
bool symbols_holds(struct symbols *symbols, const struct module *module, uint64_t address, const void *bytes,
                   size_t size);
/* The variable at an address, as "name" or "name+0x18"; NULL if none. */
const char *symbols_data_name(struct symbols *symbols, const struct module *module, uint64_t address);
