/* Where each version of CPython keeps what is read. Its releases of one minor version agree in that. */
#pragma once

#include "causald/languages/python.h"

struct python_version {
    unsigned minor;
    struct python_layout layout;
    __u16 state_thread;
};

/* NULL if it is not known. */
const struct python_version *python_version(unsigned minor);
