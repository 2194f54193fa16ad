/* Where each version of CPython keeps what is read. Its releases of one minor version agree in that. */
#pragma once

#include "causald/languages/python.h"

struct python_version {
    unsigned minor;
    struct python_layout layout;
    __u16 state_thread;

    /* To find asyncio's tasks: through its module, or from 3.14 on in a list of each thread's */
    __u16 interpreter_modules, state_tasks;
    __u16 coroutine_frame, coroutine_state,
        frame_locals; /* 3.10 has a pointer to the frame, and the state in that */
    __u8 suspended;
};

/* NULL if it is not known. */
const struct python_version *python_version(unsigned minor);
