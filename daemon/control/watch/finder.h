/* Finds what a watch's names and globs stand for on the host just now. */
#pragma once

#include "daemon/control/watch/file.h"

struct found {
    enum watch_kind kind;
    char *name;     /* of the unit or the processes; of a cgroup, its path below the root */
    char *cgroup;   /* its folder; NULL for processes */
    int64_t cpu_ns; /* that it has used so far */
};

/* Name -> struct found, of those that have a process. `root` is where cgroup2 is mounted, or NULL. */
GHashTable *finder_look(const char *root, const struct watch_file *file);

/* Its name, with * for what differs between the replicas of one service: shop@*.service, prod/shop-*. */
char *found_workload(const struct found *found);
