/* Shorter forms of a long name, as in C++, Rust, Go and Java, that keep the function's own name. */
#pragma once

#include <glib.h>

/* The forms that leave out only namespaces and traits, the longest first. The function keeps its arguments
 * and the type or module that it belongs to. The name itself is among them. */
GPtrArray *short_names_faithful(const char *name);

/* Those, and then the forms without arguments, down to the function's bare name. */
GPtrArray *short_names_all(const char *name);
