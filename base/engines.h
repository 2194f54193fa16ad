/* What container engines call their containers, read from the files that they keep anyway. No engine is
 * asked: its socket is as good as root, and one that hangs would hang the daemon. */
#pragma once

#include "base/base.h"

/* A container, which need not be running. */
struct engine_entry {
    char *id;     /* the kubelet may give only its start */
    char *name;   /* Docker, Podman: NAME; containerd: NAMESPACE/NAME; the kubelet: NAMESPACE/POD/NAME */
    char *pod;    /* NAMESPACE/POD, or NULL */
    char *cgroup; /* as an OCI spec writes it; NULL where the id tells the cgroup */
};

/* struct engine_entry, of the system's engines. `root` goes before every path, and is "" but in tests. */
GPtrArray *engines_of_system(const char *root);

/* The same for one user's rootless Docker and Podman, by that user's XDG folders. */
GPtrArray *engines_of_user(const char *config_home, const char *data_home);
