/* Runtimes that are only recognised, so that their interpreters are not taken for the application. */
#pragma once

#include "daemon/languages/language.h"

extern const struct language language_pypy, language_perl, language_lua;
