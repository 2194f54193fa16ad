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

bool peer_group_exists(const char *group);

/* Root sees every experiment, and other users their own. */
bool peer_sees(const struct peer *peer, uid_t owner);
