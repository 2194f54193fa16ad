/* Unprivileged children for parsing what users supply. The parent starts a program of libexec/causald and
 * talks to it in messages, each of which may carry a descriptor. The child calls sandbox_enter() before it
 * reads anything. The parent must trust nothing that comes back. */
#pragma once

#include "lib/base.h"

#include <sys/types.h>

/* The child's end of the socket. */
#define SANDBOX_FD 3
/* The user and group "nobody". */
#define SANDBOX_ID 65534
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

struct sandbox_limits {
    uint64_t memory_bytes; /* files mapped read-only do not count */
    unsigned cpu_s;
    const char *const *syscalls; /* NULL, or the NULL-terminated names of more to allow */
};

/* In the child: becomes nobody if root, and from then on can only compute and use the descriptors that it
 * has or is sent. Every other system call fails with EPERM. Load libraries first. */
int sandbox_enter(const struct sandbox_limits *limits);
