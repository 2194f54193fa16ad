/* The actor is a real process for the worker to read, which does no work: the fake kernel makes that up. It
 * takes commands on its standard input, and answers its start and each command with a report. */
#pragma once

#include <stdint.h>

enum actor_command {
    ACTOR_EXEC,           /* itself */
    ACTOR_EXEC_POINTLESS, /* a program without tick() and tock() */
    ACTOR_FORK,           /* the child takes over, and the parent waits for it */
    ACTOR_DAEMONIZE,      /* the same through a middle process, which ends */
    ACTOR_REMAP,          /* maps its code a second time, and works there */
    ACTOR_LISTEN,         /* on a Unix socket */
    ACTOR_PAIR,           /* makes a pair of sockets for itself */
    ACTOR_DATAGRAM,       /* opens a UDP socket */
    ACTOR_PIN,            /* starts a thread, and then keeps its main thread to one CPU */
};

struct actor_report {
    int32_t pid, has_points;
    uint64_t bias, hot, cold, tick, tock; /* the functions are without the bias */
};
