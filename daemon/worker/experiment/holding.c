#include "daemon/worker/experiment/holding.h"

#include "base/proc.h"

#include <stdio.h>

#define UNIX_LISTENS 0x10000 /* the kernel's __SO_ACCEPTCON */

bool holding_is_limited(const struct session *session)
{
    return session->job->options.method == METHOD_AUTO && !session_launched(session);
}

/* The links, "socket:[INODE]", of the Unix sockets in its network namespace that nobody can connect to, and
 * that were not accepted. Whether such a one leads out of the target is shown by who wakes whom. */
static GHashTable *nameless_sockets(pid_t pid)
{
    GHashTable *links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *table = proc_read(pid, "net/unix");
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        char flags[16], inode[24], name;
        if (sscanf(line, "%*s %*s %*s %15s %*s %*s %23s %c", flags, inode, &name) == 2 &&
            !(strtoul(flags, NULL, 16) & UNIX_LISTENS))
            g_hash_table_add(links, g_strdup_printf("socket:[%s]", inode));
    }
    return links;
}

static bool has_connections(pid_t pid)
{
    g_autofree char *folder = proc_path(pid, "fd");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autoptr(GHashTable) nameless = NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *link = g_file_read_link(path, NULL);
        if (!link || !g_str_has_prefix(link, "socket:"))
            continue;
        nameless = nameless ?: nameless_sockets(pid);
        if (!g_hash_table_contains(nameless, link))
            return true;
    }
    return !entries && proc_thread_lives(pid, proc_thread(pid));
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
