#include "daemon/worker/target/listeners.h"

#include "base/proc.h"

#include <stdio.h>

#define MOST_PROCESSES 16 /* the listener is the first's, or is inherited by all */

/* The tables of /proc/PID/net. Each format picks a listener's address and inode. */
static const struct {
    const char *name, *format;
    bool by_port;
} tables[] = {
    {"net/tcp", "%*s %*[0-9A-F]:%107s %*s 0A %*s %*s %*s %*s %*s %107s", true},
    {"net/tcp6", "%*s %*[0-9A-F]:%107s %*s 0A %*s %*s %*s %*s %*s %107s", true},
    {"net/unix", "%*s %*s %*s 00010000 %*s %*s %107s %107s", false},
};

static char *listener_of(pid_t pid)
{
    g_autoptr(GHashTable) own = proc_sockets(pid);
    for (size_t i = 0; own && g_hash_table_size(own) && i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *text = proc_read(pid, tables[i].name);
        for (char *rest = text, *line, first[108], second[108]; (line = strsep(&rest, "\n"));) {
            if (sscanf(line, tables[i].format, first, second) == 2 &&
                g_hash_table_contains(own, tables[i].by_port ? second : first))
                return tables[i].by_port ? g_strdup_printf("port %lu", strtoul(first, NULL, 16))
                                         : g_strdup(second);
        }
    }
    return NULL;
}

char *listeners_first(const struct targets *targets)
{
    char *found = NULL;
    unsigned tried = 0;
    TARGETS_FOR_EACH(targets, process)
        if (!found && process->role == ROLE_TARGET && tried++ < MOST_PROCESSES)
            found = listener_of(process->pid);
    return found;
}
