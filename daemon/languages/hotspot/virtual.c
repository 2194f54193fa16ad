#include "daemon/languages/hotspot/virtual.h"

#include "daemon/languages/hotspot/chunk.h"
#include "daemon/languages/hotspot/heap.h"
#include "daemon/languages/language.h"
#include "profile/task_state.h"

#define MOST_OF_SET 96 /* of a larger one, about so many are drawn */
#define MOST_BINS 65536
#define BINS_AT_ONCE 512
#define MOST_IN_BIN 16
#define MOST_CHUNKS 16
#define MOST_CHUNK_WORDS 16384
#define CACHE_LASTS_NS NS_PER_S

enum class {
    THREAD,
    VIRTUAL,
    CONTINUATION,
    CHUNK,
    REFERENCE,
    VIEW,
    MAP,
    NODE,
    CONTAINERS,
    ROOT,
    PER_TASK,
    SHARED_CONTAINER,
    CLASSES
};

static const char *const class_names[CLASSES + 1] = {
    [THREAD] = "java/lang/Thread",
    [VIRTUAL] = "java/lang/VirtualThread",
    [CONTINUATION] = "jdk/internal/vm/Continuation",
    [CHUNK] = "jdk/internal/vm/StackChunk",
    [REFERENCE] = "java/lang/ref/Reference",
    [VIEW] = "java/util/concurrent/ConcurrentHashMap$CollectionView",
    [MAP] = "java/util/concurrent/ConcurrentHashMap",
    [NODE] = "java/util/concurrent/ConcurrentHashMap$Node",
    [CONTAINERS] = "jdk/internal/vm/ThreadContainers",
    [ROOT] = "jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer",
    [PER_TASK] = "java/util/concurrent/ThreadPerTaskExecutor",
    [SHARED_CONTAINER] = "jdk/internal/vm/SharedThreadContainer",
};

enum field {
    THREAD_ID,
    THREAD_BLOCKER,
    VIRTUAL_SCHEDULER,
    VIRTUAL_STATE,
    VIRTUAL_CONTINUATION,
    CONTINUATION_TAIL,
    CHUNK_PARENT,
    CHUNK_SP,
    CHUNK_BOTTOM,
    REFERENT,
    VIEW_MAP,
    MAP_TABLE,
    NODE_KEY,
    NODE_NEXT,
    REGISTRY,
    ROOT_THREADS,
    PER_TASK_THREADS,
    SHARED_THREADS,
    FIELDS
};

static const struct {
    enum class class;
    const char *name;
} field_names[FIELDS] = {
    [THREAD_ID] = {THREAD, "tid"},
    [THREAD_BLOCKER] = {THREAD, "parkBlocker"},
    [VIRTUAL_SCHEDULER] = {VIRTUAL, "DEFAULT_SCHEDULER"},
    [VIRTUAL_STATE] = {VIRTUAL, "state"},
    [VIRTUAL_CONTINUATION] = {VIRTUAL, "cont"},
    [CONTINUATION_TAIL] = {CONTINUATION, "tail"},
    [CHUNK_PARENT] = {CHUNK, "parent"},
    [CHUNK_SP] = {CHUNK, "sp"},
    [CHUNK_BOTTOM] = {CHUNK, "bottom"},
    [REFERENT] = {REFERENCE, "referent"},
    [VIEW_MAP] = {VIEW, "map"},
    [MAP_TABLE] = {MAP, "table"},
    [NODE_KEY] = {NODE, "key"},
    [NODE_NEXT] = {NODE, "next"},
    [REGISTRY] = {CONTAINERS, "CONTAINER_REGISTRY"},
    [ROOT_THREADS] = {ROOT, "VTHREADS"},
    [PER_TASK_THREADS] = {PER_TASK, "threads"},
    [SHARED_THREADS] = {SHARED_CONTAINER, "virtualThreads"},
};

/* Values of VirtualThread.state, as bits. In any other it has a carrier, or no frames. */
#define PARKED (1U << 4 | 1U << 7 | 1U << 16 | 1U << 18)
#define AT_MONITOR (1U << 13)
#define READY (1U << 9 | 1U << 11 | 1U << 14)

struct virtual_threads {
    struct java_heap heap;
    uint64_t classes[CLASSES], fields[FIELDS], latest_class, chunk_size;
    GHashTable *code;
    int64_t code_until_ns;
    GHashTable *stamps, *last_stamps; /* by thread id, a hash of its frames */
    uint64_t looks;
    uint32_t first_bin; /* of a set that is too large */
    bool any;           /* was ever found */
};

struct virtual_threads *virtual_threads_new(const struct remote *remote, const struct jvm *jvm)
{
    struct virtual_threads threads = {0};
    if (!java_heap_init(&threads.heap, remote, jvm))
        return NULL;
    threads.code = chunk_cache_new();
    threads.stamps = g_hash_table_new(NULL, NULL);
    threads.last_stamps = g_hash_table_new(NULL, NULL);
    return g_memdup2(&threads, sizeof(threads));
}

void virtual_threads_free(struct virtual_threads *threads)
{
    if (!threads)
        return;
    g_hash_table_unref(threads->code);
    g_hash_table_unref(threads->stamps);
    g_hash_table_unref(threads->last_stamps);
    g_free(threads);
}

static void learn_classes(struct virtual_threads *threads)
{
    uint64_t before = threads->latest_class;
    threads->latest_class = java_find_classes(&threads->heap, class_names, threads->classes, before);
    for (int i = 0; i < FIELDS && threads->latest_class != before; i++)
        if (!threads->fields[i] && threads->classes[field_names[i].class])
            threads->fields[i] =
                java_field(&threads->heap, threads->classes[field_names[i].class], field_names[i].name);
    threads->chunk_size = threads->chunk_size ?: java_instance_size(&threads->heap, threads->classes[CHUNK]);
}

static uint64_t value_of(const struct virtual_threads *threads, uint64_t object, enum field field)
{
    return java_reference_at(&threads->heap, object, threads->fields[field]);
}

static uint64_t static_of(const struct virtual_threads *threads, enum field field)
{
    return value_of(threads, java_statics(&threads->heap, threads->classes[field_names[field].class]), field);
}

/* Appends the members of a ConcurrentHashMap's key set, or those in a run of its bins. Returns for how many
 * each stands. */
static double read_set(const struct virtual_threads *threads, uint64_t set, GArray *members)
{
    const struct java_heap *heap = &threads->heap;
    uint64_t table = value_of(threads, value_of(threads, set, VIEW_MAP), MAP_TABLE), bins[BINS_AT_ONCE];
    uint32_t length = java_array_length(heap, table), read = 0;
    while (read < MIN(length, MOST_BINS) && members->len < MOST_OF_SET) {
        uint32_t first = (threads->first_bin + read) % length,
                 count = MIN(MIN(length - first, length - read), BINS_AT_ONCE);
        if (!java_array_read(heap, table, first, count, bins))
            break;
        for (uint32_t i = 0; i < count && members->len < MOST_OF_SET; i++, read++) {
            for (uint64_t depth = 0, address = bins[i]; address && depth < MOST_IN_BIN; depth++) {
                struct java_object node = java_object_at(heap, address);
                g_array_append_vals(members,
                                    (uint64_t[]){java_reference(heap, &node, threads->fields[NODE_KEY])}, 1);
                address = java_reference(heap, &node, threads->fields[NODE_NEXT]);
            }
        }
    }
    return read ? (double)length / read : 1;
}

/* Returns a hash of the frames' words, which hold times and new objects once it has run; or 0. */
static uint32_t read_frames(const struct virtual_threads *threads, uint64_t address, GArray *frames)
{
    const struct java_heap *heap = &threads->heap;
    uint32_t stamp = 0;
    for (unsigned i = 0; address && i < MOST_CHUNKS; i++) {
        struct java_object chunk = java_object_at(heap, address);
        uint64_t sp = java_number(&chunk, threads->fields[CHUNK_SP], sizeof(int));
        uint64_t bottom = java_number(&chunk, threads->fields[CHUNK_BOTTOM], sizeof(int));
        size_t count = sp < bottom ? MIN(bottom - sp + 2, MOST_CHUNK_WORDS) : 0;
        g_autofree uint64_t *words = g_new(uint64_t, count + 1);
        if (chunk.class != threads->classes[CHUNK] ||
            !remote_read(heap->remote, address + threads->chunk_size + (sp - 2) * sizeof(*words), words,
                         count * sizeof(*words)) ||
            !chunk_walk(heap->remote, heap->jvm, threads->code, words, count, frames))
            return 0;
        for (size_t j = 0; j < count; j++)
            stamp = mix(stamp, words[j]) | 1;
        address = java_reference(heap, &chunk, threads->fields[CHUNK_PARENT]);
    }
    return stamp;
}

static void add_thread(struct virtual_threads *threads, uint64_t address, double weight, GArray *tasks)
{
    const struct java_heap *heap = &threads->heap;
    struct java_object thread = java_object_at(heap, address);
    if (thread.class != threads->classes[VIRTUAL])
        return;
    threads->any = true;
    uint64_t number = java_number(&thread, threads->fields[VIRTUAL_STATE], sizeof(int));
    uint32_t state = number < 32 ? 1U << number : 0;
    if (!(state & (PARKED | AT_MONITOR | READY)) || tasks->len == TASKS_PER_LOOK)
        return;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct managed_frame));
    if (state == AT_MONITOR)
        g_array_append_val(frames, (struct managed_frame){.code = VIRTUAL_AT_MONITOR});
    uint64_t continuation = java_reference(heap, &thread, threads->fields[VIRTUAL_CONTINUATION]);
    uint32_t stamp = read_frames(threads, value_of(threads, continuation, CONTINUATION_TAIL), frames);
    if (!stamp)
        return;
    void *id = GSIZE_TO_POINTER(java_number(&thread, threads->fields[THREAD_ID], sizeof(uint64_t)));
    uint32_t last = GPOINTER_TO_UINT(g_hash_table_lookup(threads->last_stamps, id));
    g_hash_table_insert(threads->stamps, id, GUINT_TO_POINTER(stamp));
    bool unseen = !last && (!threads->looks || (weight > 1 && threads->looks % TASK_LOOKS_PER_DRAW == 0));
    struct managed_task task = {state & READY   ? TASK_READY
                                : unseen        ? TASK_UNSEEN
                                : stamp == last ? TASK_STILL
                                                : TASK_MOVED,
                                weight, java_reference(heap, &thread, threads->fields[THREAD_BLOCKER]),
                                g_steal_pointer(&frames)};
    g_array_append_val(tasks, task);
}

static void add_set(struct virtual_threads *threads, uint64_t set, double weight, GArray *tasks)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(uint64_t));
    weight *= read_set(threads, set, members);
    array_foreach(const uint64_t, address, members)
        add_thread(threads, *address, weight, tasks);
}

bool virtual_threads_look(struct virtual_threads *threads, GArray *tasks)
{
    learn_classes(threads);
    if (!static_of(threads, VIRTUAL_SCHEDULER))
        return false;
    if (now_ns() > threads->code_until_ns) {
        g_hash_table_remove_all(threads->code);
        threads->code_until_ns = now_ns() + CACHE_LASTS_NS;
    }
    if (threads->looks % TASK_LOOKS_PER_DRAW == 0)
        threads->first_bin = mix(threads->looks, now_ns());
    add_set(threads, static_of(threads, ROOT_THREADS), 1, tasks);
    g_autoptr(GArray) containers = g_array_new(false, false, sizeof(uint64_t));
    double weight = read_set(threads, static_of(threads, REGISTRY), containers);
    array_foreach(const uint64_t, reference, containers) {
        struct java_object container =
            java_object_at(&threads->heap, value_of(threads, *reference, REFERENT));
        for (enum field set = PER_TASK_THREADS; set <= SHARED_THREADS; set++)
            if (container.class == threads->classes[field_names[set].class])
                add_set(threads, java_reference(&threads->heap, &container, threads->fields[set]), weight,
                        tasks);
    }
    GHashTable *stamps = threads->stamps;
    g_hash_table_remove_all(threads->stamps = threads->last_stamps);
    threads->last_stamps = stamps;
    threads->looks++;
    return threads->any;
}
