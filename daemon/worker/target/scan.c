#include "daemon/worker/target/scan.h"
#include "base/host.h"
#include "base/proc.h"

#include "causald/records.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
#define ROLE_OUTSIDE (-1)
#define MAX_ANCESTORS 4096

/* Counted from the field after the name. */
enum {
    FIELD_PARENT = 1,
    FIELD_FLAGS = 6,
    FIELD_START_TIME = 19,
    FIELD_START_CODE = 23,
    FIELD_POLICY = 38
};

static int read_stat(pid_t pid, pid_t tid, struct task_stat *stat)
{
    g_autofree char *text = proc_text("/proc/%d/task/%d/stat", pid, tid);
    char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || !close[1])
        return -ESRCH;
    g_auto(GStrv) fields = g_strsplit(close + 2, " ", FIELD_POLICY + 2);
    if (g_strv_length(fields) <= FIELD_POLICY)
        return -ESRCH;
    *close = '\0';
    *stat = (struct task_stat){
        .pid = tid,
        .parent = (pid_t)strtol(fields[FIELD_PARENT], NULL, 10),
        .kernel_thread = strtoul(fields[FIELD_FLAGS], NULL, 10) & PF_KTHREAD,
        .dead = strtoul(fields[FIELD_FLAGS], NULL, 10) & PF_EXITING,
        .start_ticks = strtoll(fields[FIELD_START_TIME], NULL, 10),
        .start_code = strtoull(fields[FIELD_START_CODE], NULL, 10),
        .policy = (int)strtol(fields[FIELD_POLICY], NULL, 10),
    };
    g_strlcpy(stat->name, open + 1, sizeof(stat->name));
    return 0;
}

/* A process is dead once all its threads are exiting: its exit is reported then, and it may take long yet to
 * free its memory. Were it admitted again meanwhile, no second report would end it. */
int task_stat_read(pid_t pid, pid_t tid, struct task_stat *stat)
{
    int result = read_stat(pid, tid, stat);
    if (result < 0 || tid != pid || !stat->dead)
        return result;
    g_autoptr(GArray) tids = proc_ids(pid);
    struct task_stat thread;
    for (guint i = 0; i < tids->len; i++)
        stat->dead &= read_stat(pid, g_array_index(tids, pid_t, i), &thread) < 0 || thread.dead;
    return 0;
}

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
