#include "daemon/languages/python/timers.h"

#include "profile/task_state.h"

#define OBJECT_TYPE 8
#define FLOAT_VALUE 16
#define NUMBER_DIGITS 24
#define DICT_USED 16
#define DICT_KEYS 32
#define DICT_VALUES 40
#define MODULE_DICT 16
#define SET_MASK 32
#define SET_TABLE 40
#define REFERENCE_OBJECT 16
#define TASK_WORDS 32
#define NODE_PREVIOUS 8
#define NODE_COROUTINE (-24) /* of a task's place in its thread's list */
#define STACK_TOP 64         /* of a frame: its address, its index, or in 3.10 its start */
#define OLD_STACK_DEPTH 80

#define MOST_ENTRIES 65536 /* of a dict */
#define MOST_SLOTS 512     /* of the set, in one look; of more, a stretch is drawn */
#define MOST_TASKS 256     /* of the lists, the newest */
#define MOST_THREADS 64
#define MOST_DEPTH 64

struct looker {
    const struct remote *remote;
    const struct python_version *version;
    struct python_timers *timers;
    GArray *tasks;
};

/* From 3.14 on, a frame's references have flags in their low bits. */
static uint64_t object_at(const struct remote *remote, uint64_t address)
{
    return remote_word(remote, address) & ~UINT64_C(7);
}

static bool has_type(const struct remote *remote, uint64_t object, uint64_t type)
{
    return object && remote_word(remote, object + OBJECT_TYPE) == type;
}

static char *text_of(const struct looker *looker, uint64_t object)
{
    return python_read_text(looker->remote, &looker->version->layout, object, &(uint32_t){0}) ?: g_strdup("");
}

static uint64_t dict_lookup(const struct looker *looker, uint64_t dict, const char *name)
{
    const struct remote *remote = looker->remote;
    uint64_t keys = dict ? remote_word(remote, dict + DICT_KEYS) : 0, head[5];
    if (!remote_read(remote, keys, head, sizeof(head)))
        return 0;
    bool old = looker->version->minor == 10, hashed = old || !(head[1] >> 16 & 0xff);
    uint64_t indexes =
        old ? head[1] << ((head[1] > 0xff) + (head[1] > 0xffff)) : UINT64_C(1) << (head[1] >> 8 & 31);
    uint64_t count = MIN(head[3 + old], MOST_ENTRIES), width = 2 + hashed;
    g_autofree uint64_t *entries = g_new(uint64_t, count * width + 1);
    if (!remote_read(remote, keys + (old ? 40 : 32) + indexes, entries, 8 * count * width))
        return 0;
    for (const uint64_t *key = entries + hashed; key < entries + count * width; key += width) {
        bool fits = *key && remote_word(remote, *key + offsetof(struct python_text, length)) == strlen(name);
        g_autofree char *text = fits ? text_of(looker, *key) : NULL;
        if (g_strcmp0(text, name) == 0)
            return key[1];
    }
    return 0;
}

/* The set is a WeakSet's first attribute, which each version keeps elsewhere, and differently once it has a
 * dict. */
static uint64_t find_set(const struct looker *looker, uint64_t modules)
{
    const struct remote *remote = looker->remote;
    uint64_t module = dict_lookup(looker, modules, "asyncio.tasks");
    uint64_t weak = dict_lookup(looker, module ? remote_word(remote, module + MODULE_DICT) : 0,
                                looker->version->minor < 12 ? "_all_tasks" : "_scheduled_tasks");
    uint64_t before = remote_word(remote, weak - 24);
    const uint64_t places[] = {weak + 24, remote_word(remote, weak - 32), before + 1,
                               remote_word(remote, before + DICT_VALUES),
                               remote_word(remote, remote_word(remote, weak + 16) + DICT_VALUES)};
    for (size_t i = 0; weak && i < G_N_ELEMENTS(places); i++)
        if (has_type(remote, remote_word(remote, places[i]), looker->timers->set_type))
            return remote_word(remote, places[i]);
    return 0;
}

/* What a frame awaits is on top of its stack, or in 3.15 just below. 0 if that is no coroutine. */
static uint64_t awaited_by(const struct looker *looker, uint64_t frame)
{
    const struct remote *remote = looker->remote;
    unsigned minor = looker->version->minor;
    uint64_t top = remote_word(remote, frame + STACK_TOP);
    if (minor == 10)
        top += 8 * remote_number(remote, frame + OLD_STACK_DEPTH, sizeof(uint32_t));
    else if (minor < 14)
        top = frame + looker->version->frame_locals + 8 * (uint64_t)(uint32_t)top;
    uint64_t awaited = object_at(remote, top - (minor < 15 ? 8 : 16));
    return has_type(remote, awaited, looker->timers->coroutine_type) ? awaited : 0;
}

/* 0 unless it is suspended. */
static uint64_t frame_of(const struct looker *looker, uint64_t coroutine)
{
    const struct python_version *version = looker->version;
    uint64_t frame = coroutine + version->coroutine_frame;
    if (version->minor == 10)
        coroutine = frame = remote_word(looker->remote, frame);
    return remote_number(looker->remote, coroutine + version->coroutine_state, 1) == version->suspended
               ? frame
               : 0;
}

static bool is_sleep(const struct looker *looker, uint64_t code)
{
    const struct python_layout *layout = &looker->version->layout;
    if (looker->timers->sleep)
        return code == looker->timers->sleep;
    g_autofree char *name = text_of(looker, remote_word(looker->remote, code + layout->code_name));
    g_autofree char *file = g_str_equal(name, "sleep")
                                ? text_of(looker, remote_word(looker->remote, code + layout->code_file))
                                : NULL;
    looker->timers->sleep = file && g_str_has_suffix(file, "asyncio/tasks.py") ? code : 0;
    return looker->timers->sleep;
}

static double seconds_of(const struct looker *looker, uint64_t number)
{
    double seconds = 0;
    if (has_type(looker->remote, number, looker->timers->float_type))
        return remote_read(looker->remote, number + FLOAT_VALUE, &seconds, sizeof(seconds)) ? seconds : 0;
    return (double)remote_number(looker->remote, number + NUMBER_DIGITS, sizeof(uint32_t));
}

static void look_at_coroutine(const struct looker *looker, uint64_t coroutine, double weight)
{
    const struct remote *remote = looker->remote;
    const struct python_layout *layout = &looker->version->layout;
    uint64_t frames[MOST_DEPTH];
    size_t depth = 0;
    while (coroutine && depth < MOST_DEPTH && (frames[depth] = frame_of(looker, coroutine)))
        coroutine = awaited_by(looker, frames[depth++]);
    if (!depth || !is_sleep(looker, object_at(remote, frames[depth - 1] + layout->frame_code)))
        return;
    double length_us =
        1e6 * seconds_of(looker, object_at(remote, frames[depth - 1] + looker->version->frame_locals));
    if (!(length_us >= 1 && length_us < TIMER_MOST_US))
        return;
    struct managed_task task = {TASK_UNSEEN, weight, (uint64_t)length_us,
                                g_array_new(false, false, sizeof(struct managed_frame))};
    while (depth--) {
        struct managed_frame frame = python_frame_at(remote, looker->version, frames[depth]);
        g_array_append_val(task.frames, frame);
    }
    g_array_append_val(looker->tasks, task);
}

/* Where a task has it changes even between releases of one version. */
static uint64_t coroutine_of(const struct looker *looker, uint64_t task)
{
    struct python_timers *timers = looker->timers;
    for (uint32_t i = 0; i < TASK_WORDS; i++) {
        uint32_t offset = i ? 8 * i : timers->task_coroutine;
        uint64_t object = remote_word(looker->remote, task + offset);
        if (has_type(looker->remote, object, timers->coroutine_type)) {
            timers->task_coroutine = offset;
            return object;
        }
    }
    return 0;
}

static void look_at_set(const struct looker *looker)
{
    const struct remote *remote = looker->remote;
    struct python_timers *timers = looker->timers;
    uint64_t modules = remote_word(remote, timers->interpreter + looker->version->interpreter_modules);
    if (!timers->set && timers->modules_seen != remote_word(remote, modules + DICT_USED)) {
        timers->modules_seen = remote_word(remote, modules + DICT_USED);
        timers->set = find_set(looker, modules);
    }
    uint64_t size = timers->set ? (uint32_t)remote_word(remote, timers->set + SET_MASK) + 1ULL : 0,
             count = MIN(size, MOST_SLOTS);
    struct {
        uint64_t reference;
        int64_t hash; /* -1 where one was removed */
    } slots[MOST_SLOTS];
    if (!count || !remote_read(remote,
                               remote_word(remote, timers->set + SET_TABLE) +
                                   sizeof(slots) * (g_random_int() % (size / count)),
                               slots, count * sizeof(*slots)))
        return;
    for (uint64_t i = 0; i < count; i++)
        if (slots[i].reference && slots[i].hash != -1)
            look_at_coroutine(
                looker, coroutine_of(looker, remote_word(remote, slots[i].reference + REFERENCE_OBJECT)),
                (double)size / (double)count);
}

static void look_at_lists(const struct looker *looker)
{
    const struct remote *remote = looker->remote;
    uint64_t state =
        remote_word(remote, looker->timers->interpreter + looker->version->layout.interpreter_threads);
    for (int left = MOST_TASKS, threads = 0; state && threads++ < MOST_THREADS;
         state = remote_word(remote, state + PYTHON_STATE_NEXT)) {
        uint64_t head = state + looker->version->state_tasks;
        for (uint64_t node = remote_word(remote, head + NODE_PREVIOUS); node && node != head && left-- > 0;
             node = remote_word(remote, node + NODE_PREVIOUS)) {
            uint64_t coroutine = remote_word(remote, node + NODE_COROUTINE);
            if (has_type(remote, coroutine, looker->timers->coroutine_type))
                look_at_coroutine(looker, coroutine, 1);
        }
    }
}

void python_timers_look(const struct remote *remote, const struct python_version *version,
                        struct python_timers *timers, GArray *tasks)
{
    if (!timers->coroutine_type) {
        timers->coroutine_type = remote_address(remote, "PyCoro_Type");
        timers->float_type = remote_address(remote, "PyFloat_Type");
        timers->set_type = remote_address(remote, "PySet_Type");
    }
    (version->state_tasks ? look_at_lists : look_at_set)(&(struct looker){remote, version, timers, tasks});
}
