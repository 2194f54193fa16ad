/* causald-languages: names the frames of a worker's processes, as nobody and under seccomp. */
#include "daemon/languages/child/exports.h"
#include "daemon/languages/language.h"
#include "daemon/languages/protocol.h"

#include <unistd.h>

#define MOST_DIGESTED_BYTES (16 << 20)

struct attached {
    struct remote remote;
    const struct language_reader *reader;
    GHashTable *exports, *kept; /* by module, and by reader; all processes share them */
};

static int open_file(const struct remote *remote G_GNUC_UNUSED, const char *path)
{
    return message_want(WANT_OWN_FILE, g_variant_new_bytestring(path));
}

static int open_readable(const struct remote *remote G_GNUC_UNUSED, const char *path)
{
    return message_want(WANT_READABLE_FILE, g_variant_new_bytestring(path));
}

static const struct exports *exports_of(const struct attached *attached, uint32_t module)
{
    struct exports *exports = g_hash_table_lookup(attached->exports, GUINT_TO_POINTER(module));
    if (!exports) {
        auto_fd binary = message_want(WANT_BINARY, g_variant_new_uint32(module));
        g_hash_table_insert(attached->exports, GUINT_TO_POINTER(module), exports = exports_read(binary));
    }
    return exports;
}

/* Node maps a part of its binary a second time, near the code that it generates. */
static uint64_t bias_of(const struct remote *remote, const struct remote_mapping *largest)
{
    array_foreach(const struct remote_mapping, other, remote->mappings)
        if (other->module == largest->module && other->end - other->start > largest->end - largest->start)
            largest = other;
    return largest->bias;
}

static bool find_symbol(const struct remote *remote, const char *name, struct remote_symbol *symbol)
{
    array_foreach(const struct remote_mapping, mapping, remote->mappings) {
        const struct remote_symbol *found =
            mapping->runtime
                ? exports_find(exports_of((const struct attached *)remote, mapping->module), name)
                : NULL;
        if (found) {
            *symbol = (struct remote_symbol){found->address + bias_of(remote, mapping), found->size};
            return true;
        }
    }
    return false;
}

static void mapping_clear(void *mapping)
{
    g_free(((struct remote_mapping *)mapping)->path);
}

static struct attached *attached_new(GHashTable *exports, GHashTable *kept)
{
    struct attached *attached = g_new(struct attached, 1);
    *attached =
        (struct attached){.remote = {.memory_fd = -1,
                                     .mappings = g_array_new(false, false, sizeof(struct remote_mapping)),
                                     .find_symbol = find_symbol,
                                     .open_file = open_file,
                                     .open_readable = open_readable},
                          .exports = exports,
                          .kept = kept};
    g_array_set_clear_func(attached->remote.mappings, mapping_clear);
    return attached;
}

static void attached_free(void *pointer)
{
    struct attached *attached = pointer;
    if (attached->remote.state && attached->reader->release)
        attached->reader->release(attached->remote.state);
    fd_close(&attached->remote.memory_fd);
    g_array_unref(attached->remote.mappings);
    g_free(attached);
}

static void choose_language(struct attached *attached, guint row)
{
    attached->reader = languages[row]->reader;
    if (!g_hash_table_contains(attached->kept, attached->reader))
        g_hash_table_insert(attached->kept, (void *)attached->reader, remote_kept_new());
    attached->remote.kept = g_hash_table_lookup(attached->kept, attached->reader);
}

static int answer_attach(struct attached *attached, struct message *question, GVariant **answer,
                         struct error *error)
{
    struct remote *remote = &attached->remote;
    fd_close(&remote->memory_fd);
    remote->memory_fd = fd_steal(&question->fd);
    guint row;
    g_autoptr(GVariantIter) mappings = NULL;
    g_variant_get(question->value, ATTACH_TYPE, &row, &remote->inner_pid, &mappings);
    choose_language(attached, row);
    g_array_set_size(remote->mappings, 0);
    struct remote_mapping mapping;
    for (gboolean runtime; g_variant_iter_next(mappings, "(tttubs)", &mapping.start, &mapping.end,
                                               &mapping.bias, &mapping.module, &runtime, &mapping.path);) {
        mapping.runtime = runtime;
        g_array_append_val(remote->mappings, mapping);
    }
    struct runtime_facts facts = {0};
    int r = attached->reader->attach(remote, &facts, error);
    if (r >= 0)
        *answer = g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, &facts, sizeof(facts), 1);
    return r;
}

static GVariant *places_to_variant(const GArray *places)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT((const GVariantType *)FRAME_PLACES_TYPE);
    array_foreach(const struct managed_place, place, places)
        g_variant_builder_add(&list, "(usmsuumsu)", place->role, place->function, place->file, place->line,
                              place->decl_line, place->full_name, place->class_digest);
    return g_variant_builder_end(&list);
}

static GVariant *answer_names(struct attached *attached, const struct message *question)
{
    guint row;
    gint64 time_ns;
    g_autoptr(GVariant) bytes = NULL;
    g_variant_get(question->value, "(ux@ay)", &row, &time_ns, &bytes);
    choose_language(attached, row);
    g_autoptr(GArray) frames = array_from_variant(bytes, sizeof(struct managed_frame));
    GVariantBuilder names = G_VARIANT_BUILDER_INIT((const GVariantType *)NAMES_TYPE);
    for (guint i = 0; i < frames->len; i++) {
        g_autoptr(GArray) places = places_new();
        bool named = attached->reader->describe(
            &attached->remote, g_array_index(frames, struct managed_frame, i), time_ns, places);
        g_variant_builder_add(&names, "m@" FRAME_PLACES_TYPE, named ? places_to_variant(places) : NULL);
    }
    return g_variant_builder_end(&names);
}

static int answer_tasks(struct attached *attached, GVariant **answer, struct error *error)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct managed_task));
    if (!attached->remote.state || !attached->reader->look(&attached->remote, tasks))
        return error_set(error, -ENOENT, "it has no tasks");
    GVariantBuilder list = G_VARIANT_BUILDER_INIT((const GVariantType *)TASKS_TYPE);
    array_foreach(const struct managed_task, task, tasks) {
        g_autoptr(GArray) frames = task->frames;
        g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
        array_foreach(const struct managed_frame, frame, frames)
            g_array_append_vals(words, (uint64_t[]){frame->code | FRAME_MANAGED, frame->detail}, 2);
        g_variant_builder_add(
            &list, "(ydt@at)", task->state, task->weight, task->object,
            g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, words->data, words->len, sizeof(uint64_t)));
    }
    *answer = g_variant_builder_end(&list);
    return 0;
}

/* Of a larger file, the end is enough: that is where an archive has the checksums of all that it holds. */
static int answer_digest(int fd, GVariant **answer, struct error *error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    guchar bytes[1 << 16];
    off_t end = lseek(fd, 0, SEEK_END), at = MAX(end - MOST_DIGESTED_BYTES, 0);
    for (ssize_t size; at < end && (size = pread(fd, bytes, sizeof(bytes), at)) > 0; at += size)
        g_checksum_update(sum, bytes, size);
    if (at < end)
        return error_set(error, -EIO, "it cannot be read");
    *answer = g_variant_new_string(g_checksum_get_string(sum));
    return 0;
}

struct known {
    GHashTable *exports, *kept, *processes;
};

static int answer_message(void *context, struct message *question, GVariant **answer, struct error *error)
{
    struct known *known = context;
    void *key = GUINT_TO_POINTER(question->module);
    if (question->code == TELL_FORGET) {
        g_hash_table_remove(known->processes, key);
        return 0;
    }
    if (question->code == ASK_DIGEST)
        return answer_digest(question->fd, answer, error);
    struct attached *attached = g_hash_table_lookup(known->processes, key);
    if (!attached)
        g_hash_table_insert(known->processes, key, attached = attached_new(known->exports, known->kept));
    if (question->code == ASK_ATTACH)
        return answer_attach(attached, question, answer, error);
    if (question->code == ASK_TASKS)
        return answer_tasks(attached, answer, error);
    *answer = answer_names(attached, question);
    return 0;
}

int main(void)
{
    g_autoptr(GHashTable) exports = g_hash_table_new_full(NULL, NULL, NULL, exports_free);
    g_autoptr(GHashTable) kept = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, attached_free);
    return message_serve(
        &(struct sandbox_limits){.memory_bytes = LANGUAGES_MEMORY_BYTES, .cpu_s = LANGUAGES_CPU_S},
        answer_message, &(struct known){exports, kept, processes});
}
