/* The "hardware" behind the fake amd-dbgapi. It lives in a file that the debugged process holds open, so that
 * like a real device it outlasts any debugger. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FAKE_DEVICE_FD 100
#define FAKE_WAVES 16

enum fake_fault {
    FAKE_NO_FAULT,
    FAKE_SIGNAL,      /* the calling process gets `fault_signal` */
    FAKE_KILL_PARENT, /* its parent is killed */
    FAKE_HANG,
    FAKE_DRIVER_EPERM,
};

struct fake_wave {
    uint64_t pc;
    bool stopped;
    bool ends_when_asked;  /* it terminates instead of stopping */
    uint32_t stop_reasons; /* if it stopped by itself */
    uint32_t exceptions;   /* that it was last resumed with */
};

struct fake_device {
    unsigned agents;
    struct fake_wave waves[FAKE_WAVES];
    char uri[512]; /* of its one code object; empty while none is loaded */
    uint64_t bias;
    bool queue_error;

    /* Strikes once, when half of the waves have been stopped. */
    enum fake_fault fault;
    int fault_signal;

    unsigned misuses, suspensions, stops, resumed_by_detach;
    bool runtime_released, attached;
};
