/* Why a location gains what it does in a service: in sentences, and by a request of median latency. */
#pragma once

#include "render/render.h"

struct why_request {
    char *sentence;
    const struct subject *subject;
    const struct endpoint *endpoint;
    struct journey *journey; /* NULL if no request was seen whole */
};

/* `answers` are by point, at FORECAST_SPEEDUP. For the capacity's point it takes the endpoint whose users
 * spend most time in the subject. */
struct why_request why_request_find(const struct analysis *analysis, const struct subject *subject,
                                    const struct profile_point *point, const struct answer *answers);
void why_request_clear(struct why_request *why);
#define auto_why_request __attribute__((cleanup(why_request_clear))) struct why_request

/* In the JSON trace format that Perfetto opens, with a track for each depth of calls. */
json_t *why_request_trace(const struct why_request *why);

void why_request_draw(const struct why_request *why, FILE *out);
