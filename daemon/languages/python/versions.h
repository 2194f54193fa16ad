/* Where each version of CPython keeps what is read. Its releases of one minor version agree in that. */
#pragma once

#include "causald/languages/python.h"

struct python_version {
    unsigned minor;
    struct python_layout layout;
    __u16 runtime_interpreter;          /* the main one; 0: the runtime begins with a table that says */
    __u16 runtime_gil, interpreter_gil; /* one is 0 */
    __u16 interpreter_collecting, interpreter_threads;
    __u16 state_thread;
};

/* NULL if it is not known. */
const struct python_version *python_version(unsigned minor);
