/* What the kernel's files say about this host's CPUs and threads. */
#pragma once

#include "base/base.h"

#include <sched.h>

/* The online CPUs, but for those set aside by isolcpus, nohz_full or an isolated cpuset. Their owners want
 * no interruption, so those get no sampling clock, no brake and no thread of ours. */
cpu_set_t host_ordinary_cpus(void);

/* Those of them that this process may use. */
cpu_set_t host_own_cpus(void);

/* Of all processes. */
unsigned host_thread_count(void);
