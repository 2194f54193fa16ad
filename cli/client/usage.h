/* What all verbs share in reading their arguments and in telling the user of a failure. */
#pragma once

#include "base/json.h"

#define EXIT_USAGE 2

/* Prints one line to standard error, with outside text made harmless. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Each says it, and returns its exit status. */
int fail(const struct error *error);
int fail_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

struct verb {
    const char *name;
    int (*run)(int argc, char **argv); /* argv[0] is the verb; returns the exit status */
    const char *summary;
};

/* Runs the verb that argv[1] names, or prints the help. The table ends with a row of zeros. */
int verb_dispatch(const struct verb *verbs, int argc, char **argv);

/* A verb's option parser. `operands` shows what else it takes; `entries` may be NULL. */
GOptionContext *usage_new(const char *operands, const char *summary, const GOptionEntry *entries);

/* Takes the options out of argv, leaving the verb and from `least` to `most` operands.
 * Returns 0, or EXIT_USAGE after saying why. */
int usage_parse(GOptionContext *context, int *argc, char ***argv, int least, int most);

/* Adds --format text|json, which sets *json. */
void usage_add_format(GOptionContext *context, bool *json);

/* Adds --duration, which sets *duration_ns. */
void usage_add_duration(GOptionContext *context, int64_t *duration_ns, const char *help);

/* Reads 500ms, 30s, 1.5m, 2h or 1m30s. A bare number is seconds. */
int duration_parse(const char *text, int64_t *duration_ns, struct error *error);

/* Prints a listing to standard output. */
void print_json(const json_t *value);

/* Prints a member of an object to standard output, made harmless and padded to `width`. */
void print_member(const json_t *object, const char *key, int width);
