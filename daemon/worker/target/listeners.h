/* Whether a target is a server, which no event shows while nobody calls it. */
#pragma once

#include "daemon/worker/target/session.h"

/* The first address on which it listens, as "port 80" or "/run/app.sock"; or NULL. Free it. */
char *listeners_first(const struct targets *targets);
