/* CPython 3.10 to 3.15. */
#pragma once

#include "daemon/languages/language.h"

extern const struct language language_python;
