/* Who may profile which process. The daemon asks for each root, the worker for all that follow. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Root may profile anything, another user what it could ptrace. 0, -EPERM with the reason, or -ESRCH. */
int access_check(uid_t uid, gid_t gid, pid_t pid, struct error *error);

/* The pid behind a pidfd; -ESRCH once it is reaped, and -EBADF for any other descriptor. */
pid_t access_pidfd_pid(int pidfd);

/* Refuses, with -EPERM, what is never held: PID 1, kernel threads and this process with its children. */
int access_check_holdable(pid_t pid, struct error *error);
