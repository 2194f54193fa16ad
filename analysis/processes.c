#include "analysis/processes.h"

#include "base/spelling.h"
#include "base/text.h"
#include "profile/commands.h"

#define JOB_SHARE                                                                                            \
    0.5 /* of the target's time, in processes that both began and ended while it was recorded                \
         */
#define OTHER_STEPS                                                                                          \
    0.03 /* of that time. With less beside the longest step, it is a program in a wrapper.                   \
          */
#define NO_FILE "(no file)"

static struct profile_path *path_at(const struct forecaster *forecaster, guint index)
{
    return forecaster->paths->pdata[index];
}

static bool is_named(const struct profile_command *command, const char *name)
{
    if (!command || !g_str_has_prefix(name, command->program))
        return false;
    const char *rest = name + strlen(command->program);
    if (*rest != ' ')
        return !*rest;
    ptr_array_foreach(const char, file, command->files)
        if (text_ends_in(file, rest + 1, '/'))
            return true;
    return !command->files->len && g_str_equal(rest + 1, NO_FILE);
}

/* By program, the places of its commands' paths. */
static GHashTable *group_programs(const struct forecaster *forecaster)
{
    GHashTable *programs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    ptr_array_foreach(struct profile_path, path, forecaster->paths) {
        if (!path->command)
            continue;
        if (!g_hash_table_contains(programs, path->command->program))
            g_hash_table_insert(programs, (char *)path->command->program, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(programs, path->command->program), path);
    }
    return programs;
}

static guint count_of(GHashTable *counts, const char *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));
}

static void count(GHashTable *counts, const char *key)
{
    g_hash_table_insert(counts, (char *)key, GUINT_TO_POINTER(count_of(counts, key) + 1));
}

/* The first of its files that most of the program's commands do not name, or else the rarest. */
static const char *telling_file(const struct profile_command *command, GHashTable *uses, guint commands)
{
    const char *rarest = NULL;
    ptr_array_foreach(const char, file, command->files)
        if (!rarest ||
            (2 * count_of(uses, rarest) > commands && count_of(uses, file) < count_of(uses, rarest)))
            rarest = file;
    return rarest;
}

static const char *next_tail(const char *file, const char *tail)
{
    for (tail -= tail > file; tail > file && tail[-1] != '/';)
        tail--;
    return tail;
}

/* By path, the shortest tail of its file that no other file has; or NULL. Free the list. */
static const char **name_steps(const GPtrArray *paths, guint *different)
{
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    ptr_array_foreach(const struct profile_path, path, paths)
        ptr_array_foreach(const char, file, path->command->files)
            count(uses, file);
    const char **files = g_new(const char *, paths->len);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tails = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < paths->len; i++) {
        const char *file = files[i] =
            telling_file(((struct profile_path *)paths->pdata[i])->command, uses, paths->len);
        if (g_hash_table_add(seen, (char *)file) && file)
            for (const char *tail = file + strlen(file); tail > file;)
                count(tails, tail = next_tail(file, tail));
    }
    for (guint i = 0; i < paths->len; i++) {
        const char *tail = files[i] ? files[i] + strlen(files[i]) : NULL;
        while (tail > files[i] && count_of(tails, tail = next_tail(files[i], tail)) > 1)
            continue;
        files[i] = tail;
    }
    *different = g_hash_table_size(seen);
    return files;
}

static void give(struct profile_path *path, struct profile_location *location)
{
    if (g_ptr_array_find(path->locations, location, NULL))
        return;
    g_ptr_array_add(path->locations, location);
    location->samples += path->command->samples;
}

static void declare_steps(const struct forecaster *forecaster)
{
    g_autoptr(GHashTable) programs = group_programs(forecaster);
    /* In the order of the paths, so that the locations' is the same each time. */
    ptr_array_foreach(const struct profile_path, first, forecaster->paths) {
        const GPtrArray *paths =
            first->command ? g_hash_table_lookup(programs, first->command->program) : NULL;
        if (!paths || paths->pdata[0] != first)
            continue;
        guint different;
        g_autofree const char **files = name_steps(paths, &different);
        for (guint i = 0; i < paths->len; i++) {
            g_autofree char *name =
                g_strjoin(" ", first->command->program, different > 1 ? files[i] ?: NO_FILE : NULL, NULL);
            give(paths->pdata[i], commands_location(forecaster->profile, name));
        }
    }
}

static bool is_job(const struct replayable *run)
{
    const struct graph *graph = run->graph;
    const struct profile_recording *recording = run->run->recording;
    double all_ns = 0, passing_ns = 0, most_ns = 0;
    g_autofree bool *passing = g_new0(bool, graph->script.stacks.count);
    table_foreach(slice, &graph->slices) {
        for (uint32_t i = 0; i < slice->lanes.count; i++) {
            const struct recorded_command *command = graph_command(graph, slice, i);
            if (command && command->executed && command->thread == slice->lanes.rows[i].thread)
                passing[command->stack] |= !slice->lanes.rows[i].alive || !graph->script.whole;
        }
    }
    for (uint32_t i = 0; i < graph->script.stacks.count; i++) {
        const struct stack_facts *stack = &graph->script.stacks.rows[i];
        all_ns += stack->process * stack->waited_ns;
        passing_ns += passing[i] * stack->waited_ns;
        most_ns = MAX(most_ns, passing[i] * stack->waited_ns);
    }
    return ((const struct profile_point *)recording->points->pdata[0])->whole_work &&
           passing_ns > JOB_SHARE * all_ns && passing_ns - most_ns > OTHER_STEPS * passing_ns;
}

bool processes_declare(const struct forecaster *forecaster)
{
    struct profile *profile = forecaster->profile;
    bool job = forecaster->runs->len > 0;
    array_foreach(const struct replayable, run, forecaster->runs)
        job &= !json_array_size(json_object_get(json_object_get(run->run->header, "options"), "only")) &&
               is_job(run);
    if (job)
        declare_steps(forecaster);
    for (guint i = 0; !job && i < profile->locations.rows->len; i++) {
        struct profile_location *location = profile->locations.rows->pdata[i];
        if (!g_str_equal(location->kind, "process") || !g_str_has_prefix(location->name, PROFILE_PROCESS))
            continue;
        bool found = false;
        ptr_array_foreach(struct profile_path, path, forecaster->paths) {
            if (!is_named(path->command, location->name + strlen(PROFILE_PROCESS)))
                continue;
            give(path, location);
            found = true;
        }
        if (!found)
            profile_warn(profile, "unknown-process",
                         "No recorded process is %s. Run without --only to see the names.", location->name);
    }
    return job;
}

static struct subject *pick(const struct forecaster *forecaster, const char *name)
{
    g_autofree char *whole = g_strconcat(PROFILE_PROCESS, name, NULL);
    struct subject *subject = subject_new_picked("process", whole);
    for (guint i = 0; i < forecaster->paths->len; i++)
        if (is_named(path_at(forecaster, i)->command, name))
            subject_add_path(subject, forecaster, i);
    return subject;
}

GPtrArray *processes_programs(const struct forecaster *forecaster)
{
    GPtrArray *subjects = g_ptr_array_new_with_free_func(subject_free);
    g_autoptr(GHashTable) programs = group_programs(forecaster);
    ptr_array_foreach(const struct profile_path, path, forecaster->paths) {
        const GPtrArray *paths = path->command ? g_hash_table_lookup(programs, path->command->program) : NULL;
        const struct profile_location *step = path->locations->len ? path->locations->pdata[0] : NULL;
        if (paths && paths->pdata[0] == path && step &&
            !g_str_equal(step->name + strlen(PROFILE_PROCESS), path->command->program))
            g_ptr_array_add(subjects, pick(forecaster, path->command->program));
    }
    g_ptr_array_sort(subjects, subject_most_sampled_first);
    return subjects;
}

int processes_find(const struct forecaster *forecaster, const char *name, struct subject **subject,
                   struct error *error)
{
    struct subject *found = pick(forecaster, name);
    if (found->paths->len) {
        *subject = found;
        return 0;
    }
    g_autofree char *text = g_strdup(found->name);
    subject_free(found);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct guesses guesses = {0};
    ptr_array_foreach(const struct profile_path, path, forecaster->paths) {
        if (!path->command)
            continue;
        g_ptr_array_add(names, g_strconcat(PROFILE_PROCESS, path->command->program, NULL));
        ptr_array_foreach(const struct profile_location, step, path->locations)
            g_ptr_array_add(names, g_strdup(step->name));
    }
    ptr_array_foreach(const char, known, names)
        spelling_offer(&guesses, text, known);
    g_autofree char *question = spelling_question(&guesses);
    if (!names->len)
        return error_set(error, -ENOENT, "the recording is too old to know of '%s'; record again", text);
    return error_set(error, -ENOENT, "no recorded process is '%s'; %s", text,
                     question ?: "write process:PROGRAM, or process:PROGRAM FILE");
}
