#include "daemon/gpu/queue.h"

#include <criterion/criterion.h>
#include <poll.h>

enum {
    CAPACITY = 6,
    PROCESSES = 3
};

static struct gpu_queue *queue;
static unsigned flushes, resumed;

static void flush(void *context G_GNUC_UNUSED, pid_t pid G_GNUC_UNUSED, bool resume)
{
    flushes++;
    resumed += resume;
}

static void setup(void)
{
    cr_assert_eq(gpu_queue_new(CAPACITY, flush, NULL, &queue), 0);
    for (pid_t pid = 1; pid <= PROCESSES; pid++)
        cr_assert_eq(gpu_queue_attach(queue, pid), 0);
}

static void teardown(void)
{
    gpu_queue_free(queue);
}

TestSuite(queue, .init = setup, .fini = teardown);

static uint64_t next_is(pid_t pid, enum gpu_event_kind wanted)
{
    uint64_t id;
    enum gpu_event_kind kind;
    cr_assert_eq(gpu_queue_next(queue, pid, &id, &kind), 0);
    cr_assert_eq(kind, wanted);
    cr_assert_eq(id == 0, kind == GPU_EVENT_NONE);
    return id;
}

Test(queue, each_misuse_has_its_error)
{
    uint64_t id, wave;
    enum gpu_event_kind kind;
    cr_assert_eq(gpu_queue_attach(queue, 1), -EEXIST);
    cr_assert_eq(gpu_queue_next(queue, 99, &id, &kind), -ESRCH);
    cr_assert_eq(gpu_queue_next(queue, 1, NULL, &kind), -EINVAL);
    cr_assert_eq(gpu_queue_push(queue, &(struct gpu_event){.kind = GPU_EVENT_SYNC, .pid = 99}), -ESRCH);
    cr_assert_eq(gpu_queue_push(queue, &(struct gpu_event){.kind = GPU_EVENT_BREAKPOINT_RESUME, .pid = 1}),
                 -EINVAL);
    next_is(GPU_ANY_PROCESS, GPU_EVENT_NONE);

    gpu_queue_push(queue, &(struct gpu_event){.kind = GPU_EVENT_WAVE_STOP, .pid = 1, .wave = 42});
    cr_assert_eq(gpu_queue_get_info(queue, 1, GPU_QUERY_WAVE, sizeof(wave), &wave), -ENOENT);
    cr_assert_eq(gpu_queue_processed(queue, 1), -ENOENT);
    cr_assert_eq(next_is(1, GPU_EVENT_WAVE_STOP), 1);
    cr_assert_eq(gpu_queue_get_info(queue, 1, GPU_QUERY_WAVE, 4, &wave), -EMSGSIZE);
    cr_assert_eq(gpu_queue_get_info(queue, 1, GPU_QUERY_WAVE, sizeof(wave), NULL), -EINVAL);
    cr_assert_eq(gpu_queue_get_info(queue, 1, GPU_QUERIES, sizeof(wave), &wave), -EINVAL);
    cr_assert_eq(gpu_queue_get_info(queue, 1, GPU_QUERY_WAVE, sizeof(wave), &wave), 0);
    cr_assert_eq(wave, 42);
    cr_assert_eq(gpu_queue_processed(queue, 1), 0);
    cr_assert_eq(gpu_queue_processed(queue, 1), -ENOENT);
    cr_assert_eq(gpu_queue_get_info(queue, 1, GPU_QUERY_WAVE, sizeof(wave), &wave), -ENOENT);
}

Test(queue, a_query_fits_only_its_kinds)
{
    static const size_t sizes[GPU_QUERIES] = {4, 4, sizeof(struct gpu_event), 8, 8, 4,
                                              4, 8, sizeof(struct gpu_call)};
    static const struct {
        enum gpu_event_kind kind;
        const char *fits; /* by enum gpu_query */
    } rows[] = {
        {GPU_EVENT_RUNTIME, "xxx...x.."},
        {GPU_EVENT_OBJECTS_UPDATED, "xxx......"},
        {GPU_EVENT_BREAKPOINT_RESUME, "xxx.xx..."},
        {GPU_EVENT_WAVE_STOP, "xxxx....."},
        {GPU_EVENT_WAVE_TERMINATED, "xxxx....."},
        {GPU_EVENT_QUEUE_ERROR, "xxx....x."},
        {GPU_EVENT_LAUNCH, "xxx.....x"},
        {GPU_EVENT_SYNC, "xxx.....x"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct gpu_event value = {.kind = rows[i].kind, .pid = 1, .breakpoint = 5};
        gpu_queue_push(queue, &value);
        uint64_t id = next_is(1, rows[i].kind);
        for (int query = 0; query < GPU_QUERIES; query++)
            cr_assert_eq(gpu_queue_get_info(queue, id, query, sizes[query], &value),
                         rows[i].fits[query] == 'x' ? 0 : -EINVAL, "kind %d, query %d", rows[i].kind, query);
        gpu_queue_processed(queue, id);
    }
}

Test(queue, a_list_update_flushes_and_resumes_only_if_progress_is_wanted)
{
    for (unsigned round = 0; round < 2; round++) {
        gpu_queue_set_forward_progress(queue, 1, round);
        gpu_queue_push(queue,
                       &(struct gpu_event){.kind = GPU_EVENT_OBJECTS_UPDATED, .pid = 1, .breakpoint = 5});
        uint64_t update = next_is(1, GPU_EVENT_OBJECTS_UPDATED);
        next_is(1, GPU_EVENT_NONE);
        cr_assert_eq(flushes, round);
        gpu_queue_processed(queue, update);
        cr_assert(flushes == round + 1 && resumed == round);
        gpu_queue_processed(queue, next_is(1, GPU_EVENT_BREAKPOINT_RESUME));
    }
}

Test(queue, an_event_prints_as_one_line)
{
    json_auto_t *event = gpu_event_to_json(
        &(struct gpu_event){.kind = GPU_EVENT_WAVE_TERMINATED, .pid = 3, .runtime = "dbgapi", .wave = 8});
    cr_assert_str_eq(json_string_value(json_object_get(event, "text")),
                     "wave-command-terminated pid=3 runtime=dbgapi wave=8");
}

/* The model keeps events in two plain lists. Each is known by a serial number, which rides in `time_ns`. */
struct modelled {
    struct gpu_event event;
    uint64_t id;
};

struct model {
    GArray *pending, *reported;
    GHashTable *seen_ids;
    int64_t serial;
    uint64_t dropped;
    unsigned resumes;
};

static struct modelled *at(GArray *list, guint i)
{
    return &g_array_index(list, struct modelled, i);
}

static bool is_chained(const struct gpu_event *event)
{
    return event->kind == GPU_EVENT_OBJECTS_UPDATED && event->breakpoint;
}

static size_t held_in(GArray *list, pid_t pid)
{
    size_t held = 0;
    for (guint i = 0; i < list->len; i++)
        held += at(list, i)->event.pid == pid ? 1 + is_chained(&at(list, i)->event) : 0;
    return held;
}

static void model_push(struct model *model, pid_t pid, GRand *random)
{
    static const enum gpu_event_kind kinds[] = {GPU_EVENT_LAUNCH,      GPU_EVENT_SYNC,
                                                GPU_EVENT_WAVE_STOP,   GPU_EVENT_RUNTIME,
                                                GPU_EVENT_QUEUE_ERROR, GPU_EVENT_OBJECTS_UPDATED};
    int choice = g_rand_int_range(random, 0, G_N_ELEMENTS(kinds));
    struct modelled item = {.event = {.kind = kinds[choice],
                                      .pid = pid,
                                      .time_ns = ++model->serial,
                                      .breakpoint = g_rand_boolean(random)}};
    size_t needed =
        held_in(model->pending, pid) + held_in(model->reported, pid) + 1 + is_chained(&item.event);
    bool fits = needed <= (choice < 3 ? CAPACITY : 2 * CAPACITY);
    cr_assert_eq(gpu_queue_push(queue, &item.event), fits ? 0 : -ENOBUFS);
    if (fits)
        g_array_append_val(model->pending, item);
    model->dropped += !fits;
}

static void model_next(struct model *model, pid_t pid)
{
    guint i = 0;
    while (i < model->pending->len && pid != GPU_ANY_PROCESS && at(model->pending, i)->event.pid != pid)
        i++;
    if (i == model->pending->len) {
        next_is(pid, GPU_EVENT_NONE);
        return;
    }
    struct modelled item = *at(model->pending, i);
    struct gpu_event event;
    item.id = next_is(pid, item.event.kind);
    cr_assert(g_hash_table_add(model->seen_ids, GSIZE_TO_POINTER(item.id)), "reported twice");
    cr_assert_eq(gpu_queue_get_info(queue, item.id, GPU_QUERY_EVENT, sizeof(event), &event), 0);
    cr_assert_eq(event.time_ns, item.event.time_ns);
    g_array_remove_index(model->pending, i);
    g_array_append_val(model->reported, item);
}

static void model_process(struct model *model, uint64_t id)
{
    guint i = 0;
    while (i < model->reported->len && at(model->reported, i)->id != id)
        i++;
    cr_assert_eq(gpu_queue_processed(queue, id), i < model->reported->len ? 0 : -ENOENT);
    if (i == model->reported->len)
        return;
    struct modelled item = *at(model->reported, i);
    g_array_remove_index(model->reported, i);
    if (is_chained(&item.event)) {
        item.event.kind = GPU_EVENT_BREAKPOINT_RESUME;
        g_array_append_val(model->pending, item);
        model->resumes++;
    }
}

static void forget(GArray *list, pid_t pid)
{
    for (guint i = list->len; i--;)
        if (at(list, i)->event.pid == pid)
            g_array_remove_index(list, i);
}

static void model_step(struct model *model, GRand *random)
{
    pid_t pid = g_rand_int_range(random, 1, PROCESSES + 1);
    int choice = g_rand_int_range(random, 0, 100);
    if (choice < 35) {
        model_push(model, pid, random);
    } else if (choice < 65) {
        model_next(model, g_rand_boolean(random) ? pid : GPU_ANY_PROCESS);
    } else if (choice < 90 && model->reported->len) {
        model_process(model, at(model->reported, g_rand_int_range(random, 0, model->reported->len))->id);
    } else if (choice < 99) {
        model_process(model, g_hash_table_size(model->seen_ids) + g_rand_int_range(random, 0, 40));
    } else {
        cr_assert(gpu_queue_detach(queue, pid) == 0 && gpu_queue_attach(queue, pid) == 0);
        forget(model->pending, pid);
        forget(model->reported, pid);
    }
}

Test(queue, no_order_of_calls_loses_repeats_or_reorders_an_event)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct modelled));
    g_autoptr(GArray) reported = g_array_new(FALSE, FALSE, sizeof(struct modelled));
    g_autoptr(GHashTable) seen_ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct model model = {.pending = pending, .reported = reported, .seen_ids = seen_ids};
    for (int step = 0; step < 100000; step++) {
        model_step(&model, random);
        cr_assert_eq(poll(&(struct pollfd){.fd = gpu_queue_notifier(queue), .events = POLLIN}, 1, 0),
                     pending->len > 0);
    }
    while (pending->len)
        model_next(&model, GPU_ANY_PROCESS);
    next_is(GPU_ANY_PROCESS, GPU_EVENT_NONE);
    cr_assert(model.dropped > 100 && model.resumes > 100);
    cr_assert_eq(gpu_queue_dropped(queue), model.dropped);
    cr_assert_eq(flushes, model.resumes);
}
