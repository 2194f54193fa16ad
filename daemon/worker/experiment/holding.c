#include "daemon/worker/experiment/holding.h"

#include "base/proc.h"

#include <stdio.h>

#define UNIX_LISTENS 0x10000 /* the kernel's __SO_ACCEPTCON */

bool holding_is_limited(const struct session *session)
{
    return session->job->options.method == METHOD_AUTO && !session_launched(session);
}

/* A Unix socket that nobody can connect to, and that was not accepted, does not count. Whether such a one
 * leads out of the target is shown by who wakes whom. */
static bool has_connections(pid_t pid)
{
    g_autoptr(GHashTable) sockets = proc_sockets(pid);
    if (!sockets)
        return proc_thread_lives(pid, proc_thread(pid));
    g_autofree char *table = g_hash_table_size(sockets) ? proc_read(pid, "net/unix") : NULL;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        char flags[16], inode[24], name;
        if (sscanf(line, "%*s %*s %*s %15s %*s %*s %23s %c", flags, inode, &name) == 2 &&
            !(strtoul(flags, NULL, 16) & UNIX_LISTENS))
            g_hash_table_remove(sockets, inode);
    }
    return g_hash_table_size(sockets) > 0;
}

const char *holding_objection(const struct session *session)
{
    if (!holding_is_limited(session))
        return NULL;
    TARGETS_FOR_EACH(&session->targets, process)
        if (has_connections(process->pid))
            return "the target has network connections, or listens for some";
    uint32_t peer;
    if (tracer_next_key(session->tracer, MAP_PEERS, NULL, &peer) == 0)
        return "the target wakes a process outside it, or waits for one";
    return NULL;
}
