/* A watch file, NAME.conf: what to forecast, how often, and at what cost. It is in systemd's syntax. Pure. */
#pragma once

#include "base/json.h"

#define WATCH_MAX_FILE_BYTES (64 << 10)
#define WATCH_MAX_TARGETS 32 /* of more, it takes the busiest */
#define WATCH_DEFAULT_BUDGET 0.005

enum watch_kind {
    WATCH_UNIT,
    WATCH_CGROUP,
    WATCH_COMM,
    WATCH_CONTAINER,
    WATCH_POD,
    WATCH_KINDS,
};

extern const char *const watch_kind_names[WATCH_KINDS];

struct watch_file {
    json_t *patterns[WATCH_KINDS]; /* arrays of names and globs */
    unsigned busiest;              /* 0: all that match */
    json_t *options;               /* of each round, as the protocol has them */
    int64_t every_ns;              /* the least time from the start of a target's round to that of its next */
    double budget;                 /* as a share of the time; 0 if Every= alone sets the pace */
};

/* The error begins with "PATH:LINE: ". `file` is written only on success. */
int watch_file_parse(const char *path, const char *text, size_t size, struct watch_file *file,
                     struct error *error);
void watch_file_clear(struct watch_file *file);

/* Whether it can have more than one target. */
bool watch_file_has_many(const struct watch_file *file);
bool watch_is_glob(const char *pattern);
