/* What the files of the worker's side share. */
#pragma once

#include "daemon/symbols/origin.h"
#include "daemon/symbols/protocol.h"
#include "daemon/symbols/symbols.h"

struct known_module {
    struct module module;
    char *raw_path; /* module.path before it was made UTF-8 */
    struct origin *origin;
    unsigned opened_in; /* the generation of the child that has it */
    unsigned crashes;
    GArray *usdts; /* once they were asked for */
    bool package_searched;
    const char *debug_package;
};

struct symbols {
    GVariant *filters;
    struct child *child;
    unsigned generation;
    GPtrArray *modules;  /* struct known_module, by id - 1 */
    GHashTable *by_file; /* "device:inode" -> struct known_module */
    GHashTable *origins; /* pid -> struct origin */
    GStringChunk *strings;
    struct error failure;
};

const char *symbols_intern(struct symbols *symbols, const char *text);

/* Hands the module to the child, and returns what ASK_OPEN answers. */
int symbols_introduce(struct symbols *symbols, struct known_module *known, GVariant **answer,
                      struct error *error);

/* Consumes `arguments`, which may be NULL. The answer has the GVariant type `type`. `error` may be NULL. */
int symbols_ask(struct symbols *symbols, const struct module *module, enum question question,
                GVariant *arguments, const char *type, GVariant **answer, struct error *error);

void known_module_free(void *known);

/* A debug file from the servers in DEBUGINFOD_URLS: a descriptor, or a negative errno. */
int download_debug_file(const char *build_id);

/* The Debian package with the debug information for `path`, or NULL. Free it. */
char *package_for_debugging(struct origin *origin, const char *path);
