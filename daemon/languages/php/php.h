/* PHP 8, as a command, under FPM or in Apache. */
#pragma once

#include "daemon/languages/language.h"

extern const struct language language_php;
