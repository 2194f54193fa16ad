#include "daemon/languages/unsupported.h"

#define UNSUPPORTED(title, ...)                                                                              \
    {                                                                                                        \
        .name = (title), .binaries = (const char *const[]){__VA_ARGS__, NULL},                               \
        .marks = G_N_ELEMENTS(((const char *const[]){__VA_ARGS__})),                                         \
        .remedy = "to rank the interpreter's own functions, name its binary with --scope",                   \
    }

const struct language language_pypy = UNSUPPORTED("PyPy", "pypy", "pypy3*", "libpypy*");
const struct language language_perl = UNSUPPORTED("Perl", "perl", "perl5*");
const struct language language_lua = UNSUPPORTED("Lua", "lua", "lua5.[0-9]");
