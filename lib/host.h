/* What the daemon needs of the host before it can do anything, and what `doctor` checks without it. */
#pragma once

#include "lib/base.h"

/* Each returns 0, or a negative errno with the cause and the remedy. */
int host_check_root(struct error *error);
int host_check_pid_namespace(struct error *error);
int host_check_btf(struct error *error);
