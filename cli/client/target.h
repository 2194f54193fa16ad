/* The TARGET of a command line, and its form in a request. */
#pragma once

#include "base/wire.h"

/* As typed. Each list may be NULL. */
struct target {
    char **pid, **comm, **unit, **cgroup, **container, **pod;
    char **with;
};

void target_clear(struct target *target);
#define auto_target __attribute__((cleanup(target_clear))) struct target

/* Adds --pid and the other options that name a target. */
void target_add_options(GOptionContext *context, struct target *target);

/* `with` alone names no target. */
bool target_is_empty(const struct target *target);

/* Returns 0, or EXIT_USAGE after saying why. */
int target_check_usage(const struct target *target, bool required);

/* Appends to a request's "targets". Processes go as pidfds, so that no pid can be reused on the way. */
int target_append(const struct target *target, json_t *targets, struct fds *fds, struct error *error);
int target_append_process(const char *kind, pid_t pid, json_t *targets, struct fds *fds, struct error *error);
