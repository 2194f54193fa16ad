/* Lengths of time as people and systemd write them: 500ms, 30s, 1.5m, 1h 30min, 7d. */
#pragma once

#include "base/base.h"

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

/* A bare number is seconds. A span beyond a century counts as one. */
int span_parse(const char *text, int64_t *span_ns, struct error *error);
