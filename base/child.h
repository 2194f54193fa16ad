/* Unprivileged children for parsing what users supply. The parent starts a program of libexec/causald and
 * talks to it in messages, each of which may carry a descriptor. The child calls sandbox_enter(), of
 * daemon/sandbox, before it reads anything. The parent must trust nothing that comes back. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* The child's end of the socket. */
#define SANDBOX_FD 3
#define SANDBOX_NO_DEADLINE INT64_MAX

struct sandbox {
    pid_t pid;
    int fd;
};

/* `name` is a program in libexec/causald, or an absolute path. `arguments` and `environment` may be NULL.
 * The child inherits standard error and nothing else. */
int sandbox_spawn(const char *name, const char *const *arguments, const char *const *environment,
                  struct sandbox **sandbox, struct error *error);
/* Kills the child and reaps it. */
void sandbox_free(struct sandbox *sandbox);
void sandbox_clear(struct sandbox **sandbox);
#define auto_sandbox __attribute__((cleanup(sandbox_clear))) struct sandbox *

/* For either side. `passed` is -1 or a descriptor, which stays the caller's. Deadlines are on now_ns().
 * -ETIMEDOUT after the deadline, -EPIPE if the other side has gone. After any error the socket is useless. */
int sandbox_send(int fd, const void *data, size_t size, int passed, int64_t deadline_ns);
/* Also -EMSGSIZE beyond `max_size`. *passed becomes a descriptor or -1; with NULL, any is closed. */
int sandbox_receive(int fd, size_t max_size, int64_t deadline_ns, GBytes **data, int *passed);
