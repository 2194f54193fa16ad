#include "daemon/worker/target/cgroups.h"
#include "base/host.h"
#include "base/proc.h"

#include <glob.h>
#include <string.h>

#define THROTTLED_KEY "nr_throttled "
#define MAX_OWN_DEPTH 8

static char **cgroup_lines(pid_t pid)
{
    g_autofree char *text = proc_read(pid, "cgroup");
    return g_strsplit(text ? text : "", "\n", -1);
}

char *cgroups_unit(pid_t pid)
{
    g_auto(GStrv) lines = cgroup_lines(pid);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, "/", -1);
        for (guint i = g_strv_length(parts); i-- > 0;)
            if (g_str_has_suffix(parts[i], ".service") || g_str_has_suffix(parts[i], ".scope"))
                return g_strdup(parts[i]);
    }
    return NULL;
}

static bool lists_process(const char *procs_path, pid_t pid)
{
    g_autofree char *text = proc_text("%s", procs_path);
    for (char *at = text; g_ascii_isdigit(*at); at += *at == '\n')
        if (strtol(at, &at, 10) == pid)
            return true;
    return false;
}

/* In a cgroup namespace, /proc gives paths from our own cgroup, with ".." for each step up, while the mount
 * may be the host's. The kernel does not tell what lies in between, so that is searched for. */
static char *find_folder(const char *mount, const char *path, pid_t pid)
{
    while (g_str_has_prefix(path, "/../") || g_str_equal(path, "/.."))
        path += strlen("/..");
    g_autoptr(GString) above = g_string_new(mount);
    char *found = NULL;
    for (int depth = 0; !found && depth <= MAX_OWN_DEPTH; depth++, g_string_append(above, "/*")) {
        g_autofree char *pattern = g_build_filename(above->str, path, "cgroup.procs", NULL);
        glob_t files = {0};
        glob(pattern, GLOB_NOESCAPE, NULL, &files);
        for (size_t i = 0; !found && i < files.gl_pathc; i++)
            if (lists_process(files.gl_pathv[i], pid))
                found = g_path_get_dirname(files.gl_pathv[i]);
        globfree(&files);
    }
    return found ?: g_strdup(mount);
}

/* A line is "ID:CONTROLLERS:PATH", with no controllers for the unified hierarchy. */
static void add_stat_files(GHashTable *files, const char *line, pid_t pid)
{
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);
    if (g_strv_length(fields) != 3)
        return;
    g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
    if (controllers[0] && !g_strv_contains((const char *const *)controllers, "cpu"))
        return;
    g_autofree char *mount = g_build_filename("/sys/fs/cgroup", fields[1], NULL);
    g_autofree char *folder = host_in_cgroup_namespace() ? find_folder(mount, fields[2], pid)
                                                         : g_build_filename(mount, fields[2], NULL);
    /* Up to the mount itself, which in a container is that container's cgroup. */
    for (; g_str_has_prefix(folder, mount); *strrchr(folder, '/') = '\0') {
        char *file = g_build_filename(folder, "cpu.stat", NULL);
        g_hash_table_insert(files, file,
                            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(files, file)) + 1));
    }
}

GHashTable *cgroups_stat_files(const struct targets *targets)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    TARGETS_FOR_EACH(targets, process) {
        g_auto(GStrv) lines = cgroup_lines(process->pid);
        for (char **line = lines; *line; line++)
            if (g_hash_table_add(seen, g_strdup(*line)))
                add_stat_files(files, *line, process->pid);
    }
    return files;
}

uint64_t cgroups_throttled(GHashTable *stat_files)
{
    uint64_t count = 0;
    HASH_FOR_EACH(stat_files, path, unused) {
        g_autofree char *text = proc_text("%s", (char *)path);
        const char *found = strstr(text, THROTTLED_KEY);
        if (found)
            count += g_ascii_strtoull(found + strlen(THROTTLED_KEY), NULL, 10);
    }
    return count;
}
