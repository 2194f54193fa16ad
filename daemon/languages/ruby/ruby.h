/* The usual Ruby, which is written in C. */
#pragma once

#include "daemon/languages/language.h"

extern const struct language language_ruby;
