#include "base/proc.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000

/* The thread that is read through may end meanwhile. */
#define READ_TRIES 8

char *proc_text(const char *format, ...)
{
    g_autofree char *path = format_arguments(format);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

GArray *proc_ids(pid_t pid)
{
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *folder = pid ? g_strdup_printf("/proc/%d/task", pid) : g_strdup("/proc");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_ascii_isdigit(*name))
            g_array_append_vals(ids, &(pid_t){(pid_t)strtol(name, NULL, 10)}, 1);
    return ids;
}

int proc_pidfd(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

GArray *proc_regions(char *maps)
{
    GArray *regions = g_array_new(false, false, sizeof(struct region));
    for (char *line; (line = strsep(&maps, "\n"));) {
        struct region region;
        int path_at = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &region.start,
                   &region.end, region.access, &region.offset, &region.inode, &path_at) != 5)
            continue;
        region.path = line + path_at;
        g_array_append_val(regions, region);
    }
    return regions;
}

/* Anyone may read statm, which starts with the size of the thread's memory. */
bool proc_thread_lives(pid_t pid, pid_t tid)
{
    g_autofree char *sizes = proc_text("/proc/%d/task/%d/statm", pid, tid);
    return sizes[0] > '0';
}

pid_t proc_thread(pid_t pid)
{
    if (proc_thread_lives(pid, pid))
        return pid;
    g_autoptr(GArray) tids = proc_ids(pid);
    for (guint i = 0; pid && i < tids->len; i++)
        if (proc_thread_lives(pid, g_array_index(tids, pid_t, i)))
            return g_array_index(tids, pid_t, i);
    return pid;
}

char *proc_path(pid_t pid, const char *name)
{
    return g_strdup_printf("/proc/%d/task/%d/%s", pid, proc_thread(pid), name);
}

char *proc_read(pid_t pid, const char *name)
{
    pid_t tid = proc_thread(pid);
    for (int tries = 1;; tries++) {
        g_autofree char *text = proc_text("/proc/%d/task/%d/%s", pid, tid, name);
        pid_t used = tid;
        tid = proc_thread(pid);
        if (tid == used || tries == READ_TRIES)
            return *text ? g_steal_pointer(&text) : NULL;
    }
}

const char *proc_field(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    return line ? line + strlen(key) : "";
}

GArray *proc_numbers(const char *text, const char *key)
{
    GArray *numbers = g_array_new(false, false, sizeof(uint32_t));
    for (const char *at = proc_field(text, key); g_ascii_isdigit(*(at += strspn(at, " \t")));)
        g_array_append_vals(numbers, &(uint32_t){strtoul(at, (char **)&at, 10)}, 1);
    return numbers;
}

/* Counted from the field after the name. */
enum {
    FIELD_PARENT = 1,
    FIELD_FLAGS = 6,
    FIELD_USER_TIME = 11,
    FIELD_SYSTEM_TIME = 12,
    FIELD_START_TIME = 19,
    FIELD_START_CODE = 23,
    FIELD_POLICY = 38
};

static int read_stat(pid_t pid, pid_t tid, struct task_stat *stat)
{
    g_autofree char *text =
        tid ? proc_text("/proc/%d/task/%d/stat", pid, tid) : proc_text("/proc/%d/stat", pid);
    char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || !close[1])
        return -ESRCH;
    g_auto(GStrv) fields = g_strsplit(close + 2, " ", FIELD_POLICY + 2);
    if (g_strv_length(fields) <= FIELD_POLICY)
        return -ESRCH;
    *close = '\0';
    *stat = (struct task_stat){
        .pid = tid ?: pid,
        .parent = (pid_t)strtol(fields[FIELD_PARENT], NULL, 10),
        .kernel_thread = strtoul(fields[FIELD_FLAGS], NULL, 10) & PF_KTHREAD,
        .dead = strtoul(fields[FIELD_FLAGS], NULL, 10) & PF_EXITING,
        .start_ticks = strtoll(fields[FIELD_START_TIME], NULL, 10),
        .cpu_ticks =
            strtoll(fields[FIELD_USER_TIME], NULL, 10) + strtoll(fields[FIELD_SYSTEM_TIME], NULL, 10),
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
    if (result < 0 || stat->pid != pid || !stat->dead)
        return result;
    g_autoptr(GArray) tids = proc_ids(pid);
    struct task_stat thread;
    for (guint i = 0; i < tids->len; i++)
        stat->dead &= read_stat(pid, g_array_index(tids, pid_t, i), &thread) < 0 || thread.dead;
    return 0;
}

GHashTable *proc_sockets(pid_t pid)
{
    g_autofree char *folder = proc_path(pid, "fd");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    GHashTable *inodes = entries ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *link = g_file_read_link(path, NULL);
        char inode[24];
        if (link && sscanf(link, "socket:[%23[0-9]", inode) == 1)
            g_hash_table_add(inodes, g_strdup(inode));
    }
    return inodes;
}
