#include "daemon/control/containers.h"

#include "base/proc.h"
#include "base/text.h"
#include "daemon/control/cgroups.h"

#include <dirent.h>
#include <sys/stat.h>

#define MAX_CGROUPS 50000 /* users can make any number below their own, where the search comes last */
#define MIN_ID_DIGITS 4   /* so that a mistyped name is not taken for an id */
#define SHORT_ID_DIGITS 12
#define MAX_LISTED 5

static const struct {
    const char *word, *listing;
    const char *pattern; /* of its cgroup's name, with the id as the first group */
} kinds[] = {
    /* conmon, which holds a container's terminal, has a cgroup of its own with the same id. */
    [CONTAINER_SINGLE] = {"container", "`docker ps`, `podman ps` or `crictl ps`",
                          "^(?!.*conmon)(?:.*[-:])?([0-9a-f]{64})(?:\\.scope)?$"},
    [CONTAINER_POD] = {"pod", "`kubectl get pod -o yaml` (uid) or `podman pod ps`",
                       "pod_?([0-9a-f][0-9a-f_-]{31,63})(?:\\.slice)?$"},
};

static void container_free(void *pointer)
{
    struct container *container = pointer;
    g_free(container->id);
    g_free(container->name);
    g_free(container->cgroup);
    g_free(container);
}

static void add(GPtrArray *list, enum container_kind kind, const char *id, const char *name,
                const char *cgroup)
{
    struct container *container = g_new(struct container, 1);
    *container = (struct container){kind, g_strdup(id), g_strdup(name), g_strdup(cgroup)};
    g_ptr_array_add(list, container);
}

static bool is_populated(const char *cgroup)
{
    g_autofree char *events = proc_text("%s/cgroup.events", cgroup);
    return strstr(events, "populated 1");
}

/* A user can give a cgroup of their own any name, also another container's id. */
static bool is_the_systems(const char *root, const char *cgroup)
{
    g_autofree char *parent = g_path_get_dirname(cgroup);
    struct stat top, own;
    return stat(root, &top) == 0 && stat(parent, &own) == 0 && own.st_uid == top.st_uid;
}

/* systemd's slices have "_" for the dashes of a pod's uid. */
static void add_by_pattern(GPtrArray *list, enum container_kind kind, const GRegex *pattern,
                           const char *cgroup)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, strrchr(cgroup, '/') + 1, 0, &match) || !is_populated(cgroup))
        return;
    g_autofree char *id = g_strdelimit(g_match_info_fetch(match, 1), "_", '-');
    add(list, kind, id, NULL, cgroup);
}

static void add_by_cgroups(GPtrArray *list, const char *root)
{
    g_autoptr(GRegex) single = g_regex_new(kinds[CONTAINER_SINGLE].pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) pod = g_regex_new(kinds[CONTAINER_POD].pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) cgroups = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cgroups, g_strdup(root));
    ptr_array_foreach(const char, cgroup, cgroups) {
        add_by_pattern(list, CONTAINER_SINGLE, single, cgroup);
        add_by_pattern(list, CONTAINER_POD, pod, cgroup);
        DIR *folder = opendir(cgroup);
        for (const struct dirent *entry; folder && cgroups->len < MAX_CGROUPS && (entry = readdir(folder));)
            if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
                g_ptr_array_add(cgroups, g_build_filename(cgroup, entry->d_name, NULL));
        if (folder)
            closedir(folder);
    }
}

/* A spec gives a path, or SLICE:PREFIX:NAME for systemd's scope PREFIX-NAME. */
static void add_by_spec(GPtrArray *list, const char *root, const struct engine_entry *entry)
{
    g_auto(GStrv) parts = g_strsplit(entry->cgroup, ":", -1);
    g_autofree char *scope =
        g_strv_length(parts) == 3 ? g_strdup_printf("%s-%s.scope", parts[1], parts[2]) : NULL;
    g_autofree char *cgroup = NULL;
    struct error ignored;
    int r = scope ? cgroups_find_unit(root, scope, &cgroup, &ignored)
                  : cgroups_find_path(root, entry->cgroup, &cgroup, &ignored);
    if (r == 0 && !g_str_equal(cgroup, root) && is_populated(cgroup))
        add(list, CONTAINER_SINGLE, entry->id, entry->name, cgroup);
}

static void give_name(GPtrArray *list, struct container *container, const char *name)
{
    if (!container->name)
        container->name = g_strdup(name);
    else if (!g_str_equal(container->name, name))
        add(list, container->kind, container->id, name, container->cgroup);
}

/* Of the first `count`. A pod is named through a container in it. */
static void name_by_id(GPtrArray *list, guint count, const char *root, const struct engine_entry *entry)
{
    for (guint i = 0; i < count; i++) {
        struct container *container = list->pdata[i];
        if (container->kind != CONTAINER_SINGLE || !g_str_has_prefix(container->id, entry->id) ||
            !is_the_systems(root, container->cgroup))
            continue;
        give_name(list, container, entry->name);
        g_autofree char *parent = g_path_get_dirname(container->cgroup);
        for (guint j = 0; entry->pod && j < count; j++) {
            struct container *pod = list->pdata[j];
            if (pod->kind == CONTAINER_POD && g_str_equal(pod->cgroup, parent))
                give_name(list, pod, entry->pod);
        }
    }
}

GPtrArray *containers_running(const char *root, const GPtrArray *entries)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(container_free);
    add_by_cgroups(list, root);
    for (guint i = 0, count = list->len; i < entries->len; i++) {
        const struct engine_entry *entry = entries->pdata[i];
        if (entry->cgroup)
            add_by_spec(list, root, entry);
        else
            name_by_id(list, count, root, entry);
    }
    return list;
}

static bool is_known_name(const GPtrArray *entries, const struct container_query *query)
{
    ptr_array_foreach(const struct engine_entry, entry, entries) {
        const char *name = query->kind == CONTAINER_POD ? entry->pod : entry->name;
        if (text_ends_in(name, query->text, '/'))
            return true;
    }
    return query->ids && query->ids[0];
}

static bool fits_name(const struct container *container, const struct container_query *query)
{
    return text_ends_in(container->name, query->text, '/') ||
           (query->ids && g_strv_contains((const char *const *)query->ids, container->id));
}

/* Kubernetes writes an id as RUNTIME://ID. */
static bool fits_id(const struct container *container, const struct container_query *query)
{
    const char *scheme = strstr(query->text, "://"), *id = scheme ? scheme + strlen("://") : query->text;
    return strlen(id) >= MIN_ID_DIGITS && g_str_has_prefix(container->id, id);
}

static gboolean share_cgroup(const void *a, const void *b)
{
    return g_str_equal(((const struct container *)a)->cgroup, ((const struct container *)b)->cgroup);
}

static void drop_impostors(const char *root, GPtrArray *found)
{
    g_autoptr(GHashTable) genuine = g_hash_table_new(g_str_hash, g_str_equal);
    ptr_array_foreach(const struct container, container, found)
        if (is_the_systems(root, container->cgroup))
            g_hash_table_add(genuine, container->id);
    for (guint i = found->len; i-- > 0;) {
        const struct container *container = found->pdata[i];
        if (g_hash_table_contains(genuine, container->id) && !is_the_systems(root, container->cgroup))
            g_ptr_array_remove_index(found, i);
    }
}

static int refuse_several(const GPtrArray *found, const struct container_query *query, struct error *error)
{
    g_autoptr(GString) listed = g_string_new(NULL);
    for (guint i = 0; i < MIN(found->len, MAX_LISTED); i++) {
        const struct container *container = found->pdata[i];
        g_string_append_printf(listed, "%s%.*s (%s)", i ? ", " : "", SHORT_ID_DIGITS, container->id,
                               container->name && !query->discreet ? container->name : container->cgroup);
    }
    return error_set(error, -ENOTUNIQ, "%u %ss fit '%s': %s%s; give the id or the whole name of one",
                     found->len, kinds[query->kind].word, query->text, listed->str,
                     found->len > MAX_LISTED ? " and more" : "");
}

int containers_find(const char *root, const GPtrArray *entries, const struct container_query *query,
                    char **path, struct error *error)
{
    g_autoptr(GPtrArray) running = containers_running(root, entries);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    bool by_name = is_known_name(entries, query);
    ptr_array_foreach(struct container, container, running)
        if (container->kind == query->kind && (by_name ? fits_name : fits_id)(container, query) &&
            !g_ptr_array_find_with_equal_func(found, container, share_cgroup, NULL))
            g_ptr_array_add(found, container);
    drop_impostors(root, found);
    const char *word = kinds[query->kind].word;
    if (found->len > 1)
        return refuse_several(found, query, error);
    if (!found->len && by_name)
        return error_set(error, -ESRCH,
                         "the %s '%s' has no process in a cgroup under %s; start it, or use --pid", word,
                         query->text, root);
    if (!found->len)
        return error_set(error, -ENOENT,
                         "no %s '%s' is known to run on this host; give its id, which %s shows", word,
                         query->text, kinds[query->kind].listing);
    *path = g_strdup(((struct container *)found->pdata[0])->cgroup);
    return 0;
}
