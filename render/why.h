/* Why a location gains what it does: in a sentence, and as a short timeline of the threads. */
#pragma once

#include "analysis/limiting.h"

#include <stdio.h>

/* The two processes of a trace. */
enum {
    WHY_PID_PATH = 1,
    WHY_PID_THREADS
};

/* What is to be explained. */
struct why {
    const struct subject *subject;
    const struct profile_point *point;
    unsigned speedup;
    struct estimate gain; /* by the forecast */
};

/* As "postgres 3". Free it. */
char *why_thread_name(const struct limiting *limiting, uint32_t thread);

char *why_sentence(const struct limiting *limiting, const struct why *why);

/* In the JSON trace format that Perfetto opens (docs/page.md). It holds the sentence too. */
json_t *why_trace(const struct limiting *limiting, const struct why *why);

/* Draws such a trace for a terminal. */
void why_draw(const json_t *trace, FILE *out);
