#include "daemon/control/watch/finder.h"

#include "base/proc.h"
#include "base/spec.h"
#include "base/text.h"
#include "daemon/control/cgroups.h"
#include "daemon/control/containers.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#define COMM_BYTES 15 /* the kernel keeps no more of a name */
#define USAGE_KEY "usage_usec "

/* Kubernetes ends a pod's name in five letters without vowels, after its Deployment's hash or its CronJob's
 * time. StatefulSets and Compose number theirs. A container of a pod has its own name behind that. */
#define REPLICA "(?<=-)((([4-9bcdf]{6,10}|[0-9]{8,})-)?[bcdfghj-np-tvwxz24-9]{5}|[0-9]+)"
#define POD_REPLICA REPLICA "$"
#define CONTAINER_REPLICA "^([^/]*/)?+[^/]*?\\K" REPLICA "(?=/|$)"
#define UNIT_INSTANCE "(?<=@)[^/]+(?=\\.service$)"

static void found_free(void *data)
{
    struct found *found = data;
    g_free(found->name);
    g_free(found->cgroup);
    g_free(found);
}

/* Names go into JSON, and so must be UTF-8. The first of a name wins. */
static struct found *add(GHashTable *table, enum watch_kind kind, const char *name, const char *cgroup)
{
    struct found *found = g_hash_table_lookup(table, name);
    if (found || !g_utf8_validate(name, -1, NULL))
        return found;
    found = g_new(struct found, 1);
    *found = (struct found){kind, g_strdup(name), g_strdup(cgroup), 0};
    g_hash_table_insert(table, found->name, found);
    return found;
}

static void add_cgroup(GHashTable *table, enum watch_kind kind, const char *name, const char *folder)
{
    g_autofree char *events = proc_text("%s/cgroup.events", folder);
    if (!strstr(events, "populated 1") || g_hash_table_contains(table, name))
        return;
    g_autofree char *stat = proc_text("%s/cpu.stat", folder);
    const char *usage = strstr(stat, USAGE_KEY);
    struct found *found = add(table, kind, name, folder);
    if (found && usage)
        found->cpu_ns = g_ascii_strtoll(usage + strlen(USAGE_KEY), NULL, 10) * NS_PER_US;
}

/* `others` are left out of globs. */
static bool matches(char *const *patterns, const char *name, const char *others)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, FNM_NOESCAPE) == 0 &&
            !(watch_is_glob(*patterns) && g_regex_match_simple(others, name, G_REGEX_RAW, 0)))
            return true;
    return false;
}

/* Only the system's units. A user can make any number of their own, under any name. */
static void find_units(const char *root, char **patterns, GHashTable *table)
{
    for (char **pattern = patterns; *pattern; pattern++) {
        g_autofree char *given = *pattern;
        *pattern = spec_unit_name(given);
    }
    GQueue pending = G_QUEUE_INIT;
    for (g_queue_push_tail(&pending, g_strdup(root)); pending.length;) {
        g_autofree char *parent = g_queue_pop_head(&pending);
        DIR *folder = opendir(parent);
        for (const struct dirent *entry; folder && (entry = readdir(folder));) {
            if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
                continue;
            const char *name = entry->d_name + (entry->d_name[0] == '_');
            g_autofree char *path = g_build_filename(parent, entry->d_name, NULL);
            if (matches(patterns, name, "^(causald\\.service$|init\\.scope$|user@)"))
                add_cgroup(table, WATCH_UNIT, name, path);
            if (g_str_has_suffix(name, ".slice"))
                g_queue_push_tail(&pending, g_steal_pointer(&path));
        }
        if (folder)
            closedir(folder);
    }
}

static void find_cgroups(const char *root, char **patterns, GHashTable *table)
{
    for (; *patterns; patterns++) {
        g_autofree char *pattern = cgroups_join(root, *patterns);
        glob_t folders = {0};
        glob(pattern, GLOB_NOESCAPE | GLOB_ONLYDIR, NULL, &folders);
        for (size_t i = 0; i < folders.gl_pathc; i++) {
            g_autofree char *folder = g_canonicalize_filename(folders.gl_pathv[i], "/");
            if (g_str_has_prefix(folder, root) && folder[strlen(root)] == '/')
                add_cgroup(table, WATCH_CGROUP, folder + strlen(root), folder);
        }
        globfree(&folders);
    }
}

/* As on the command line, the first parts of NAMESPACE/POD/NAME may be left out. */
static bool matches_tail(const json_t *patterns, const char *name)
{
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (name && text_glob_ends(json_string_value(json_array_get(patterns, i)), name))
            return true;
    return false;
}

static void find_containers(const char *root, const struct watch_file *file, GHashTable *table)
{
    g_autoptr(GPtrArray) entries = engines_of_system("");
    g_autoptr(GPtrArray) running = containers_running(root, entries);
    ptr_array_foreach(const struct container, container, running) {
        enum watch_kind kind = container->kind == CONTAINER_POD ? WATCH_POD : WATCH_CONTAINER;
        if (matches_tail(file->patterns[kind], container->name) &&
            !g_str_has_prefix(container->name, "causald/"))
            add_cgroup(table, kind, container->name, container->cgroup);
    }
}

static void find_comms(char **patterns, GHashTable *table)
{
    for (char **pattern = patterns; *pattern; pattern++)
        if (!watch_is_glob(*pattern) && strlen(*pattern) > COMM_BYTES)
            (*pattern)[COMM_BYTES] = '\0';
    g_autoptr(GArray) pids = proc_ids(0);
    array_foreach(const pid_t, pid, pids) {
        struct task_stat stat;
        if (*pid == 1 || task_stat_read(*pid, 0, &stat) < 0 || stat.kernel_thread || stat.dead ||
            !stat.name[0] || !matches(patterns, stat.name, "^causal(d|ctl)"))
            continue;
        struct found *found = add(table, WATCH_COMM, stat.name, NULL);
        if (found && found->kind == WATCH_COMM)
            found->cpu_ns += stat.cpu_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
    }
}

GHashTable *finder_look(const char *root, const struct watch_file *file)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, found_free);
    g_auto(GStrv) units = json_to_strv(file->patterns[WATCH_UNIT]);
    g_auto(GStrv) cgroups = json_to_strv(file->patterns[WATCH_CGROUP]);
    g_auto(GStrv) comms = json_to_strv(file->patterns[WATCH_COMM]);
    if (root && units[0])
        find_units(root, units, table);
    if (root)
        find_cgroups(root, cgroups, table);
    if (root && json_array_size(file->patterns[WATCH_CONTAINER]) + json_array_size(file->patterns[WATCH_POD]))
        find_containers(root, file, table);
    if (comms[0])
        find_comms(comms, table);
    return table;
}

char *found_workload(const struct found *found)
{
    static const char *const patterns[WATCH_KINDS] = {[WATCH_UNIT] = UNIT_INSTANCE,
                                                      [WATCH_CGROUP] = UNIT_INSTANCE,
                                                      [WATCH_CONTAINER] = CONTAINER_REPLICA,
                                                      [WATCH_POD] = POD_REPLICA};
    if (!patterns[found->kind])
        return g_strdup(found->name);
    g_autoptr(GRegex) replica = g_regex_new(patterns[found->kind], 0, 0, NULL);
    return g_regex_replace_literal(replica, found->name, -1, 0, "*", 0, NULL);
}
