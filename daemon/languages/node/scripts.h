/* What Node's names for scripts and functions mean to a user. */
#pragma once

#include "daemon/languages/jit/reader.h"

/* The path of a script, or else its name. Free it. */
char *scripts_file(const char *name);
/* `file` is NULL for the text of an eval(). */
enum place_role scripts_role(const char *file);
/* A name for a function that has none. A column of 0 is left out. Free it. */
char *scripts_anonymous(const char *file, unsigned line, unsigned column);

/* For a perf map, which has names such as "JS:*parse /app/main.js:12:15". */
jit_tidy_fn scripts_tidy_logged;
