/* The name of an HTTP request: its method, and its path with "*" for each segment that is not known to be a
 * part of a route. docs/endpoints.md has the rule. */
#pragma once

#include "daemon/protocols/protocol.h"

/* NULL unless it is one of HTTP's. */
const char *route_method(struct view word);

uint16_t route_label(struct talk *talk, const char *protocol, struct view method, struct view target);
