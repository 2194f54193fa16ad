#include "daemon/languages/node/timers.h"

#include "causald/v8_awaits.h"
#include "daemon/languages/node/frames.h"
#include "profile/task_state.h"

#define OBJECT_PROPERTIES 8
#define OBJECT_ELEMENTS 16
#define OBJECT_FIELDS 24
#define MAP_DESCRIPTORS 40
#define DESCRIPTOR_BYTES 24
#define CELL_NAME 8
#define CELL_VALUE 24
#define ARRAY_LENGTH 8
#define CONTEXT_SLOTS 16
#define CONTEXT_GLOBAL 32

#define MOST_GLOBALS 4096
#define MOST_FIELDS 16
#define QUEUE_FIELDS 4
#define MOST_LISTS 64
#define MOST_TIMERS 256
#define CAPTURED_TRIED 4 /* of a callback's variables */

enum {
    LIST_LENGTH,
    LIST_NEXT
};
enum {
    TIMER_NEXT,
    TIMER_CALLBACK,
    TIMER_REPEAT
};

V8_INLINE __u64 v8_word(struct v8_heap heap, __u64 address)
{
    return remote_word(heap.memory, address);
}

void timers_note_context(struct timers *timers, uint64_t context)
{
    for (int i = 0; i < TIMERS_MOST_CONTEXTS; i++)
        if (timers->roots[i].context == context)
            return;
    timers->roots[timers->next_root++ % TIMERS_MOST_CONTEXTS] = (typeof(timers->roots[0])){context, 0, false};
}

/* A program may have wrapped some of these, but each has the queue among the variables of its module. */
static uint64_t find_queue(const struct functions *functions, const struct v8_facts *facts, uint64_t context)
{
    static const char *const names[] = {"setTimeout", "clearTimeout", "clearInterval", "clearImmediate",
                                        NULL};
    const struct remote *remote = functions->remote;
    uint64_t cells = heap_field(remote, heap_field(remote, context, CONTEXT_GLOBAL), OBJECT_PROPERTIES),
             found = 0;
    for (int32_t i = MIN(heap_integer(heap_field(remote, cells, ARRAY_LENGTH)), MOST_GLOBALS);
         !found && i-- > 0;) {
        uint64_t cell = heap_element(remote, cells, (uint64_t)i);
        g_autofree char *name = heap_text(remote, heap_field(remote, cell, CELL_NAME), 32);
        if (name && g_strv_contains(names, name))
            found = functions_variable(
                functions, heap_field(remote, heap_field(remote, cell, CELL_VALUE), facts->function_context),
                "timerListQueue");
    }
    return found;
}

/* Whether the object has such fields. Its constructor sets them, so they lie within it, in the order of its
 * map. */
static bool find_fields(const struct functions *functions, uint64_t object, const char *const *names,
                        uint64_t *known_map, uint32_t *offsets)
{
    const struct remote *remote = functions->remote;
    uint64_t map = heap_field(remote, object, 0);
    if (!map || map == *known_map)
        return map;
    uint64_t descriptors = heap_field(remote, map, MAP_DESCRIPTORS);
    uint32_t found[MOST_FIELDS] = {0}, count = g_strv_length((char **)names);
    for (uint32_t i = MOST_FIELDS; i-- > 0;) {
        g_autofree char *name = heap_text(
            remote,
            heap_field(remote, descriptors, functions->layout->descriptors_start + i * DESCRIPTOR_BYTES), 32);
        for (uint32_t j = 0; j < count; j++)
            found[j] = g_strcmp0(name, names[j]) ? found[j] : OBJECT_FIELDS + 8 * i;
    }
    for (uint32_t j = 0; j < count; j++)
        if (!found[j])
            return false;
    memcpy(offsets, found, count * sizeof(*found));
    *known_map = map;
    return true;
}

/* A length that has once been a fraction is a number in the heap from then on. */
static double number_of(const struct remote *remote, uint64_t word)
{
    double number = heap_integer(word);
    return V8_IS_OBJECT(word) && !remote_read(remote, V8_FIELD(word, 8), &number, sizeof(number)) ? 0
                                                                                                  : number;
}

static void add_frame(GArray *frames, union v8_frame frame)
{
    if (frame.shared)
        g_array_append_val(frames, ((struct managed_frame){frame.words[0], frame.words[1], false}));
}

/* The callback is a promise's resolve(), or the program's function, which may call one. NULL for those of
 * Node and of libraries. */
static GArray *frames_of(struct v8_heap heap, struct functions *functions, uint64_t callback)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct managed_frame));
    g_autoptr(GArray) places = places_new();
    __u64 promise = v8_resolved_by(heap, callback),
          context = v8_field(heap, callback, heap.facts->function_context);
    if (!promise) {
        union v8_frame frame = v8_frame_of(heap, callback);
        if (!frames_describe(functions, frame, places) || !places->len ||
            g_array_index(places, struct managed_place, 0).role != PLACE_OWN)
            return NULL;
        add_frame(frames, frame);
    }
    for (uint64_t i = 0; !promise && i < CAPTURED_TRIED; i++)
        promise = v8_resolved_by(
            heap, heap_element(heap.memory, context, (V8_CONTEXT_FIRST - CONTEXT_SLOTS) / 8 + i));
    for (int i = 0; promise && i < V8_MOST_PROMISES; i++)
        add_frame(frames, v8_follow(heap, &promise));
    return frames->len ? g_steal_pointer(&frames) : NULL;
}

static void look_at_list(struct timers *timers, struct functions *functions, uint64_t list, GArray *tasks,
                         int *left)
{
    const struct remote *remote = functions->remote;
    double length_us = 1000 * number_of(remote, heap_field(remote, list, timers->list_fields[LIST_LENGTH]));
    uint64_t timer = length_us > 0 && length_us < TIMER_MOST_US
                         ? heap_field(remote, list, timers->list_fields[LIST_NEXT])
                         : list;
    for (; timer != list && (*left)-- > 0 &&
           find_fields(functions, timer, (const char *const[]){"_idleNext", "_onTimeout", "_repeat", NULL},
                       &timers->timer_map, timers->timer_fields);
         timer = heap_field(remote, timer, timers->timer_fields[TIMER_NEXT])) {
        bool repeats = !V8_IS_OBJECT(heap_field(remote, timer, timers->timer_fields[TIMER_REPEAT]));
        GArray *frames = repeats ? NULL
                                 : frames_of((struct v8_heap){&timers->facts, remote}, functions,
                                             heap_field(remote, timer, timers->timer_fields[TIMER_CALLBACK]));
        if (frames)
            g_array_append_val(tasks, ((struct managed_task){TASK_UNSEEN, 1, (uint64_t)length_us, frames}));
    }
}

/* One of the queue's private fields is an array of the lists, from 1 on. */
static void look_at_queue(struct timers *timers, struct functions *functions, uint64_t queue, GArray *tasks)
{
    const struct remote *remote = functions->remote;
    uint64_t array = 0;
    for (uint64_t i = 0; i < QUEUE_FIELDS && heap_type(remote, array) != functions->layout->array_type; i++)
        array = heap_field(remote, queue, OBJECT_FIELDS + 8 * i);
    uint64_t lists = heap_field(remote, array, OBJECT_ELEMENTS);
    int left = MOST_TIMERS;
    for (uint64_t i = 1; i <= MOST_LISTS; i++) {
        uint64_t list = heap_element(remote, lists, i);
        if (heap_type(remote, list) != heap_type(remote, queue) ||
            !find_fields(functions, list, (const char *const[]){"msecs", "_idleNext", NULL},
                         &timers->list_map, timers->list_fields))
            return;
        look_at_list(timers, functions, list, tasks, &left);
    }
}

void timers_look(struct timers *timers, struct functions *functions, GArray *tasks)
{
    for (typeof(&timers->roots[0]) root = timers->roots; root < timers->roots + TIMERS_MOST_CONTEXTS;
         root++) {
        uint64_t queue = root->queue ? remote_word(functions->remote, root->queue) : 0;
        /* A collection may have moved its module's variables. */
        if (root->context && (!root->searched || (root->queue && heap_type(functions->remote, queue) !=
                                                                     functions->layout->object_type)))
            root->queue = find_queue(functions, &timers->facts, root->context);
        else if (queue)
            look_at_queue(timers, functions, queue, tasks);
        root->searched = true;
    }
}
