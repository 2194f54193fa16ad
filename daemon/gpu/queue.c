#include "daemon/gpu/queue.h"

#include <stddef.h>
#include <sys/eventfd.h>

enum state {
    STATE_CREATED,
    STATE_QUEUED,
    STATE_REPORTED,
};

struct process {
    GQueue pending;
    size_t held; /* events in any state */
    bool forward_progress;
};

struct entry {
    uint64_t id;
    enum state state;
    struct gpu_event event;
    struct process *process;
    struct entry *resume; /* to queue once this one is processed */
    GList in_process, in_all;
};

struct gpu_queue {
    GHashTable *processes; /* pid → struct process */
    GHashTable *entries;   /* id → struct entry */
    GQueue pending;        /* of all processes */
    size_t capacity;
    uint64_t last_id, dropped;
    int notifier;
    gpu_flush_fn *flush;
    void *context;
};

#define KIND(name) (1u << GPU_EVENT_##name)
#define ALL_KINDS (~0u)
#define WAVE_KINDS (KIND(WAVE_STOP) | KIND(WAVE_TERMINATED))
#define CALL_KINDS (KIND(LAUNCH) | KIND(SYNC))
#define FIELD(name) offsetof(struct gpu_event, name), G_SIZEOF_MEMBER(struct gpu_event, name)

static const struct answer {
    unsigned kinds;
    size_t offset, size;
} answers[GPU_QUERIES] = {
    [GPU_QUERY_PROCESS] = {ALL_KINDS, FIELD(pid)},
    [GPU_QUERY_KIND] = {ALL_KINDS, FIELD(kind)},
    [GPU_QUERY_EVENT] = {ALL_KINDS, 0, sizeof(struct gpu_event)},
    [GPU_QUERY_WAVE] = {WAVE_KINDS, FIELD(wave)},
    [GPU_QUERY_BREAKPOINT] = {KIND(BREAKPOINT_RESUME), FIELD(breakpoint)},
    [GPU_QUERY_CLIENT_THREAD] = {KIND(BREAKPOINT_RESUME), FIELD(thread)},
    [GPU_QUERY_RUNTIME_STATE] = {KIND(RUNTIME), FIELD(state)},
    [GPU_QUERY_QUEUE] = {KIND(QUEUE_ERROR), FIELD(queue)},
    [GPU_QUERY_CALL] = {CALL_KINDS, FIELD(call)},
};

int gpu_queue_new(size_t capacity, gpu_flush_fn *flush, void *context, struct gpu_queue **queue)
{
    int notifier = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (notifier < 0)
        return -errno;
    *queue = g_new(struct gpu_queue, 1);
    **queue = (struct gpu_queue){
        .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .capacity = capacity,
        .notifier = notifier,
        .flush = flush,
        .context = context,
    };
    return 0;
}

void gpu_queue_free(struct gpu_queue *queue)
{
    if (!queue)
        return;
    g_hash_table_unref(queue->entries);
    g_hash_table_unref(queue->processes);
    fd_close(&queue->notifier);
    g_free(queue);
}

int gpu_queue_notifier(const struct gpu_queue *queue)
{
    return queue->notifier;
}

uint64_t gpu_queue_dropped(const struct gpu_queue *queue)
{
    return queue->dropped;
}

static struct process *find_process(const struct gpu_queue *queue, pid_t pid)
{
    return g_hash_table_lookup(queue->processes, GINT_TO_POINTER(pid));
}

static struct entry *find_reported(const struct gpu_queue *queue, uint64_t id)
{
    struct entry *entry = g_hash_table_lookup(queue->entries, &id);
    return entry && entry->state == STATE_REPORTED ? entry : NULL;
}

static struct entry *create(struct gpu_queue *queue, struct process *process, const struct gpu_event *event)
{
    struct entry *entry = g_new0(struct entry, 1);
    entry->id = ++queue->last_id;
    entry->event = *event;
    entry->process = process;
    entry->in_process.data = entry->in_all.data = entry;
    process->held++;
    g_hash_table_insert(queue->entries, &entry->id, entry);
    return entry;
}

static void enqueue(struct gpu_queue *queue, struct entry *entry)
{
    if (g_queue_is_empty(&queue->pending))
        eventfd_write(queue->notifier, 1);
    entry->state = STATE_QUEUED;
    g_queue_push_tail_link(&entry->process->pending, &entry->in_process);
    g_queue_push_tail_link(&queue->pending, &entry->in_all);
}

static void dequeue(struct gpu_queue *queue, struct entry *entry)
{
    g_queue_unlink(&entry->process->pending, &entry->in_process);
    g_queue_unlink(&queue->pending, &entry->in_all);
    entry->state = STATE_REPORTED;
    eventfd_t count;
    if (g_queue_is_empty(&queue->pending))
        eventfd_read(queue->notifier, &count);
}

int gpu_queue_attach(struct gpu_queue *queue, pid_t pid)
{
    if (pid <= 0)
        return -EINVAL;
    if (find_process(queue, pid))
        return -EEXIST;
    struct process *process = g_new0(struct process, 1);
    process->forward_progress = true;
    g_hash_table_insert(queue->processes, GINT_TO_POINTER(pid), process);
    return 0;
}

static gboolean belongs_to(void *id G_GNUC_UNUSED, void *entry, void *process)
{
    return ((struct entry *)entry)->process == process;
}

int gpu_queue_detach(struct gpu_queue *queue, pid_t pid)
{
    struct process *process = find_process(queue, pid);
    if (!process)
        return -ESRCH;
    while (!g_queue_is_empty(&process->pending))
        dequeue(queue, g_queue_peek_head(&process->pending));
    g_hash_table_foreach_remove(queue->entries, belongs_to, process);
    g_hash_table_remove(queue->processes, GINT_TO_POINTER(pid));
    return 0;
}

int gpu_queue_set_forward_progress(struct gpu_queue *queue, pid_t pid, bool wanted)
{
    struct process *process = find_process(queue, pid);
    if (!process)
        return -ESRCH;
    process->forward_progress = wanted;
    return 0;
}

int gpu_queue_push(struct gpu_queue *queue, const struct gpu_event *event)
{
    struct process *process = find_process(queue, event->pid);
    if (!process)
        return -ESRCH;
    if (event->kind == GPU_EVENT_NONE || event->kind >= GPU_EVENT_KINDS ||
        event->kind == GPU_EVENT_BREAKPOINT_RESUME)
        return -EINVAL;

    bool chained = event->kind == GPU_EVENT_OBJECTS_UPDATED && event->breakpoint;
    bool frequent = (1u << event->kind) & (WAVE_KINDS | CALL_KINDS);
    if (process->held + chained >= queue->capacity * (frequent ? 1 : 2)) {
        queue->dropped++;
        return -ENOBUFS;
    }
    struct entry *entry = create(queue, process, event);
    if (chained) {
        entry->resume = create(queue, process, event);
        entry->resume->event.kind = GPU_EVENT_BREAKPOINT_RESUME;
    }
    enqueue(queue, entry);
    return 0;
}

int gpu_queue_next(struct gpu_queue *queue, pid_t pid, uint64_t *id, enum gpu_event_kind *kind)
{
    struct process *process = find_process(queue, pid);
    if (!process && pid != GPU_ANY_PROCESS)
        return -ESRCH;
    if (!id || !kind)
        return -EINVAL;
    struct entry *entry = g_queue_peek_head(process ? &process->pending : &queue->pending);
    if (entry)
        dequeue(queue, entry);
    *id = entry ? entry->id : 0;
    *kind = entry ? entry->event.kind : GPU_EVENT_NONE;
    return 0;
}

int gpu_queue_get_info(const struct gpu_queue *queue, uint64_t id, enum gpu_query query, size_t size,
                       void *value)
{
    const struct entry *entry = find_reported(queue, id);
    if (!entry)
        return -ENOENT;
    if (!value || query >= GPU_QUERIES || !(answers[query].kinds & (1u << entry->event.kind)))
        return -EINVAL;
    if (size != answers[query].size)
        return -EMSGSIZE;
    memcpy(value, (const char *)&entry->event + answers[query].offset, size);
    return 0;
}

int gpu_queue_processed(struct gpu_queue *queue, uint64_t id)
{
    struct entry *entry = find_reported(queue, id);
    if (!entry)
        return -ENOENT;
    if (entry->resume) {
        queue->flush(queue->context, entry->event.pid, entry->process->forward_progress);
        enqueue(queue, entry->resume);
    }
    entry->process->held--;
    g_hash_table_remove(queue->entries, &id);
    return 0;
}
