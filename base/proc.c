#include "base/proc.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The thread that is read through may end meanwhile. */
#define READ_TRIES 8

char *proc_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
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
