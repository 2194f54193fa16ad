/* From the name or id of a container or a pod to its cgroup. Every engine puts the id into the cgroup's
 * name, so ids need nothing but the tree of cgroups. Names come from base/engines.h. */
#pragma once

#include "base/engines.h"

enum container_kind {
    CONTAINER_SINGLE,
    CONTAINER_POD,
};

/* One that has a process. */
struct container {
    enum container_kind kind;
    char *id;
    char *name; /* NULL if no engine's files tell; one with several names is listed for each */
    char *cgroup;
};

/* struct container, of those under the cgroups' `root`. `entries` are struct engine_entry. */
GPtrArray *containers_running(const char *root, const GPtrArray *entries);

struct container_query {
    enum container_kind kind;
    const char *text; /* as typed */
    char **ids;       /* of more that have this name, such as the client's rootless ones; or NULL */
    bool discreet;    /* the client may not learn names, which only root can read */
};

/* As with Docker, a name wins over the start of an id. Fails with -ENOTUNIQ if several fit. Free the path. */
int containers_find(const char *root, const GPtrArray *entries, const struct container_query *query,
                    char **path, struct error *error);
