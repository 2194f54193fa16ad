#include "daemon/worker/recorder/paths.h"

#include "daemon/worker/recorder/causes.h"

/* A stack that waits for more things than this, as for each file of a tree, only says of which sort they are.
 */
#define MOST_AWAITED 8
#define NO_SYSCALL_OF_OURS (SLEEP_NO_SYSCALL - 1)

struct path {
    uint32_t id;
    bool asleep;
    const struct stack *stack; /* NULL for GPU work */
    uint32_t table;            /* of that work's location */
    struct cause cause;
    const struct module *module; /* whose variable the futex is, or NULL */
};

/* The sleeps at one stack. */
struct sleeps {
    GHashTable *ids; /* by what they were in */
    unsigned awaited;
};

static void sleeps_free(void *sleeps)
{
    g_hash_table_unref(((struct sleeps *)sleeps)->ids);
    g_free(sleeps);
}

static void path_free(void *path)
{
    g_free(((struct path *)path)->cause.awaited);
    g_free(path);
}

void paths_init(struct paths *paths, struct locations *locations)
{
    *paths = (struct paths){.locations = locations,
                            .sampled = tally_new(),
                            .kernels = g_hash_table_new(NULL, NULL),
                            .asleep = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                            (GDestroyNotify)g_bytes_unref, sleeps_free)};
    turns_init(&paths->turns);
}

void paths_clear(struct paths *paths)
{
    g_hash_table_unref(paths->sampled);
    g_hash_table_unref(paths->asleep);
    g_hash_table_unref(paths->kernels);
    turns_clear(&paths->turns);
    g_queue_clear_full(&paths->unwritten, path_free);
}

static uint32_t number(struct paths *paths, struct path path)
{
    path.id = ++paths->count;
    path.cause.awaited = g_strdup(path.cause.awaited);
    g_queue_push_tail(&paths->unwritten, g_memdup2(&path, sizeof(path)));
    return path.id;
}

static uint32_t add_sample(struct paths *paths, GBytes *stack)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(paths->sampled, stack));
    if (!id) {
        id = number(paths, (struct path){.stack = g_bytes_get_data(stack, NULL)});
        g_hash_table_insert(paths->sampled, g_bytes_ref(stack), GUINT_TO_POINTER(id));
    }
    return id;
}

static char *key_of(const struct path *path)
{
    const struct cause *cause = &path->cause;
    return g_strdup_printf("%d %p %p %p %" G_GINT64_MODIFIER "x %s", cause->call, (void *)cause->syscall,
                           (void *)cause->sort, (void *)path->module, path->module ? cause->word : 0,
                           cause->awaited ?: "");
}

static uint32_t add_sleep(struct paths *paths, GBytes *stack, const struct sample_record *record)
{
    struct sleeps *sleeps = g_hash_table_lookup(paths->asleep, stack);
    if (!sleeps) {
        sleeps = g_new0(struct sleeps, 1);
        sleeps->ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(paths->asleep, g_bytes_ref(stack), sleeps);
    }
    gpointer kept;
    g_hash_table_lookup_extended(paths->asleep, stack, &kept, NULL);
    struct path path = {.asleep = true, .stack = g_bytes_get_data(kept, NULL)};
    path.cause = cause_read(sample_cause(record));
    g_autofree char *awaited = path.cause.awaited;
    const struct space *space =
        targets_last_space(&paths->locations->session->targets, (pid_t)record->head.pid);
    const struct mapping *data = path.cause.word && space ? space_find_data(space, path.cause.word) : NULL;
    if (data) {
        path.module = data->module;
        path.cause.word -= data->bias;
    }
    g_autofree char *key = key_of(&path);
    if (!g_hash_table_contains(sleeps->ids, key) && sleeps->awaited >= MOST_AWAITED) {
        path.cause.awaited = NULL;
        path.module = NULL;
        g_free(key);
        key = key_of(&path);
    }
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(sleeps->ids, key));
    if (!id) {
        id = number(paths, path);
        sleeps->awaited += awaited || data;
        g_hash_table_insert(sleeps->ids, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    return id;
}

static const char *lock_of(const struct stack *stack)
{
    const char *lock = NULL;
    for (size_t i = 0; !lock && i < stack->depth; i++)
        lock = stack->frames[i]->lock;
    return lock;
}

uint32_t paths_add(struct paths *paths, const struct sample_record *record)
{
    g_autoptr(GBytes) bytes = samples_add(paths->locations->samples, record);
    const struct stack *stack = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
    if (!stack || !stack->depth)
        return 0;
    if (record->place && lock_of(stack))
        turns_note(&paths->turns, record);
    return record->place ? add_sleep(paths, bytes, record) : add_sample(paths, bytes);
}

uint32_t paths_add_parked(struct paths *paths, pid_t pid, const uint64_t *frames, size_t depth, bool cut)
{
    struct sample_record record;
    memset(&record, 0, offsetof(struct sample_record, frames));
    record.head = (struct record){RECORD_SAMPLE, pid, pid, 0};
    record.place = 1;
    record.time_ns = now_ns();
    record.depth = MIN(depth, SAMPLE_MAX_WORDS);
    record.cut = cut;
    g_strlcpy(record.comm, "task", sizeof(record.comm));
    for (size_t i = 0; i < record.depth; i++)
        record.frames[i] = frames[i];
    *(struct sleep_cause *)sample_cause(&record) = (struct sleep_cause){.syscall = NO_SYSCALL_OF_OURS};
    return paths_add(paths, &record);
}

uint32_t paths_add_kernel(struct paths *paths, uint32_t table)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(paths->kernels, GUINT_TO_POINTER(table)));
    if (!id) {
        id = number(paths, (struct path){.table = table});
        g_hash_table_insert(paths->kernels, GUINT_TO_POINTER(table), GUINT_TO_POINTER(id));
    }
    return id;
}

static json_t *kernel_record(const struct path *path)
{
    json_t *ids = json_array();
    if (path->table >= TABLE_FIRST_LOCATION)
        json_array_append_new(ids, json_integer(path->table - TABLE_FIRST_LOCATION));
    return json_pack("{ss si s[] so si}", "type", "path", "id", path->id, "frames", "locations", ids, "call",
                     WAIT_KERNEL);
}

/* Python turns each sleep for a length of time into one until a time of the clock. */
static enum wait_call call_of(const struct path *path)
{
    if (lock_of(path->stack))
        return WAIT_LOCK;
    bool until = path->cause.call == WAIT_DEADLINE && g_strcmp0(path->cause.syscall, "clock_nanosleep") == 0;
    for (size_t i = 0; until && i < path->stack->depth; i++)
        if (path->stack->frames[i]->managed)
            return WAIT_SLEEP;
    return path->cause.call;
}

static json_t *cause_record(const struct paths *paths, const struct path *path)
{
    const struct cause *cause = &path->cause;
    const char *lock = lock_of(path->stack);
    const char *variable = path->module && !lock ? symbols_data_name(paths->locations->session->symbols,
                                                                     path->module, cause->word)
                                                 : lock;
    return json_pack("{si so so so}", "call", call_of(path), "syscall", json_text(cause->syscall), "awaited",
                     json_text(cause->awaited ?: cause->sort), "variable", json_text(variable));
}

static json_t *stack_record(struct paths *paths, const struct path *path)
{
    json_t *frames = json_array(), *ids = json_array();
    for (size_t i = 0; i < path->stack->depth; i++)
        json_array_append_new(frames,
                              json_integer(stacks_frame(&paths->locations->stacks, path->stack->frames[i])));
    for (size_t i = 0; path->asleep && i < path->stack->depth; i++)
        paths->waits_in_scope |= site_takes_sample(path->stack->frames[i]);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    locations_of(paths->locations, path->stack, path->asleep, found);
    for (guint i = 0; i < found->len; i++)
        json_array_append_new(ids, json_integer(((struct location *)found->pdata[i])->id));
    json_t *record =
        json_pack("{ss si so so}", "type", "path", "id", path->id, "frames", frames, "locations", ids);
    if (path->asleep)
        json_object_update_new(record, cause_record(paths, path));
    return record;
}

json_t *paths_record(struct paths *paths)
{
    struct path *path = g_queue_pop_head(&paths->unwritten);
    if (!path)
        return NULL;
    json_t *record = path->stack ? stack_record(paths, path) : kernel_record(path);
    path_free(path);
    return record;
}
