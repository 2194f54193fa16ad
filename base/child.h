/* Unprivileged children for parsing what users supply. The parent starts a program of libexec/causald and
 * talks to it over a wire. The child calls sandbox_enter(), of daemon/sandbox, before it reads anything.
 * The parent must trust nothing that comes back. */
#pragma once

#include "base/wire.h"

#include <sys/types.h>

struct child {
    pid_t pid;
    struct wire *wire;
};

/* `name` is a program in libexec/causald, or an absolute path. `argument` and `environment` may be NULL.
 * The child inherits standard error and nothing else. */
int child_spawn(const char *name, const char *argument, char *const *environment, struct child **child,
                struct error *error);
/* Kills the child and reaps it. */
void child_free(struct child *child);
void child_clear(struct child **child);
#define auto_child __attribute__((cleanup(child_clear))) struct child *

/* In the child: its end of the wire. */
struct wire *child_parent(void);
