#include "daemon/worker/target/runtime.h"

#include "base/proc.h"
#include "daemon/languages/protocol.h"
#include "daemon/symbols/origin.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each may take as long as a question is allowed to. */
#define MOST_CRASHES_OF_ONE 2
#define MOST_CRASHES 12

void runtimes_clear(struct runtimes *runtimes)
{
    child_clear(&runtimes->child);
}

static guint frame_hash(gconstpointer key)
{
    const struct managed_frame *frame = key;
    return (guint)((frame->code * 31 + frame->detail) * 0x9e3779b97f4a7c15 >> 32);
}

static gboolean frame_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct managed_frame)) == 0;
}

struct runtime *runtime_new(struct runtimes *runtimes, const struct language *language, pid_t pid)
{
    struct runtime *runtime = g_new(struct runtime, 1);
    *runtime = (struct runtime){.runtimes = runtimes,
                                .language = language,
                                .id = ++runtimes->last_id,
                                .pid = pid,
                                .noted = g_hash_table_new(NULL, NULL),
                                .answers = g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL)};
    return runtime;
}

/* A frame whose answer lasts for ever says by itself which code it means, and so does in any fork. */
void runtime_inherit(struct runtime *child, const struct runtime *parent)
{
    g_hash_table_unref(child->noted);
    child->noted = g_hash_table_ref(parent->noted);
    const struct language_reader *reader = parent->language->reader;
    if (!reader || reader->answers_last_ns || reader->names_addresses)
        return;
    g_hash_table_unref(child->answers);
    child->answers = g_hash_table_ref(parent->answers);
}

static int64_t deadline(void)
{
    return now_ns() + LANGUAGES_QUESTION_S * NS_PER_S;
}

void runtime_free(struct runtime *runtime)
{
    if (!runtime)
        return;
    if (runtime->runtimes->child)
        message_send(runtime->runtimes->child->wire,
                     (struct message){.code = TELL_FORGET, .module = runtime->id, .fd = -1}, deadline());
    g_hash_table_unref(runtime->answers);
    g_hash_table_unref(runtime->noted);
    g_free(runtime);
}

static int open_own_file(int root, const char *path)
{
    auto_fd fd = open_regular_in_root(root, path);
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_uid != geteuid()))
        return -EPERM;
    return fd_steal(&fd);
}

static int open_as_process(const struct runtime *runtime, origin_visitor *visitor, const char *path)
{
    struct origin *origin = origin_new(runtime->pid);
    int fd = origin && job_may_profile(runtime->runtimes->job, runtime->pid, &(struct error){0}) == 0
                 ? origin_visit(origin, visitor, path)
                 : -ESRCH;
    origin_unref(origin);
    return fd;
}

struct asking {
    const struct runtime *runtime;
    const struct space *space;
};

static int meet_want(struct conversation *conversation, const struct message *want)
{
    const struct asking *asking = conversation->context;
    const struct runtime *runtime = asking->runtime;
    if (asking->space && want->code == WANT_BINARY &&
        g_variant_is_of_type(want->value, G_VARIANT_TYPE_UINT32)) {
        SPACE_FOR_EACH_MODULE(asking->space, mapping)
            if (mapping->module->id == g_variant_get_uint32(want->value))
                return fcntl(mapping->module->fd, F_DUPFD_CLOEXEC, 0);
    }
    if ((want->code != WANT_OWN_FILE && want->code != WANT_READABLE_FILE) ||
        !g_variant_is_of_type(want->value, G_VARIANT_TYPE_BYTESTRING))
        return -EPROTO;
    return open_as_process(runtime, want->code == WANT_OWN_FILE ? open_own_file : open_regular_in_root,
                           g_variant_get_bytestring(want->value));
}

static int ask(struct runtime *runtime, const struct space *space, struct message question, const char *type,
               GVariant **answer, struct error *error)
{
    struct runtimes *runtimes = runtime->runtimes;
    g_autoptr(GVariant) value = g_variant_ref_sink(question.value);
    if (runtime->caused >= MOST_CRASHES_OF_ONE || runtimes->crashes >= MOST_CRASHES)
        return error_set(error, -EIO, "reading its memory keeps failing, or takes over %d s",
                         LANGUAGES_QUESTION_S);
    int r = runtimes->child ? 0 : child_spawn("causald-languages", NULL, NULL, &runtimes->child, error);
    if (r < 0)
        return -EIO;
    question.module = runtime->id;
    question.value = value;
    struct conversation conversation = {deadline(), type, meet_want, &(struct asking){runtime, space}};
    r = message_ask(&runtimes->child, question, &conversation, answer, error);
    if (runtimes->child)
        return r;
    runtimes->crashes++;
    runtime->caused++;
    return -EAGAIN;
}

static pid_t inner_pid(pid_t pid)
{
    g_autofree char *status = proc_text("/proc/%d/status", pid);
    g_autoptr(GArray) ids = proc_numbers(status, "\nNStgid:");
    return ids->len ? (pid_t)g_array_index(ids, uint32_t, ids->len - 1) : pid;
}

static guint row_of(const struct language *language)
{
    guint row = 0;
    while (languages[row] != language)
        row++;
    return row;
}

static GVariant *process_to_variant(const struct runtime *runtime, const struct space *space)
{
    GVariantBuilder mappings = G_VARIANT_BUILDER_INIT((const GVariantType *)"a(tttubs)");
    array_foreach(const struct mapping, mapping, space->mappings) {
        const struct module *module = mapping->module;
        g_autofree char *path = g_utf8_make_valid(module ? module->path : mapping->jitdump ?: "", -1);
        if (!mapping->probes)
            g_variant_builder_add(&mappings, "(tttubs)", mapping->start, mapping->end, mapping->bias,
                                  module ? module->id : 0, mapping->runtime != NULL, path);
    }
    return g_variant_new(ATTACH_TYPE, row_of(runtime->language), inner_pid(runtime->pid), &mappings);
}

static int attach(struct runtime *runtime, const struct space *space, struct runtime_facts *facts,
                  struct error *error)
{
    if (!runtime->language->reader)
        return error_set(error, -ENOTSUP, "causald cannot read its frames");
    /* The descriptor stays with the program that runs now, which the client must have the right to. */
    g_autofree char *path = proc_path(runtime->pid, "mem");
    auto_fd memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0 && errno != ENOENT && errno != ESRCH && proc_thread_lives(runtime->pid, runtime->pid))
        return error_set(error, -EIO, "its memory cannot be read (%s)", g_strerror(errno));
    if (memory < 0 || job_may_profile(runtime->runtimes->job, runtime->pid, error) < 0)
        return -ENOENT;
    g_autoptr(GVariant) answer = NULL;
    struct message question = {.code = ASK_ATTACH, .value = process_to_variant(runtime, space), .fd = memory};
    int r = ask(runtime, space, question, "ay", &answer, error);
    if (r == 0 && g_variant_get_size(answer) == sizeof(*facts))
        memcpy(facts, g_variant_get_data(answer), sizeof(*facts));
    return r;
}

int runtime_attach(struct runtime *runtime, const struct space *space, struct runtime_facts *facts)
{
    const struct language *language = runtime->language;
    struct runtimes *runtimes = runtime->runtimes;
    struct error error;
    int r = attach(runtime, space, facts, &error);
    runtime->attached = r == 0;
    runtimes->named = r == 0 ? language : runtimes->named;
    if (r == 0 && language->reader->needs_no_process)
        runtimes->foreseen = language;
    runtime->space_id = r == -EAGAIN ? 0 : space->id;
    runtime->crashes = runtimes->crashes;
    if (r < 0 && r != -EAGAIN && r != -ENOENT && language->marks && !runtimes->refusal.text[0])
        error_set(&runtimes->refusal, r, "process %d runs %s, whose functions get no names: %s%s%s",
                  runtime->pid, language->name, error.text, language->remedy ? "; " : "",
                  language->remedy ?: "");
    return r;
}

GVariant *runtime_name(struct runtime *runtime, const struct space *space, GArray *frames, int64_t time_ns)
{
    if (space && space->language == runtime->language &&
        (runtime->space_id != space->id || runtime->crashes != runtime->runtimes->crashes))
        runtime_attach(runtime, space, &(struct runtime_facts){0});
    if (!runtime->attached && runtime->language != runtime->runtimes->foreseen)
        return NULL;
    g_autoptr(GVariant) answer = NULL;
    struct message question = {
        .code = ASK_NAMES,
        .value = g_variant_new("(ux@ay)", row_of(runtime->language), time_ns, array_to_variant(frames)),
        .fd = -1};
    if (ask(runtime, space, question, NAMES_TYPE, &answer, &(struct error){0}) < 0 ||
        g_variant_n_children(answer) != frames->len)
        return NULL;
    return g_steal_pointer(&answer);
}

GVariant *runtime_tasks(struct runtime *runtime, const struct space *space)
{
    GVariant *answer = NULL;
    if (runtime->attached && runtime->language->reader->look)
        ask(runtime, space, (struct message){.code = ASK_TASKS, .value = g_variant_new("()"), .fd = -1},
            TASKS_TYPE, &answer, &(struct error){0});
    return answer;
}

static int64_t time_of(struct statx_timestamp stamp)
{
    return CLAMP(stamp.tv_sec, 0, INT64_MAX / NS_PER_S - 1) * NS_PER_S + stamp.tv_nsec;
}

int runtime_open(const struct runtime *runtime, const char *path)
{
    return open_as_process(runtime, open_regular_in_root, path);
}

char *runtime_digest(struct runtime *runtime, const char *path, int64_t *written_ns)
{
    auto_fd fd = runtime_open(runtime, path);
    struct statx file;
    g_autoptr(GVariant) answer = NULL;
    if (fd < 0 ||
        statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_BTIME, &file) < 0 ||
        ask(runtime, NULL, (struct message){.code = ASK_DIGEST, .value = g_variant_new("()"), .fd = fd}, "s",
            &answer, &(struct error){0}) < 0)
        return NULL;
    /* A copy may bring any time of modification with it, and a new link or owner changes the status. */
    int64_t changed_ns = time_of(file.stx_ctime),
            born_ns = file.stx_mask & STATX_BTIME ? time_of(file.stx_btime) : changed_ns;
    *written_ns =
        MIN(changed_ns, MAX(born_ns, time_of(file.stx_mtime))) - g_get_real_time() * NS_PER_US + now_ns();
    return g_variant_dup_string(answer, NULL);
}
