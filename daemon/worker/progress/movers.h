/* Huge-page loaders and hot patchers copy a program's code. A uprobe's trap would be copied too, and would
 * kill the process, since the kernel knows of no probe in the copy. Breakpoints are safe from that. This
 * judges a process, by what its binaries import, for the cases in which they will not do. */
#pragma once

#include "daemon/worker/target/targets.h"

enum copying movers_judge(const struct targets *targets, const struct process *process);
