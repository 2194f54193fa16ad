/* A simulated program with its recording and forecast, which tests hold against running the changed program.
 */
#pragma once

#include "tests/unit/forecast/scripts.h"

#include <criterion/criterion.h>
#include <math.h>

#define SEED 1
#define MOST_ERROR 2.5 /* in points */

struct subject {
    struct program program;
    struct recording *recording;
    struct graph *graph;
    struct forecast *forecast;
};

struct subject subject_of(struct program program);
/* After a change to its recording. */
void subject_renew(struct subject *subject);
void subject_clear(struct subject *subject);
#define SUBJECT __attribute__((cleanup(subject_clear))) struct subject

/* For its first point. */
struct estimate subject_gain(const struct subject *subject, struct question question);
double subject_real_gain(const struct subject *subject, struct question question);

void expect_near(const char *what, struct estimate estimate, double before, double after, double most);
void expect_true(struct program program, struct question question);

#define PROGRAM(...) ((struct program){.roles = {__VA_ARGS__}})
