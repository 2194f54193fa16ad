/* A process's files in /proc. Once its main thread has called pthread_exit(), /proc/PID shows no memory, root
 * or program, and stale rights, so these go through a thread that lives. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* The text of a file of the kernel's, by the format of its path; empty if it cannot be read. Free it. */
char *proc_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The ids (pid_t) of its threads, or with 0 those of all processes. */
GArray *proc_ids(pid_t pid);

/* A line of "maps". */
struct region {
    uint64_t start, end, offset, inode;
    char access[5];
    const char *path;
};

/* struct region, whose paths point into `maps`. */
GArray *proc_regions(char *maps);

bool proc_thread_lives(pid_t pid, pid_t tid);

/* The oldest thread that still has the process's memory, as process_vm_readv() needs; `pid` if none has. */
pid_t proc_thread(pid_t pid);

/* The path of "mem", "root" or the like. Free it. */
char *proc_path(pid_t pid, const char *name);

/* The text of "maps", "status" or the like; NULL if it is empty, or the process has gone. Free it. */
char *proc_read(pid_t pid, const char *name);
