/* A process's files in /proc. Once its main thread has called pthread_exit(), /proc/PID shows no memory, root
 * or program, and stale rights, so these go through a thread that lives. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* The text of a file of the kernel's, by the format of its path; empty if it cannot be read. Free it. */
char *proc_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The ids (pid_t) of its threads, or with 0 those of all processes. */
GArray *proc_ids(pid_t pid);

/* pidfd_open(), which glibc has only from 2.36 on. */
int proc_pidfd(pid_t pid);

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

/* The inodes of its sockets, as a set of texts; NULL if its files cannot be listed. */
GHashTable *proc_sockets(pid_t pid);

/* All that follows a key such as "\nUid:" in "status" or the like, or "". Names have their line ends escaped.
 */
const char *proc_field(const char *text, const char *key);

/* The numbers (uint32_t) on the line of that key. */
GArray *proc_numbers(const char *text, const char *key);

/* A line of /proc/PID/stat or /proc/PID/task/TID/stat. */
struct task_stat {
    pid_t pid, parent;
    char name[64];
    bool kernel_thread, dead;
    int policy;
    int64_t start_ticks, cpu_ticks;
    uint64_t start_code; /* where the kernel put the program's first code */
};

/* With a `tid` of 0, `cpu_ticks` is that of all threads. */
int task_stat_read(pid_t pid, pid_t tid, struct task_stat *stat);
