/* The name, file and lines of a piece of Ruby's compiled code. */
#pragma once

#include "daemon/languages/language.h"

/* A `version` is as 301 for 3.1. */
bool ruby_describe_code(const struct remote *remote, unsigned version, struct managed_frame frame,
                        GArray *places);
