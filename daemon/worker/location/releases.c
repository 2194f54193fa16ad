#include "daemon/worker/location/releases.h"

#include "base/proc.h"
#include "daemon/worker/target/scan.h"

#include <unistd.h>

/* A process's start is known only to a tick, and no runtime reads a file that soon after it. */
#define START_SLACK_NS (20 * NS_PER_MS)
#define WRAPPER_NS (100 * NS_PER_MS) /* of CPU time, which is too little for a forecast */

void releases_init(struct releases *releases)
{
    *releases =
        (struct releases){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), json_array(), false};
}

void releases_clear(struct releases *releases)
{
    g_hash_table_unref(releases->known);
    json_decref(releases->unwritten);
}

static void add_part(struct releases *releases, const char *name, struct program part, bool is_program)
{
    g_autofree char *base = g_path_get_basename(part.path);
    if (g_hash_table_add(releases->known, g_strdup_printf("%d %s %s", is_program, part.build_id, part.path)))
        json_array_append_new(releases->unwritten,
                              json_pack("{ss so so so sb}", "type", "part", "name", json_text(name ?: base),
                                        "path", json_text(part.path), "build_id", json_text(part.build_id),
                                        "program", is_program));
}

static char *folder_of(const struct process *process)
{
    g_autofree char *link = proc_path(process->pid, "cwd");
    char *folder = g_file_read_link(link, NULL);
    if (folder && !g_path_is_absolute(folder))
        g_clear_pointer(&folder, g_free);
    return folder;
}

static int64_t start_ns(const struct process *process)
{
    struct task_stat stat;
    struct timespec up;
    if (process->born_ns || task_stat_read(process->pid, process->pid, &stat) < 0 ||
        clock_gettime(CLOCK_BOOTTIME, &up) < 0)
        return process->born_ns ?: now_ns();
    return now_ns() - (up.tv_sec * NS_PER_S + up.tv_nsec) +
           stat.start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* A process that is older than the file may run any earlier version of it, so that is a build of its own. */
static struct program read_file(const struct process *process, const char *folder, const char *file)
{
    g_autofree char *path = folder ? g_canonicalize_filename(file, folder) : NULL;
    int64_t written_ns;
    g_autofree char *digest = path ? runtime_digest(process->runtime, path, &written_ns) : NULL;
    if (!digest)
        return (struct program){0};
    bool later = written_ns > start_ns(process) + START_SLACK_NS;
    g_autofree char *id = g_strconcat(later ? "before-" : "", digest, NULL);
    return (struct program){g_intern_string(path), g_intern_string(id), 0};
}

/* Only the first argument that is no option, since later ones may be the program's input. */
char *releases_script(const struct process *process)
{
    static const char *const endings[] = {".py", ".pyc", ".pyz", ".js",   ".mjs", ".cjs",
                                          ".ts", ".jar", ".war", ".java", ".php", ".rb"};
    g_autofree char *path = proc_path(process->pid, "cmdline"), *text = NULL, *folder = folder_of(process);
    gsize size;
    if (!process->runtime || !process->runtime->language->marks || !folder ||
        !g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    const char *argument = text;
    do
        argument += strlen(argument) + 1;
    while (argument < text + size && *argument == '-');
    for (size_t i = 0; argument < text + size && i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(argument, endings[i]))
            return g_canonicalize_filename(argument, folder);
    return NULL;
}

/* Returns false if it has taken the place of another. A wrapper, which does next to nothing, is no loss. */
static bool note_program(struct releases *releases, struct process *process)
{
    struct program *program = &process->program, former = process->former;
    g_autofree char *script = releases_script(process);
    if (script)
        *program = read_file(process, "/", script);
    bool is_script = program->path;
    SPACE_FOR_EACH_MODULE(process->space, mapping)
        if (!program->path && mapping->executable && mapping->in_scope && mapping->module->build_id)
            *program = (struct program){g_intern_string(mapping->module->path),
                                        g_intern_string(mapping->module->build_id), 0};
    if (former.path && former.build_id != program->build_id &&
        former.sampled_ns > (former.path == program->path ? 0 : WRAPPER_NS))
        return false;
    if (is_script)
        add_part(releases, NULL, *program, true);
    return true;
}

/* Within the folder of installed packages; NULL if it is in none. */
static const char *package_path(const char *path)
{
    const char *python = strstr(path, "-packages/"), *node = strstr(path, "/node_modules/");
    return python || node ? strchr((python ?: node) + 1, '/') + 1 : NULL;
}

static const char *below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static void note_file(struct releases *releases, const struct process *process, const struct site *site)
{
    /* An application may be installed as a package. The runtime's own library is no part of it. */
    const char *file = site->place.file;
    if (site->role != PLACE_OWN && (!package_path(file) || g_hash_table_contains(releases->known, file)))
        return;
    g_autofree char *folder = folder_of(process), *home = g_path_get_dirname(process->program.path ?: "");
    struct program part = read_file(process, folder, file);
    if (!part.path)
        return;
    add_part(releases, package_path(part.path) ?: below(part.path, home) ?: below(part.path, folder) ?: part.path, part, false);
    if (site->role != PLACE_OWN)
        g_hash_table_add(releases->known, g_strdup(file));
}

static void note_class(struct releases *releases, const struct site *site)
{
    const char *function = site->place.function, *dot = strrchr(function, '.');
    g_autofree char *class = g_strndup(function, dot ? dot - function : 0),
                    *id = g_strdup_printf("%08x", site->class_digest);
    add_part(releases, class, (struct program){class, id, 0}, false);
}

bool releases_note(struct releases *releases, struct process *process, const GPtrArray *stack)
{
    if (!process->sampled && process->space &&
        (process->former.path || process->runtime || !process->born_ns) && !note_program(releases, process))
        return false;
    process->sampled = process->space;
    for (guint i = 0; process->runtime && i < stack->len; i++) {
        struct site *site = stack->pdata[i];
        if (!site->managed || !site->in_scope)
            continue;
        if (site->class_digest && g_hash_table_add(process->runtime->noted, site))
            note_class(releases, site);
        else if (!site->class_digest && site->place.file &&
                 g_hash_table_add(process->runtime->noted, (char *)site->place.file))
            note_file(releases, process, site);
    }
    return true;
}

void releases_write(struct releases *releases, struct writer *writer)
{
    for (size_t i = 0; i < json_array_size(releases->unwritten); i++)
        writer_add(writer, json_incref(json_array_get(releases->unwritten, i)));
    json_array_clear(releases->unwritten);
}
