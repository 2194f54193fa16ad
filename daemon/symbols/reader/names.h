/* The names of functions and files as users see and type them. What comes back is interned UTF-8. */
#pragma once

#include "base/base.h"

const char *names_intern(const char *bytes);

/* Demangled, and without parameters, version or clone suffix. */
const char *names_of_symbol(const char *symbol);

/* `path`, from `folder` if it is relative, without "." and "..". `folder` may be NULL. */
const char *names_of_file(const char *folder, const char *path);

/* An identifier that the mangled and the unqualified form of all names that fit contain; perhaps "". */
char *names_keyword(const char *wanted);
bool names_has_keyword(const char *name, const char *keyword);
