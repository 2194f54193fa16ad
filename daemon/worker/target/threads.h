/* What the target's threads allow: where brakes may run, and which threads are left out by name. */
#pragma once

#include "daemon/worker/target/targets.h"
#include "daemon/worker/target/writer.h"

#include <sched.h>

/* Finds the CPUs that need a brake, and applies --exclude-thread to the threads that exist. Refuses a
 * target with a real-time thread, or with one that is confined to isolated CPUs, and warns of one that may
 * run on some. */
int threads_inspect(struct targets *targets, struct writer *writer, cpu_set_t *cpus, struct error *error);

/* The CPUs that any of its threads may run on; none if it is gone. Warns if some are isolated. */
cpu_set_t threads_cpus(struct targets *targets, struct writer *writer);

/* Tells BPF to leave out threads with this name, if --exclude-thread matches it. Returns whether it does. */
bool threads_exclude(struct targets *targets, const char *name);
