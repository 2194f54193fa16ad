/* A service's requests put into words, the same in every format. The strings that are not const are the
 * caller's. */
#pragma once

#include "analysis/tail.h"

/* Its rate, its capacity and what saturates first, in sentences. */
char *service_words_state(const struct service *service);
char *service_words_held(const struct held *held);

/* As "830 a second (760 to 900)". */
char *service_words_capacity(const struct headroom *headroom);

/* As "the query at views.py:21, `SELECT …`, once a request, 32 ms, spent in heapgetpage". It names the
 * endpoint unless that is the point. */
char *service_words_call(const struct call_cost *call, const struct profile_point *point);

/* For a row of a timeline, as "queued for gunicorn". `function` is what ran, or NULL. */
char *service_words_span(const struct service_span *span, const char *function);

/* What the slow requests spent the cause's time on, as "queued for gunicorn, behind GET /report". */
char *service_words_cause(const struct cause *cause);

/* A sentence. The first is named as the next to record. */
char *service_words_outside(const struct outside *outside, bool first);

const char *service_words_kind(enum spending spending);
