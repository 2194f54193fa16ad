#include "daemon/control/peer.h"

#include <grp.h>
#include <sys/socket.h>

bool peer_find_group(const char *group, gid_t *gid)
{
    guint64 number;
    if (g_ascii_string_to_unsigned(group, 10, 0, G_MAXUINT32 - 1, &number, NULL)) {
        *gid = number;
        return true;
    }
    const struct group *entry = getgrnam(group);
    if (entry)
        *gid = entry->gr_gid;
    return entry;
}

static bool has_supplementary_group(int socket, gid_t gid)
{
    socklen_t size = 0;
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    g_autofree gid_t *groups = g_malloc(size);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof(gid_t); i++)
        if (groups[i] == gid)
            return true;
    return false;
}

int peer_admit(int socket, const char *group, struct peer *peer, struct error *error)
{
    struct ucred credentials;
    socklen_t size = sizeof(credentials);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return error_set(error, -EPERM, "cannot tell who you are: %s", g_strerror(errno));
    gid_t gid;
    if (credentials.uid != 0 &&
        !(peer_find_group(group, &gid) && (credentials.gid == gid || has_supplementary_group(socket, gid))))
        return error_set(error, -EPERM, "permission denied; use sudo, or join the group %s and log in again",
                         group);
    *peer = (struct peer){credentials.uid, credentials.gid};
    return 0;
}

bool peer_sees(const struct peer *peer, uid_t owner)
{
    return peer->uid == 0 || peer->uid == owner;
}
