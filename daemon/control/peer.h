/* Who is at the other end of a connection, by the kernel's word. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct peer {
    uid_t uid;
    gid_t gid;
};

/* Admits root and the members of `group`, a name or a number. */
int peer_admit(int socket, const char *group, struct peer *peer, struct error *error);

/* `gid` is written only if there is such a group. */
bool peer_find_group(const char *group, gid_t *gid);

/* Root sees every experiment, and other users their own. */
bool peer_sees(const struct peer *peer, uid_t owner);
