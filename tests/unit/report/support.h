/* Simulated profiles with known gains, and short ways to report on them. */
#pragma once

#include "render/render.h"

#include <criterion/criterion.h>
#include <math.h>

struct sim_location {
    const char *name;
    double slope;         /* points of gain for a point of speedup */
    double ceiling;       /* the most that it gains; 0 for no limit */
    double share;         /* of the samples, in percent */
    unsigned speedups[8]; /* each is tried once in a block; a speedup may be listed twice */
    unsigned blocks;      /* it is tried in the first so many; 0 for all */
    double trial_share;   /* of the samples in its own trials, if not `share` */
    double delay;         /* of its trials' time, in percent */
};

struct sim {
    unsigned seed, blocks;
    double cost_ns;  /* of one unit of progress; 0 for a millisecond */
    double noise;    /* the relative standard deviation of a trial */
    double drift;    /* the same of the machine's speed from block to block */
    double outliers; /* the part of the trials that lose a third of their CPU */
    bool delays;     /* the trials record them */
    const char *build_id;
    struct sim_location locations[8];
};

char *sim_profile(const struct sim *sim);
double sim_normal(GRand *random);

char *fixture(const char *name);
char *replaced(const char *text, const char *old, const char *new);

/* Adds the bytes to a profile as a file called "input". */
int read_bytes(struct profile *profile, const char *bytes, size_t size, struct error *error);

/* The report, in any format, of one profile's text. */
char *rendered(const char *text, render_fn *render);
json_t *report_of(const char *text);
json_t *report_of_sim(const struct sim *sim);

/* What a path such as "results.0.gain" leads to. It must exist. */
json_t *at(const json_t *json, const char *path);
#define number_at(json, path) json_number_value(at(json, path))
#define expect_text(json, path, text) cr_expect_str_eq(json_string_value(at(json, path)), text)
#define expect_near(json, path, value, margin)                                                               \
    cr_expect_float_eq(number_at(json, path), value, margin, "%s is %g", path, number_at(json, path))

/* The message of the warning with this code, or NULL. */
const char *warning_in(const json_t *report, const char *code);
