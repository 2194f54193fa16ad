/* A binary under test, opened through a mapping of this process. */
#pragma once

#include "daemon/symbols/reader/ranges.h"

#include <criterion/criterion.h>

#define SAMPLES BUILD_DIR "/tests/unit/symbols/samples/"
#define SOURCES SOURCE_DIR "/tests/unit/symbols/samples/"

struct subject {
    struct symbols *symbols;
    const struct module *module;
    const char *name;
};

void subject_clear(struct subject *subject);
#define auto_subject __attribute__((cleanup(subject_clear))) struct subject
#define auto_match __attribute__((cleanup(symbols_match_clear))) struct symbols_match

/* `name` is a sample's or an absolute path. `options` may be NULL. */
struct subject subject_open(const char *name, const struct options *options);
int subject_try_open(struct symbols *symbols, const char *path, const struct module **module,
                     struct error *error);
const char *libc_path(void);

struct symbols_match subject_function(const struct subject *subject, const char *name);
struct symbols_match subject_line(const struct subject *subject, const char *file, const char *word);
/* struct place, for each byte of the ranges. */
GArray *subject_places(const struct subject *subject, GArray *ranges);
struct module_debug subject_debug(const struct subject *subject);

/* The line of a sample's source that has "@word". */
unsigned line_of(const char *file, const char *word);

/* Runs the subject to its end with a breakpoint at each address, and counts the hits. */
unsigned subject_count_hits(const struct subject *subject, GArray *addresses);

/* Runs a shell command, which must succeed. */
void shell(const char *format, ...) G_GNUC_PRINTF(1, 2);
