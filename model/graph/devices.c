/* A GPU is a lane that needs no CPU. It waits for each launch, and then naps for as long as the kernel ran.
 * Its steps are made when a thread has waited for it, since only that tells how long they took. */
#include "model/graph/reader.h"

#define LAUNCH_PLACE 1
#define KERNEL_PLACE 2

void device_gets_work(struct reader *reader, struct cursor *launcher, const struct event *launch)
{
    uint32_t step = cursor_cut(reader, launcher, launch->place, STEP_EMIT);
    g_queue_push_tail(&cursor_of(reader, launch->object)->launches, GUINT_TO_POINTER(step));
}

/* Nothing tells how long those kernels ran, and nobody waited for them. */
void device_was_idle(struct reader *reader, const struct event *awaited)
{
    struct cursor *device = cursor_of(reader, awaited->place);
    g_queue_clear(&device->launches);
    device->filled = false;
}

/* From the end of its last step until `end_ns`. */
static uint32_t device_step(struct reader *reader, struct cursor *device, enum step_action action,
                            int64_t end_ns)
{
    uint32_t index = cursor_cut(reader, device, action == STEP_NAP ? KERNEL_PLACE : LAUNCH_PLACE, action);
    struct step_facts *facts = facts_at(reader->slice, index);
    facts->at_ns = MAX(end_ns, device->since_ns);
    step_at(reader->slice, index)->slept_ns = facts->woken_ns = (float)(facts->at_ns - device->since_ns);
    device->since_ns = facts->at_ns;
    return index;
}

static void device_runs(struct reader *reader, struct cursor *device, uint32_t stack, int64_t end_ns)
{
    uint32_t index = device_step(reader, device, STEP_NAP, end_ns);
    struct step_facts *facts = facts_at(reader->slice, index);
    facts->slept = true;
    facts->stack = stack;
    facts->end = ENDED_BY_DEVICE;
}

static int64_t launched_ns(const struct reader *reader, const GList *launch)
{
    return facts_at(reader->slice, GPOINTER_TO_UINT(launch->data))->at_ns;
}

/* The kernels are taken to be equally long, and as long as they can be if the last one ends now. */
static void run_launches(struct reader *reader, struct cursor *device, guint count, uint32_t stack)
{
    int64_t each_ns = INT64_MAX;
    const GList *launch = device->launches.head;
    for (guint left = count; left; left--, launch = launch->next)
        each_ns = MIN(each_ns, (reader->now_ns - MAX(launched_ns(reader, launch), device->since_ns)) / left);
    for (guint left = count; left; left--) {
        uint32_t wait = device_step(reader, device, STEP_WAIT, launched_ns(reader, device->launches.head));
        step_at(reader->slice, wait)->link = facts_at(reader->slice, wait)->waker =
            GPOINTER_TO_UINT(g_queue_pop_head(&device->launches));
        device_runs(reader, device, stack, left > 1 ? device->since_ns + each_ns : reader->now_ns);
    }
}

uint32_t device_finishes(struct reader *reader, struct cursor *sleeper, const struct event *awaited)
{
    struct cursor *device = cursor_of(reader, awaited->place);
    bool room = awaited->detail == AWAITED_ROOM;
    /* A queue that fills again with fewer launches than it holds was never empty. */
    bool ran_on = device->filled && device->launches.length < GPU_QUEUE_DEPTH;
    bool shared = cursor_last_step(reader, device) != NO_STEP && device->since_ns > sleeper->since_ns;
    device->filled = room;
    if (room || ran_on)
        g_queue_clear(&device->launches);
    guint count = 0;
    for (const GList *item = device->launches.head; item && launched_ns(reader, item) <= sleeper->since_ns;
         item = item->next)
        count++;
    if (ran_on) {
        device_runs(reader, device, awaited->object, reader->now_ns);
    } else if (count) {
        run_launches(reader, device, count, awaited->object);
    } else if (!shared) {
        /* Of work that was launched earlier, only the time since the wait began is known. */
        uint32_t launch = cursor_cut(reader, sleeper, sleeper->stop.place, STEP_EMIT);
        facts_at(reader->slice, launch)->at_ns = sleeper->since_ns;
        g_queue_push_head(&device->launches, GUINT_TO_POINTER(launch));
        run_launches(reader, device, 1, awaited->object);
    }
    return device_step(reader, device, STEP_EMIT, device->since_ns);
}
