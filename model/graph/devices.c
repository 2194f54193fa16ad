#include "model/graph/devices.h"

#include "model/replay/forecast.h"

#define LAUNCH_PLACE 1
#define KERNEL_PLACE 2

void device_gets_work(struct builder *builder, struct actor *launcher, const struct event *launch)
{
    uint32_t step = actor_cut(builder, launcher, launch->place, STEP_EMIT);
    g_queue_push_tail(&actor_of(builder, launch->object)->launches, GUINT_TO_POINTER(step));
}

/* Nothing tells how long those kernels ran, and nobody waited for them. */
void device_was_idle(struct builder *builder, const struct event *awaited)
{
    struct actor *device = actor_of(builder, awaited->place);
    g_queue_clear(&device->launches);
    device->filled = false;
}

/* From the end of its last step until `end_ns`. */
static uint32_t device_step(struct builder *builder, struct actor *device, enum step_action action,
                            int64_t end_ns)
{
    uint32_t index = actor_cut(builder, device, action == STEP_NAP ? KERNEL_PLACE : LAUNCH_PLACE, action);
    struct step_facts *facts = facts_at(builder, index);
    facts->at_ns = MAX(end_ns, device->since_ns);
    facts->slept_ns = facts->ended_ns = (float)(facts->at_ns - device->since_ns);
    device->since_ns = facts->at_ns;
    return index;
}

static void device_runs(struct builder *builder, struct actor *device, uint32_t stack, int64_t end_ns)
{
    uint32_t index = device_step(builder, device, STEP_NAP, end_ns);
    struct step_facts *facts = facts_at(builder, index);
    step_at(builder, index)->delay_ns = facts->slept_ns;
    facts->slept = true;
    facts->stack = stack;
    facts->end = ENDED_BY_DEVICE;
}

static int64_t launched_ns(const struct builder *builder, const GList *launch)
{
    return facts_at(builder, GPOINTER_TO_UINT(launch->data))->at_ns;
}

/* The kernels are taken to be equally long, and as long as they can be if the last one ends now. */
static void run_launches(struct builder *builder, struct actor *device, guint count, uint32_t stack)
{
    int64_t each_ns = INT64_MAX;
    const GList *launch = device->launches.head;
    for (guint left = count; left; left--, launch = launch->next)
        each_ns =
            MIN(each_ns, (builder->now_ns - MAX(launched_ns(builder, launch), device->since_ns)) / left);
    for (guint left = count; left; left--) {
        uint32_t wait = device_step(builder, device, STEP_WAIT, launched_ns(builder, device->launches.head));
        step_at(builder, wait)->link = GPOINTER_TO_UINT(g_queue_pop_head(&device->launches));
        device_runs(builder, device, stack, left > 1 ? device->since_ns + each_ns : builder->now_ns);
    }
}

uint32_t device_finishes(struct builder *builder, struct actor *sleeper, const struct event *awaited)
{
    struct actor *device = actor_of(builder, awaited->place);
    bool room = awaited->detail == AWAITED_ROOM;
    /* A queue that fills again with fewer launches than it holds was never empty. */
    bool ran_on = device->filled && device->launches.length < GPU_QUEUE_DEPTH;
    bool shared = device->last_step != NO_STEP && device->since_ns > sleeper->since_ns;
    device->filled = room;
    if (room || ran_on)
        g_queue_clear(&device->launches);
    guint count = 0;
    for (const GList *item = device->launches.head; item && launched_ns(builder, item) <= sleeper->since_ns;
         item = item->next)
        count++;
    if (ran_on) {
        device_runs(builder, device, awaited->object, builder->now_ns);
    } else if (count) {
        run_launches(builder, device, count, awaited->object);
    } else if (!shared) {
        /* Of work that was launched earlier, only the time since the wait began is known. */
        uint32_t launch = actor_cut(builder, sleeper, sleeper->sleep_place, STEP_EMIT);
        facts_at(builder, launch)->at_ns = sleeper->since_ns;
        g_queue_push_head(&device->launches, GUINT_TO_POINTER(launch));
        run_launches(builder, device, 1, awaited->object);
    }
    return device_step(builder, device, STEP_EMIT, device->since_ns);
}
