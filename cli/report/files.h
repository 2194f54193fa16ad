/* What the verbs that turn profiles into a file share: their arguments, --format and -o. */
#pragma once

#include "cli/client/usage.h"

#include <stdio.h>

struct files_usage {
    const char *operands; /* NULL: none; in brackets, they may be left out */
    const char *summary;
    const char *formats; /* as "text|json", the default first; NULL: no choice */
    const GOptionEntry *entries;
    char **last; /* gets a last operand that is no profile; may be NULL */
};

struct files {
    char **inputs;
    char *format, *output;
    FILE *out; /* to write to. The file of -o is touched only by files_finish(). */
    char *bytes;
    size_t size;
};

/* `files` starts zeroed. Returns 0, or EXIT_USAGE after saying why. */
int files_parse(int argc, char **argv, const struct files_usage *usage, struct files *files);

/* Saves what was written. Returns the exit status, after saying why if it failed. */
int files_finish(struct files *files);

void files_clear(struct files *files);
#define auto_files __attribute__((cleanup(files_clear))) struct files
