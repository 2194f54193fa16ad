/* The library, attached to one process, which this thread traces as the driver demands. */
#pragma once

#include "daemon/gpu/debugger/dbgapi.h"

struct session {
    struct dbgapi api;
    pid_t pid;
    int memory;
    struct wire *channel; /* to the worker; NULL if nobody listens */
    bool initialized;
    uint64_t process;
    int notifier;
    uint64_t breakpoint;  /* the loader's; 0 while there is no runtime */
    uint64_t held_update; /* a list update that the worker has yet to process */
    int failure;          /* the first status that ends the session */
};

/* Close the session also if this fails. */
int session_open(struct session *session, pid_t pid, struct wire *channel, struct error *error);
/* Detaching resumes the queues, and any wave that is still stopped. Returns whether it did. */
bool session_close(struct session *session);

/* Lets the process go on from each stop that tracing it causes. False once it has ended. */
bool session_pass_signals(const struct session *session);

/* Whether a status is success. Any other but that of a wave that has ended becomes the session's failure. */
bool session_check(struct session *session, int status);
