#include "daemon/languages/hotspot/hotspot.h"
#include "daemon/languages/jit/runtimes.h"
#include "daemon/languages/node/node.h"
#include "daemon/languages/php/php.h"
#include "daemon/languages/python/python.h"
#include "daemon/languages/ruby/ruby.h"
#include "daemon/languages/unsupported.h"

/* clang-format off */
const struct language *const languages[] = {
    &language_hotspot,
    &language_node,
    &language_python,
    &language_php,
    &language_ruby,
    &language_pypy, &language_perl, &language_lua,
    &language_dotnet, &language_erlang, &language_julia, &language_luajit,
    &language_generated, /* last: it fits any process with code in no binary */
    NULL,
};
/* clang-format on */
