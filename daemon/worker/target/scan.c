#include "daemon/worker/target/scan.h"
#include "base/host.h"

#include "causald/records.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#define ROLE_OUTSIDE (-1)
#define MAX_ANCESTORS 4096

static void name_role(GHashTable *named, pid_t pid, int role)
{
    g_hash_table_insert(named, GINT_TO_POINTER(pid), GINT_TO_POINTER(role));
}

static void name_cgroup(GHashTable *named, const char *folder)
{
    g_autofree char *text = proc_text("%s/cgroup.procs", folder);
    /* A process outside our pid namespace is listed as 0. */
    for (char *at = text; g_ascii_isdigit(*at); at += *at == '\n')
        name_role(named, (pid_t)strtol(at, &at, 10), ROLE_TARGET);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *child = g_build_filename(folder, name, NULL);
        name_cgroup(named, child);
    }
}

static void name_roots(GHashTable *named, const struct job *job)
{
    static const enum role roles[] = {
        [ROOT_TARGET] = ROLE_TARGET, [ROOT_WITH] = ROLE_WITH, [ROOT_LAUNCHER] = ROLE_LAUNCHER};
    array_foreach(const struct job_root, root, job->roots) {
        /* Once it has exited, its number may be another's. */
        if (poll(&(struct pollfd){.fd = root->pidfd, .events = POLLIN}, 1, 0) == 0)
            name_role(named, root->pid, (int)roles[root->role]);
    }
}

/* The kernel cuts a name short. */
static bool has_name(char *const *comms, const char *name)
{
    for (; *comms; comms++)
        if (strncmp(*comms, name, COMM_SIZE - 1) == 0)
            return true;
    return false;
}

/* That of the nearest named ancestor. */
static int role_of(pid_t pid, GHashTable *named, GHashTable *parents)
{
    for (int generation = 0; pid > 0 && !host_is_init(pid) && generation < MAX_ANCESTORS; generation++) {
        gpointer found;
        if (g_hash_table_lookup_extended(named, GINT_TO_POINTER(pid), NULL, &found)) {
            int role = GPOINTER_TO_INT(found);
            return role == ROLE_LAUNCHER && generation > 0 ? ROLE_TARGET : role;
        }
        pid = GPOINTER_TO_INT(g_hash_table_lookup(parents, GINT_TO_POINTER(pid)));
    }
    return ROLE_OUTSIDE;
}

GArray *scan_members(const struct job *job)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = proc_ids(0);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        struct task_stat stat;
        if (task_stat_read(pid, pid, &stat) < 0 || stat.kernel_thread || stat.dead)
            continue;
        g_hash_table_insert(parents, GINT_TO_POINTER(pid), GINT_TO_POINTER(stat.parent));
        if (has_name(job->comms, stat.name))
            name_role(named, pid, ROLE_TARGET);
    }
    for (char **cgroup = job->cgroups; *cgroup; cgroup++)
        name_cgroup(named, *cgroup);
    name_roots(named, job);
    name_role(named, getppid(), ROLE_OUTSIDE);
    name_role(named, getpid(), ROLE_OUTSIDE);

    GArray *members = g_array_new(false, false, sizeof(struct member));
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        int role = g_hash_table_contains(parents, GINT_TO_POINTER(pid)) ? role_of(pid, named, parents)
                                                                        : ROLE_OUTSIDE;
        if (role != ROLE_OUTSIDE)
            g_array_append_val(members, ((struct member){.pid = pid, .role = role}));
    }
    return members;
}
