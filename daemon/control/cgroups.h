/* From what a user types to the folder of a cgroup. Free each path. */
#pragma once

#include "base/base.h"

/* Where cgroup2 is mounted, also on a hybrid host; NULL if nowhere. */
const char *cgroups_root(void);

/* `name` is a path below the root, with or without the root in front. */
int cgroups_find_path(const char *root, const char *name, char **path, struct error *error);

/* The same for a name that need not exist. */
char *cgroups_join(const char *root, const char *name);

/* systemd names a unit's cgroup after it. A name with no type is a service. */
int cgroups_find_unit(const char *root, const char *name, char **path, struct error *error);
