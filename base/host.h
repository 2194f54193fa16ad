/* What the daemon needs of the host before it can do anything, and what `doctor` checks without it. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Each returns 0, or a negative errno with the cause and the remedy. */
int host_check_root(struct error *error);
int host_check_pid_namespace(struct error *error);
int host_check_btf(struct error *error);

bool host_has_capability(int capability);

/* When memory runs out, the kernel then kills this process and its children before others. */
void host_volunteer_for_oom(void);

/* Whether this process is in a namespace other than the host's. */
bool host_in_pid_namespace(void);
bool host_in_cgroup_namespace(void);

/* Only the host's PID 1 is never profiled: that of a container is usually its service. */
bool host_is_init(pid_t pid);
