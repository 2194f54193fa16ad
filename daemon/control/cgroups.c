#include "daemon/control/cgroups.h"

#include "base/spec.h"

#include <dirent.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

const char *cgroups_root(void)
{
    static const char *const mounts[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    struct statfs status;
    for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++)
        if (statfs(mounts[i], &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC)
            return mounts[i];
    return NULL;
}

char *cgroups_join(const char *root, const char *name)
{
    size_t length = strlen(root);
    bool has_root = g_str_has_prefix(name, root) && (name[length] == '/' || !name[length]);
    /* Made canonical by itself, so that no ".." leads out of the root. */
    g_autofree char *below = g_canonicalize_filename(has_root ? name + length : name, "/");
    return g_build_filename(root, below, NULL);
}

int cgroups_find_path(const char *root, const char *name, char **path, struct error *error)
{
    g_autofree char *joined = cgroups_join(root, name);
    if (!g_file_test(joined, G_FILE_TEST_IS_DIR))
        return error_set(error, -ENOENT,
                         "no cgroup '%s' is under %s; /proc/PID/cgroup names that of a process", name, root);
    *path = g_canonicalize_filename(joined, "/");
    return 0;
}

static bool holds_units(const char *name)
{
    return g_str_has_suffix(name, ".slice") || g_str_has_prefix(name, "user@");
}

/* Looks for a folder in `parent`, and queues those that may hold units. */
static char *search(const char *parent, const char *unit, GQueue *pending)
{
    DIR *folder = opendir(parent);
    if (!folder)
        return NULL;
    char *found = NULL;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (entry->d_type != DT_DIR)
            continue;
        /* systemd puts "_" before a name that could be a controller's file. */
        if (g_str_equal(name + (name[0] == '_'), unit))
            found = g_build_filename(parent, name, NULL);
        else if (holds_units(name))
            g_queue_push_tail(pending, g_build_filename(parent, name, NULL));
    }
    closedir(folder);
    return found;
}

int cgroups_find_unit(const char *root, const char *name, char **path, struct error *error)
{
    g_autofree char *unit = spec_unit_name(name);
    /* Breadth first, so that the system's unit wins over a user's of the same name. */
    GQueue pending = G_QUEUE_INIT;
    g_queue_push_tail(&pending, g_strdup(root));
    char *found = NULL;
    while (!found && pending.length) {
        g_autofree char *parent = g_queue_pop_head(&pending);
        found = search(parent, unit, &pending);
    }
    g_queue_clear_full(&pending, g_free);
    if (!found)
        return error_set(error, -ENOENT,
                         "no unit '%s' is running; `systemctl list-units` shows those that are", unit);
    *path = found;
    return 0;
}
