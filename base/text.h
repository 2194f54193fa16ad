/* Text from outside: the names of functions, threads and files. */
#pragma once

#include <stdbool.h>

/* A copy that is valid UTF-8 and holds nothing that a terminal would act on: control characters
 * and direction overrides are spelt out, as in \x1b. NULL gives "". Free it with g_free. */
char *text_for_terminal(const char *text);

/* Whether `tail` is all of the text, or all that follows one of its separators. The text may be NULL. */
bool text_ends_in(const char *text, const char *tail, char separator);

/* Whether the glob fits all of the path, or all that follows one of its slashes. */
bool text_glob_ends(const char *glob, const char *path);

/* A copy of a message in which a remedy names the key of a watch file, and not an experiment's option. */
char *text_for_watch(const char *message);
