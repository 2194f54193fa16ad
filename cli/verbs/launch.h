/* Starts the command of `run` under causald-launcher, with the counters that coz.h asks for. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct launch {
    pid_t pid;     /* of the launcher; 0 once it is reaped */
    int marks_fd;  /* -1 without marks */
    int report_fd; /* -1 once the command is released */
    const char *command;
    bool failed; /* it could not be executed */
    int status;  /* the command's, as a shell gives it */
};

/* Starts the launcher, which holds the command back. */
int launch_start(struct launch *launch, char **command, bool repeat, bool with_marks, struct error *error);

/* Returns once the command has been executed. If it cannot be, `status` is a shell's 126 or 127. A second
 * call does nothing. */
int launch_release(struct launch *launch, struct error *error);

/* Whether the command and all its descendants are gone. It does not block. */
bool launch_has_ended(struct launch *launch);

void launch_signal(const struct launch *launch, int number);

void launch_clear(struct launch *launch);
#define auto_launch __attribute__((cleanup(launch_clear))) struct launch
