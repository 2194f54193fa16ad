#include "base/engines.h"

#include "base/json.h"

#include <glob.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES (16 << 20)
#define WHOLE_ID_DIGITS 64
#define BUNDLES "containerd/io.containerd.runtime.v2.task/*/*/config.json"

typedef void engine_reader(const char *path, GPtrArray *entries);

static void entry_free(void *pointer)
{
    struct engine_entry *entry = pointer;
    g_free(entry->id);
    g_free(entry->name);
    g_free(entry->pod);
    g_free(entry->cgroup);
    g_free(entry);
}

static void add(GPtrArray *entries, const char *id, const char *name, const char *pod, const char *cgroup)
{
    if (!*id || !*name)
        return;
    struct engine_entry *entry = g_new(struct engine_entry, 1);
    *entry = (struct engine_entry){g_strdup(id), g_strdup(name), g_strdup(pod), g_strdup(cgroup)};
    g_ptr_array_add(entries, entry);
}

/* Empty unless it is a plain file of a sane size. */
static char *read_text(const char *path)
{
    struct stat file;
    char *text = NULL;
    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode) || file.st_size > MAX_FILE_BYTES ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return g_strdup("");
    return text;
}

/* A spec's limits may be 2^64 - 1, which is too large for an integer. */
static json_t *read_json(const char *path)
{
    g_autofree char *text = read_text(path);
    size_t mark = g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    return json_loads(text + mark, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

static void read_docker(const char *path, GPtrArray *entries)
{
    auto_json container = read_json(path);
    const char *name = json_member_text(container, "Name");
    add(entries, json_member_text(container, "ID"), name + (*name == '/'), NULL, NULL);
}

static void read_podman(const char *path, GPtrArray *entries)
{
    auto_json containers = read_json(path);
    json_foreach(container, containers) {
        g_auto(GStrv) names = json_to_strv(json_object_get(container, "names"));
        for (char **name = names; *name; name++)
            add(entries, json_member_text(container, "id"), *name, NULL, NULL);
    }
}

/* The path ends in NAMESPACE/ID/config.json. With `ctr`, the user chooses the id, and it is the name. */
static void read_containerd(const char *path, GPtrArray *entries)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    const char *space = parts[g_strv_length(parts) - 3], *id = parts[g_strv_length(parts) - 2];
    auto_json spec = read_json(path);
    const char *given = json_member_text(json_object_get(spec, "annotations"), "nerdctl/name");
    bool generated = strlen(id) == WHOLE_ID_DIGITS && !id[strspn(id, "0123456789abcdef")];
    g_autofree char *name = g_strjoin("/", space, *given ? given : id, NULL);
    if (*given || !generated)
        add(entries, id, name, NULL,
            generated ? NULL : json_member_text(json_object_get(spec, "linux"), "cgroupsPath"));
}

/* With any runtime, the kubelet links each log as POD_NAMESPACE_NAME-ID.log, cut to 255 bytes. */
static void read_kubelet(const char *path, GPtrArray *entries)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("/([^_/]+)_([^_/]+)_([^_/]+)-([0-9a-f]{12,64})\\.log$", path, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 5)
        return;
    g_autofree char *pod = g_strjoin("/", parts[2], parts[1], NULL);
    g_autofree char *name = g_strjoin("/", pod, parts[3], NULL);
    add(entries, parts[4], name, pod, NULL);
}

static void read_each(const char *root, const char *folder, const char *pattern, engine_reader *reader,
                      GPtrArray *entries)
{
    g_autoptr(GRegex) special = g_regex_new("[][*?{}\\\\]", G_REGEX_RAW, 0, NULL);
    g_autofree char *start = g_strconcat(root, folder, "/", NULL);
    g_autofree char *literal = g_regex_replace(special, start, -1, 0, "\\\\\\0", 0, NULL);
    g_autofree char *whole = g_strconcat(literal, pattern, NULL);
    glob_t paths = {0};
    glob(whole, GLOB_BRACE, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        reader(paths.gl_pathv[i], entries);
    globfree(&paths);
}

/* With userns-remap, all lies one level down, in UID.GID. */
static void add_docker(const char *root, const char *config, const char *data, GPtrArray *entries)
{
    g_autofree char *path = g_strconcat(root, config, "/docker/daemon.json", NULL);
    g_autofree char *usual = g_strconcat(data, "/docker", NULL);
    auto_json settings = read_json(path);
    const char *moved = json_member_text(settings, "data-root");
    read_each(root, *moved ? moved : usual, "{,[0-9]*.[0-9]*/}containers/*/config.v2.json", read_docker,
              entries);
}

static void add_podman_store(const char *root, const char *folder, GPtrArray *entries)
{
    read_each(root, folder, "*-containers/{,volatile-}containers.json", read_podman, entries);
}

static void add_podman(const char *root, const char *config, const char *data, GPtrArray *entries)
{
    g_autofree char *path = g_strconcat(root, config, "/containers/storage.conf", NULL);
    g_autofree char *usual = g_strconcat(data, "/containers/storage", NULL), *settings = read_text(path);
    g_auto(GStrv) parts = g_regex_split_simple("^\\s*graphroot\\s*=\\s*[\"'](/[^\"']*)", settings,
                                               G_REGEX_RAW | G_REGEX_MULTILINE, 0);
    add_podman_store(root, g_strv_length(parts) > 1 ? parts[1] : usual, entries);
}

GPtrArray *engines_of_system(const char *root)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(entry_free);
    add_docker(root, "/etc", "/var/lib", entries);
    read_each(root, "/var/snap/docker/common/var-lib-docker", "containers/*/config.v2.json", read_docker,
              entries);
    add_podman(root, "/etc", "/var/lib", entries);
    add_podman_store(root, "/run/containers/storage", entries);
    read_each(root, "/run", BUNDLES, read_containerd, entries);
    read_each(root, "/var/log/containers", "*.log", read_kubelet, entries);
    return entries;
}

GPtrArray *engines_of_user(const char *config_home, const char *data_home)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(entry_free);
    add_docker("", config_home, data_home, entries);
    add_podman("", config_home, data_home, entries);
    return entries;
}
