#include "profile/commands.h"

#include "base/json.h"
#include "profile/reader.h"

/* These start the next of their jobs whenever any has ended. */
static const char *const dispatchers[] = {"make",  "gmake",    "ninja", "samu",
                                          "xargs", "parallel", "ctest", NULL};

static struct recorded_thread *thread_at(const struct profile_recording *recording, uint32_t id)
{
    return &g_array_index(recording->model->threads, struct recorded_thread, id);
}

/* Takes the files and the times. */
static struct recorded_command *add_command(struct profile_recording *recording, uint32_t thread,
                                            const char *program, GPtrArray *files, GArray *written_ns)
{
    struct recorded_command command = {.thread = thread,
                                       .dispatches = g_strv_contains(dispatchers, program),
                                       .names_files = files->len > 0,
                                       .written_ns = written_ns};
    thread_at(recording, thread)->command = recording->model->commands->len;
    g_array_append_val(recording->model->commands, command);
    g_ptr_array_add(recording->commands,
                    g_memdup2(&(struct profile_command){program, files, 0}, sizeof(struct profile_command)));
    return &g_array_index(recording->model->commands, struct recorded_command, recording->commands->len);
}

void commands_read(struct profile *profile, struct profile_recording *recording, struct fields *fields)
{
    uint32_t thread = (uint32_t)field_number(fields, "thread", 1, recording->model->threads->len - 1);
    const char *program = field_text(fields, "program");
    if (fields->damaged)
        return;
    GPtrArray *files = g_ptr_array_new();
    json_foreach(file, json_object_get(fields->record, "files"))
        if (json_is_string(file))
            g_ptr_array_add(files, (char *)profile_string(profile, json_string_value(file)));
    GArray *written_ns = g_array_new(false, false, sizeof(double));
    json_foreach(time, json_object_get(fields->record, "written_ns"))
        g_array_append_vals(written_ns, &(double){json_number_value(time)}, 1);
    add_command(recording, thread, profile_string(profile, program), files, written_ns)->executed = true;
}

/* Counts each thread's samples too. Free both. */
static uint32_t *find_creators(const struct recording *model, double **samples)
{
    uint32_t *creators = g_new0(uint32_t, model->threads->len);
    *samples = g_new0(double, model->threads->len);
    array_foreach(const struct slice, slice, model->slices) {
        array_foreach(const struct event, event, slice->events) {
            if (event->type == EVENT_WAKE && event->detail)
                creators[event->object] = event->thread;
            (*samples)[event->thread] += event->type == EVENT_SAMPLE && event->object;
        }
    }
    return creators;
}

static uint32_t path_of(struct profile_recording *recording, GHashTable *paths,
                        struct profile_command *command)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%p", command->program);
    ptr_array_foreach(const char, file, command->files)
        g_string_append_printf(key, " %p", file);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(paths, key->str));
    if (!id) {
        id = recording->model->stacks->len;
        g_array_append_val(recording->model->stacks, id);
        struct profile_path path = {id, g_ptr_array_new(), g_ptr_array_new(), .command = command};
        g_ptr_array_add(recording->paths, g_memdup2(&path, sizeof(path)));
    }
    g_hash_table_insert(paths, g_string_free(key, false), GUINT_TO_POINTER(id));
    return id;
}

void commands_settle(struct profile_recording *recording)
{
    struct recording *model = recording->model;
    g_autofree double *samples = NULL;
    g_autofree uint32_t *creators = find_creators(model, &samples);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 1; i < model->threads->len; i++) {
        struct recorded_thread *thread = thread_at(recording, i);
        const char *name = i <= recording->thread_names->len ? recording->thread_names->pdata[i - 1] : NULL;
        if (thread->role != THREAD_CANDIDATE || !thread->process || thread->process > i) {
            thread->command = 0;
            continue;
        }
        thread->command = thread->command ?: thread_at(recording, thread->process)->command;
        if (!thread->command && creators[i] < i)
            thread->command = thread_at(recording, creators[i])->command;
        if (!thread->command && !creators[i] && name)
            add_command(recording, i, name, g_ptr_array_new(), g_array_new(false, false, sizeof(double)));
        if (!thread->command)
            continue;
        struct recorded_command *command =
            &g_array_index(model->commands, struct recorded_command, thread->command);
        command->stack =
            command->stack ?: path_of(recording, paths, recording->commands->pdata[thread->command - 1]);
        ((struct profile_path *)recording->paths->pdata[command->stack - 1])->command->samples += samples[i];
    }
}

struct profile_location *commands_location(struct profile *profile, const char *name)
{
    g_autofree char *whole = g_strconcat(PROFILE_PROCESS, name, NULL);
    return profile_location(profile, &(struct profile_location){.name = whole, .kind = "process"});
}
