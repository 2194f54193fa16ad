#include "daemon/worker/recorder/commands.h"

#include "base/json.h"
#include "base/owner.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPENING_NS (100 * NS_PER_MS)
#define MOST_FILES 8 /* of each sort */

struct command {
    int64_t time_ns;
    uint32_t thread;
    char *path, *folder;
    GPtrArray *arguments;
};

static void command_free(void *data)
{
    struct command *command = data;
    g_free(command->path);
    g_free(command->folder);
    g_ptr_array_unref(command->arguments);
    g_free(command);
}

void commands_init(struct commands *commands, struct session *session)
{
    *commands = (struct commands){.session = session, .unstarted = g_hash_table_new(NULL, NULL), .root = -1};
}

void commands_clear(struct commands *commands)
{
    g_queue_clear_full(&commands->unwritten, command_free);
    g_hash_table_unref(commands->unstarted);
    if (commands->root >= 0)
        close(commands->root);
}

static GPtrArray *split(const char *texts, size_t size)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0; at < size; at += strnlen(texts + at, size - at) + 1)
        g_ptr_array_add(list, g_strndup(texts + at, strnlen(texts + at, size - at)));
    return list;
}

static void follow_root(struct commands *commands, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/root", pid);
    int root = open(path, O_PATH | O_CLOEXEC);
    if (root >= 0 && commands->root >= 0)
        close(commands->root);
    commands->root = root >= 0 ? root : commands->root;
}

uint32_t commands_add(struct commands *commands, const struct command_record *record)
{
    follow_root(commands, (pid_t)record->head.pid);
    TARGETS_FOR_EACH(&commands->session->targets, process)
        if (commands->root < 0)
            follow_root(commands, process->pid);
    g_autoptr(GPtrArray) names = split(record->folder, record->folder_size);
    GString *folder = g_string_new("/");
    for (guint i = names->len; i-- > 0;)
        g_string_append_printf(folder, "%s/", (char *)names->pdata[i]);
    struct command command = {record->time_ns, 0, g_strndup(record->program, sizeof(record->program)),
                              g_string_free(folder, false), split(record->arguments, record->arguments_size)};
    g_queue_push_tail(&commands->unwritten, g_memdup2(&command, sizeof(command)));
    g_hash_table_insert(commands->unstarted, GUINT_TO_POINTER(++commands->count),
                        commands->unwritten.tail->data);
    return commands->count;
}

static const char *program_of(const struct command *command)
{
    const char *slash = strrchr(command->path, '/');
    return slash ? slash + 1 : command->path;
}

const char *commands_program(const struct commands *commands, uint32_t number)
{
    return program_of(g_hash_table_lookup(commands->unstarted, GUINT_TO_POINTER(number)));
}

void commands_start(struct commands *commands, uint32_t number, uint32_t thread)
{
    ((struct command *)g_hash_table_lookup(commands->unstarted, GUINT_TO_POINTER(number)))->thread = thread;
    g_hash_table_remove(commands->unstarted, GUINT_TO_POINTER(number));
}

/* It asks only the kernel's cache, which has what the process has opened. So no secret goes to a file server,
 * and none can make the worker wait. */
static bool find_file(const struct commands *commands, const struct command *command, const char *name,
                      struct statx *status)
{
    g_autofree char *path = g_strconcat(name[0] == '/' ? "" : command->folder, name, NULL);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | RESOLVE_CACHED};
    auto_fd file = (int)syscall(SYS_openat2, commands->root, path, &how, sizeof(how));
    return file >= 0 &&
           statx(file, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_CTIME, status) == 0 &&
           S_ISREG(status->stx_mode);
}

/* By the custom of compilers and most other tools. */
static bool announces_output(const char *option)
{
    return g_regex_match_simple("^(-o$|-M[DFTQ]$|-MMD$|--?(out|output|dumpbase)(=|$)|of=)", option,
                                G_REGEX_RAW, 0);
}

static void add_files(const struct commands *commands, const struct command *command, json_t *record)
{
    auto_json inputs = json_array();
    auto_json outputs = json_array();
    json_t *times = json_array();
    int64_t start_ns = commands->session->start_ns, epoch_ns = now_ns() - g_get_real_time() * NS_PER_US;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    char *const *arguments = (char *const *)command->arguments->pdata;
    for (guint i = 1; i < command->arguments->len; i++) {
        const char *name = arguments[i], *value = strchr(name, '=');
        struct statx status;
        if (g_str_equal(name, command->path) ||
            (!find_file(commands, command, name, &status) &&
             !(value && find_file(commands, command, name = value + 1, &status))))
            continue;
        if (!g_hash_table_add(seen, (char *)name))
            continue;
        int64_t written_ns = epoch_ns + status.stx_ctime.tv_sec * NS_PER_S + status.stx_ctime.tv_nsec;
        bool output =
            written_ns > command->time_ns || announces_output(arguments[i - (name == arguments[i])]);
        if (json_array_size(output ? outputs : inputs) < MOST_FILES)
            json_array_append_new(output ? outputs : inputs, json_text(name));
        if (!output && written_ns > start_ns)
            json_array_append_new(times, json_integer(written_ns - start_ns));
    }
    /* A step that gathers what others made, as a linker does, is best known by its result. */
    bool gathers = json_array_size(times) > 1;
    json_array_extend(gathers ? outputs : inputs, gathers ? inputs : outputs);
    json_object_update_new(record,
                           json_pack("{sO so}", "files", gathers ? outputs : inputs, "written_ns", times));
}

json_t *commands_record(struct commands *commands, bool last)
{
    struct command *command = g_queue_peek_head(&commands->unwritten);
    if (!command || !command->thread || (!last && now_ns() - command->time_ns < OPENING_NS))
        return NULL;
    json_t *record = json_pack("{ss si so}", "type", "command", "thread", command->thread, "program",
                               json_text(program_of(command)));
    /* Nobody learns of a file that they could not have found themselves. */
    const struct job *job = commands->session->job;
    struct file_owner own = file_owner_become((struct file_owner){job->uid, job->gid});
    add_files(commands, command, record);
    file_owner_become(own);
    command_free(g_queue_pop_head(&commands->unwritten));
    return record;
}
