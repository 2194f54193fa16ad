/* Which of the rounds that the watches have kept a user means: those of one target and one build, since a
 * time. */
#pragma once

#include "base/json.h"

#define ROUNDS_USUAL 48 /* more hardly narrow an interval */

struct rounds_request {
    char *unit, *cgroup, *comm, *container, *pod, *watch;
    char *since, *build;
    int most; /* 0: ROUNDS_USUAL */
    gboolean mix_builds;
};

#define ROUNDS_OPTIONS(request)                                                                              \
    {"unit", 0, 0, G_OPTION_ARG_FILENAME, &(request)->unit, "Take the rounds of this watched unit", "NAME"}, \
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &(request)->cgroup, "Or of this cgroup", "PATH"},            \
        {"comm", 0, 0, G_OPTION_ARG_FILENAME, &(request)->comm, "Or of these processes", "NAME"},            \
        {"container", 0, 0, G_OPTION_ARG_FILENAME, &(request)->container, "Or of this container", "NAME"},   \
        {"pod", 0, 0, G_OPTION_ARG_FILENAME, &(request)->pod, "Or of this pod", "NAME"},                     \
        {"watch", 0, 0, G_OPTION_ARG_FILENAME, &(request)->watch, "Or of the watch file NAME.conf", "NAME"}, \
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &(request)->since, "Only those of the last 2h, 1d or so",     \
         "TIME"},                                                                                            \
        {"build", 0, 0, G_OPTION_ARG_FILENAME, &(request)->build, "Those of this build (the newest)", "ID"}, \
    {                                                                                                        \
        "rounds", 0, 0, G_OPTION_ARG_INT, &(request)->most, "So many at most, spread evenly (48)", "COUNT"   \
    }

void rounds_request_clear(struct rounds_request *request);

bool rounds_are_wanted(const struct rounds_request *request);

/* Fails on wrong usage. */
int rounds_check(const struct rounds_request *request, struct error *error);

struct rounds_choice {
    char **ids;         /* oldest first; the newest is always there */
    size_t matching;    /* that they were picked from */
    char *other_builds; /* a sentence on those that were left out, or NULL */
    char *damaged;      /* likewise */
};

/* Tests stand in for these two calls of cli/client/client.h. */
typedef int report_fetch_fn(const char *id, int *fd, struct error *failure, struct error *error);
typedef int report_list_fn(json_t **rounds, struct error *error);

/* Passes over the rounds whose profile cannot be read. `choice` starts zeroed. */
int rounds_choose(const struct rounds_request *request, report_list_fn *list, report_fetch_fn *fetch,
                  struct rounds_choice *choice, struct error *error);
void rounds_choice_clear(struct rounds_choice *choice);
