/* What a user asks of an experiment. The client builds it, the daemon checks it again. */
#pragma once

#include "base/base.h"

enum mode {
    MODE_FUNCTION,
    MODE_LINE,
};

enum method {
    METHOD_TRIALS,
    METHOD_FORECAST, /* never holds the target */
    METHOD_AUTO,     /* a forecast, then trials of its best */
};

#define OPTIONS_MAX_POINTS 16 /* a latency pair counts as two */
#define OPTIONS_MAX_SPEEDUPS 20
#define OPTIONS_MAX_NAMES 256       /* in each list */
#define OPTIONS_MAX_NAME_BYTES 4096 /* of each name in a list */
/* What a running target may lose, unless the user asks for trials. */
#define OPTIONS_USUAL_SLOWDOWN_PCT 5
#define OPTIONS_MIN_DURATION_NS (100 * NS_PER_MS)
#define OPTIONS_MAX_DURATION_NS (86400 * NS_PER_S)

/* Each list is a NULL-terminated string vector, and never NULL itself. */
struct options {
    enum mode mode;
    enum method method;
    char **progress;
    char **latency_begin, **latency_end; /* of equal length */
    char **only;
    char **scope;
    char **exclude_thread;
    char **include_source, **exclude_source;
    char **include_function, **exclude_function;
    unsigned speedups[OPTIONS_MAX_SPEEDUPS]; /* percent, 1 to 100, rising */
    size_t speedup_count;                    /* 0: the planner's choice */
    int64_t duration_ns;
    double max_slowdown_pct; /* 100: no bound */
    bool plain_endpoints;    /* no byte of any message is read */
    bool until_sure;         /* end as soon as the leader is certain */
    bool gpu_debug;          /* attach amd-dbgapi, and sample waves between trials */
    bool end_to_end;         /* each progress event ends one run of a repeated command */
};

void options_init(struct options *options);
void options_clear(struct options *options);

/* Checks everything. `options` need not be initialised, and is written only on success. */
int options_from_json(const json_t *json, struct options *options, struct error *error);
json_t *options_to_json(const struct options *options);
#define auto_options __attribute__((cleanup(options_clear))) struct options

int options_parse_method(const char *name, enum method *method, struct error *error);

/* A number, with or without a percent sign. */
bool options_parse_percent(const char *text, double *percent);
