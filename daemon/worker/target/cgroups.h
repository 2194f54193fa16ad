/* What a process's cgroups say: its unit, and whether a CPU quota held it back. */
#pragma once

#include "daemon/worker/target/targets.h"

/* The innermost service or scope, or NULL. Free it. */
char *cgroups_unit(pid_t pid);

/* The cpu.stat files of the target's cgroups and their ancestors, each with a count, which is highest
 * for those that hold all of the target. */
GHashTable *cgroups_stat_files(const struct targets *targets);

/* A count that grows whenever one of them is throttled. */
uint64_t cgroups_throttled(GHashTable *stat_files);
