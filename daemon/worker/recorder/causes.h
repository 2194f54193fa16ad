/* Puts what a thread fell asleep in into a person's words. */
#pragma once

#include "causald/sleeps.h"
#include "profile/recording.h"

struct cause {
    enum wait_call call;
    const char *syscall; /* NULL for a fault, or a call that has no name here */
    const char *sort;    /* what it waits for in general, as "a file"; or NULL */
    char *awaited;       /* the same in particular, as "the file log/000001"; or NULL. Free it. */
    uint64_t word;       /* a futex's address, or 0 */
};

struct cause cause_read(const struct sleep_cause *sleep);

/* As "port 80", "/run/app.sock" or "10.0.0.2:5432". NULL if it has none, like the ends of a pair. Free it. */
char *cause_socket_name(const struct sleep_cause *sleep);
