#include "tests/unit/forecast/simulator.h"

#include <math.h>

#define QUEUES 4
#define TURN_NS (1000L * US)
#define WAKE_NS (3L * US)
#define SAMPLE_NS (500L * US)
#define QUOTA_PERIOD_NS (20L * MS)
#define JITTER 0.1

struct queue {
    GQueue tokens, sleepers;
};

struct thread {
    uint32_t id, group;
    const struct role *role;
    const struct op *op;
    uint64_t chance;
    unsigned rounds;
    int64_t left_ns, sample_in_ns, turn_ns, due_ns;
    bool slept;            /* in this op */
    struct thread *token;  /* what it was last given: the sender */
    struct thread *client; /* whose request it serves */
    struct queue replies, *asleep_in;
    enum {
        ON_CPU,
        COMING,
        ASLEEP
    } state;
    GSequenceIter *alarm;
};

struct alarm_clock {
    int64_t at_ns;
    uint64_t order;
    struct thread *thread; /* NULL for the quota's next period */
};

struct machine {
    const struct program *program;
    float code[SIM_PATHS], waits[SIM_PATHS];
    uint64_t seed, order;
    int64_t now_ns, budget_ns;
    double quota, cpu_ns, progress, throttled_ns;
    unsigned cpus, idle_cpus;
    uint32_t arrived; /* the socket that last got a message from another host */
    bool over;
    GSequence *alarms;
    GQueue runnable;
    GPtrArray *threads;
    struct queue *queues;
    GArray *events, *begins, *latencies;
};

/* From 0 to 1, by splitmix64. Each thread has its own, so a change leaves the other threads' luck alone. */
static double draw(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return ((double)((z ^ z >> 31) >> 11) + 0.5) / 0x1p53;
}

static int64_t about(struct thread *thread, double ns)
{
    return (int64_t)(ns * (1 + JITTER * (2 * draw(&thread->chance) - 1)));
}

static void note(struct machine *machine, const struct thread *thread, enum event_type type, uint32_t object,
                 uint8_t detail)
{
    bool placed = type != EVENT_RUN && type != EVENT_ALARM && type != EVENT_SAMPLE;
    uint32_t place =
        1 + (thread->role - machine->program->roles) * SIM_OPS + (thread->op - thread->role->ops);
    struct event event = {machine->now_ns, thread->id, object, placed ? place : 0, type, .detail = detail};
    const struct thread *woken = type == EVENT_WAKE ? machine->threads->pdata[object - 1] : NULL;
    if (thread->role->remote && type == EVENT_DELIVER)
        event = (struct event){machine->now_ns, 1, machine->arrived = object, 0, EVENT_ARRIVAL, .detail = 0};
    else if (thread->role->remote && woken && !woken->role->remote)
        event = (struct event){machine->now_ns,        object, machine->arrived, 0, EVENT_ALARM,
                               .detail = ALARM_MESSAGE};
    else if (thread->role->remote || (woken && woken->role->remote))
        return;
    if (machine->events)
        g_array_append_val(machine->events, event);
}

static int earliest_first(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct alarm_clock *a = left, *b = right;
    return a->at_ns != b->at_ns ? (a->at_ns > b->at_ns ? 1 : -1)
                                : (a->order > b->order) - (a->order < b->order);
}

static void set_alarm(struct machine *machine, struct thread *thread, int64_t in_ns)
{
    struct alarm_clock clock = {machine->now_ns + in_ns, machine->order++, thread};
    GSequenceIter *alarm =
        g_sequence_insert_sorted(machine->alarms, g_memdup2(&clock, sizeof(clock)), earliest_first, NULL);
    if (thread)
        thread->alarm = alarm;
}

static bool throttled(const struct machine *machine)
{
    return machine->quota > 0 && machine->budget_ns <= 0;
}

static void dispatch(struct machine *machine, bool from_idle)
{
    while (machine->idle_cpus && machine->runnable.length && !throttled(machine)) {
        struct thread *thread = g_queue_pop_head(&machine->runnable);
        machine->idle_cpus--;
        thread->turn_ns = 0;
        thread->state = from_idle ? COMING : ON_CPU;
        if (!from_idle)
            note(machine, thread, EVENT_RUN, 0, false);
        set_alarm(machine, thread, from_idle ? WAKE_NS : 0);
    }
}

static void make_runnable(struct machine *machine, struct thread *thread)
{
    g_clear_pointer(&thread->alarm, g_sequence_remove);
    thread->asleep_in = NULL;
    g_queue_push_tail(&machine->runnable, thread);
    dispatch(machine, true);
}

static void leave_cpu(struct machine *machine, struct thread *thread, enum stop stop)
{
    bool sleeps = stop == STOP_ASLEEP || stop == STOP_BLOCKED;
    note(machine, thread, EVENT_STOP, sleeps && !thread->role->peer ? thread->op->path : 0, stop);
    thread->state = ASLEEP;
    thread->slept = sleeps;
    if (stop == STOP_PREEMPTED)
        g_queue_push_tail(&machine->runnable, thread);
    machine->idle_cpus++;
    dispatch(machine, false);
}

static struct thread *thread_new(struct machine *machine, const struct role *role, uint32_t group)
{
    struct thread *thread = g_new0(struct thread, 1);
    g_ptr_array_add(machine->threads, thread);
    *thread = (struct thread){
        .id = machine->threads->len, .group = group, .role = role, .op = role->ops, .left_ns = -1};
    thread->chance = machine->seed << 32 | thread->id;
    thread->sample_in_ns = 1 + (int64_t)(draw(&thread->chance) * SAMPLE_NS);
    return thread;
}

static void queue_clear(struct queue *queue)
{
    g_queue_clear(&queue->tokens);
    g_queue_clear(&queue->sleepers);
}

static void thread_free(void *thread)
{
    queue_clear(&((struct thread *)thread)->replies);
    g_free(thread);
}

static void give(struct machine *machine, struct thread *giver, struct queue *queue)
{
    struct thread *sleeper = g_queue_pop_head(&queue->sleepers);
    if (!sleeper) {
        g_queue_push_tail(&queue->tokens, giver);
        return;
    }
    sleeper->token = giver;
    note(machine, giver, EVENT_WAKE, sleeper->id, false);
    make_runnable(machine, sleeper);
}

/* This and the next few return whether the op is done. If not, it is called again when the thread next runs.
 */
static bool take(struct machine *machine, struct thread *thread, struct queue *queue)
{
    if (thread->slept && thread->token)
        return true;
    bool has = queue->tokens.length;
    thread->token = g_queue_pop_head(&queue->tokens);
    if (has)
        return true;
    g_queue_push_tail(&queue->sleepers, thread);
    thread->asleep_in = queue;
    leave_cpu(machine, thread, STOP_ASLEEP);
    if (thread->op->ns)
        set_alarm(machine, thread, thread->op->ns);
    return false;
}

static bool receive(struct machine *machine, struct thread *thread, struct queue *queue)
{
    if (!take(machine, thread, queue))
        return false;
    bool serves = queue != &thread->replies;
    thread->client = serves ? thread->token : thread->client;
    note(machine, thread, EVENT_RECEIVE, serves ? 2 * thread->client->id : 2 * thread->id + 1,
         serves ? RECEIPT_ACCEPTED : RECEIPT_OTHER);
    return true;
}

static bool transmit(struct machine *machine, struct thread *thread, struct queue *queue, uint32_t socket)
{
    note(machine, thread, EVENT_DELIVER, socket, 0);
    give(machine, thread, queue);
    note(machine, thread, EVENT_SENT, socket ^ 1, 0);
    return true;
}

static bool meet(struct machine *machine, struct thread *thread, struct queue *queue)
{
    if (thread->slept || queue->sleepers.length + 1 < thread->op->count)
        return take(machine, thread, queue);
    while (queue->sleepers.length)
        give(machine, thread, queue);
    return true;
}

static bool nap(struct machine *machine, struct thread *thread)
{
    const struct op *op = thread->op;
    if (thread->slept)
        return true;
    double ns = (double)(op->type == OP_DISK ? about(thread, (double)op->ns) : op->ns) *
                (1 - machine->waits[op->path]);
    if (op->type == OP_TICK || op->type == OP_ARRIVAL) {
        thread->due_ns +=
            op->type == OP_TICK ? op->ns : (int64_t)(-log(draw(&thread->chance)) * (double)op->ns);
        ns = (double)(thread->due_ns - machine->now_ns);
    }
    if (op->type == OP_VSYNC)
        ns = (double)(op->ns - machine->now_ns % op->ns);
    if (op->type == OP_THINK)
        ns *= -log(draw(&thread->chance));
    if (ns <= 0)
        return true;
    leave_cpu(machine, thread, op->type == OP_DISK ? STOP_BLOCKED : STOP_ASLEEP);
    set_alarm(machine, thread, (int64_t)ns);
    return false;
}

static bool work(struct machine *machine, struct thread *thread)
{
    const struct op *op = thread->op;
    if (thread->left_ns < 0)
        thread->left_ns = about(
            thread, (double)op->ns * (1 - (thread->role->peer ? machine->waits : machine->code)[op->path]));
    if (!thread->sample_in_ns) {
        note(machine, thread, EVENT_SAMPLE, thread->role->peer ? 0 : op->path, 0);
        uint64_t chance = machine->now_ns + thread->id;
        thread->sample_in_ns = (int64_t)((0.5 + draw(&chance)) * SAMPLE_NS);
    }
    if (!thread->left_ns) {
        thread->left_ns = -1;
        return true;
    }
    if (throttled(machine) || (thread->turn_ns >= TURN_NS && machine->runnable.length)) {
        leave_cpu(machine, thread, STOP_PREEMPTED);
        return false;
    }
    int64_t ns = MIN(thread->left_ns, thread->sample_in_ns);
    thread->left_ns -= ns;
    thread->sample_in_ns -= ns;
    thread->turn_ns += ns;
    machine->budget_ns -= ns;
    machine->cpu_ns += thread->role->peer || machine->now_ns < SIM_WARM_UP_NS ? 0 : (double)ns;
    set_alarm(machine, thread, ns);
    return false;
}

static bool pass_point(struct machine *machine, struct thread *thread, unsigned counter)
{
    guint key = counter && machine->program->keyed
                    ? 1 + (counter == 1 ? machine->begins : machine->latencies)->len
                    : 0;
    note(machine, thread, EVENT_PROGRESS, counter + RECORDING_MAX_COUNTERS * key, TRAP_NONE);
    machine->progress += counter == 0 && machine->now_ns >= SIM_WARM_UP_NS;
    if (counter == 1)
        g_array_append_val(machine->begins, machine->now_ns);
    if (counter == 2) {
        double ns =
            (double)(machine->now_ns - g_array_index(machine->begins, int64_t, machine->latencies->len));
        g_array_append_val(machine->latencies, ns);
    }
    return true;
}

static bool perform(struct machine *machine, struct thread *thread)
{
    const struct op *op = thread->op;
    struct queue *queue = &machine->queues[thread->group * QUEUES + op->queue];
    switch (op->type) {
    case OP_WORK:
        return work(machine, thread);
    case OP_NAP:
    case OP_DISK:
    case OP_TICK:
    case OP_ARRIVAL:
    case OP_VSYNC:
    case OP_THINK:
        return nap(machine, thread);
    case OP_TAKE:
        return take(machine, thread, queue);
    case OP_GIVE:
        give(machine, thread, queue);
        return true;
    case OP_BARRIER:
        return meet(machine, thread, queue);
    case OP_SEND:
        return transmit(machine, thread, queue, 2 * thread->id);
    case OP_SERVE:
        return receive(machine, thread, queue);
    case OP_REPLY:
        return transmit(machine, thread, &thread->client->replies, 2 * thread->client->id + 1);
    case OP_AWAIT:
        return receive(machine, thread, &thread->replies);
    case OP_PROGRESS:
        return pass_point(machine, thread, op->count);
    case OP_SPAWN: {
        struct thread *child = thread_new(machine, &machine->program->roles[op->count], thread->group);
        note(machine, thread, EVENT_WAKE, child->id, true);
        make_runnable(machine, child);
        return true;
    }
    case OP_EXIT:
        leave_cpu(machine, thread, STOP_DEAD);
        machine->over |= machine->program->job && thread->id == 1;
        return false;
    default:
        return true;
    }
}

static void go_on(struct machine *machine, struct thread *thread)
{
    while (perform(machine, thread)) {
        const struct op *op = thread->op;
        bool again = op->type == OP_REPEAT || (op->type == OP_EVERY && ++thread->rounds % op->count) ||
                     (op->type == OP_TIMES && ++thread->rounds < op->count);
        thread->op = again ? thread->role->ops : op + 1;
        thread->slept = false;
    }
}

static void ring(struct machine *machine, struct thread *thread)
{
    if (!thread) {
        machine->budget_ns = MIN(machine->budget_ns, 0) + (int64_t)(machine->quota * QUOTA_PERIOD_NS);
        set_alarm(machine, NULL, QUOTA_PERIOD_NS);
        dispatch(machine, true);
        return;
    }
    thread->alarm = NULL;
    if (thread->state == ASLEEP) {
        if (thread->asleep_in)
            g_queue_remove(&thread->asleep_in->sleepers, thread);
        note(machine, thread, EVENT_ALARM, 0, thread->op->type == OP_DISK ? ALARM_DEVICE : ALARM_TIMER);
        make_runnable(machine, thread);
        return;
    }
    if (thread->state == COMING)
        note(machine, thread, EVENT_RUN, 0, true);
    thread->state = ON_CPU;
    go_on(machine, thread);
}

static void machine_runs(struct machine *machine)
{
    const struct program *program = machine->program;
    unsigned groups = MAX(program->groups, 1);
    machine->alarms = g_sequence_new(g_free);
    machine->threads = g_ptr_array_new_with_free_func(thread_free);
    machine->queues = g_new0(struct queue, (size_t)groups * QUEUES);
    machine->begins = g_array_new(false, false, sizeof(int64_t));
    machine->latencies = g_array_new(false, false, sizeof(double));
    machine->idle_cpus = machine->cpus;
    if (machine->quota > 0)
        set_alarm(machine, NULL, 0);
    for (unsigned i = 0; i < groups * QUEUES; i++)
        while (machine->queues[i].tokens.length < program->tokens[i % QUEUES])
            g_queue_push_tail(&machine->queues[i].tokens, NULL);
    for (unsigned i = 0; i < groups * SIM_ROLES; i++)
        for (unsigned j = 0; j < program->roles[i % SIM_ROLES].threads; j++)
            make_runnable(machine, thread_new(machine, &program->roles[i % SIM_ROLES], i / SIM_ROLES));
    while (!machine->over && !g_sequence_is_empty(machine->alarms)) {
        GSequenceIter *first = g_sequence_get_begin_iter(machine->alarms);
        struct alarm_clock clock = *(struct alarm_clock *)g_sequence_get(first);
        if (!program->job && clock.at_ns >= program->length_ns)
            break;
        g_sequence_remove(first);
        if (throttled(machine))
            machine->throttled_ns +=
                (double)(clock.at_ns - machine->now_ns) * MIN(machine->runnable.length, machine->idle_cpus);
        machine->now_ns = clock.at_ns;
        ring(machine, clock.thread);
    }
    machine->now_ns = program->job ? machine->now_ns : program->length_ns;
}

static void machine_clear(struct machine *machine)
{
    for (unsigned i = 0; i < MAX(machine->program->groups, 1) * QUEUES; i++)
        queue_clear(&machine->queues[i]);
    g_free(machine->queues);
    g_queue_clear(&machine->runnable);
    g_sequence_free(machine->alarms);
    g_ptr_array_unref(machine->threads);
    g_array_unref(machine->begins);
    g_array_unref(machine->latencies);
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

struct run simulate(const struct program *program, const struct question *change, uint64_t seed)
{
    struct machine machine = {.program = program,
                              .seed = seed,
                              .cpus = change->cpus ?: program->cpus,
                              .quota = change->unthrottled ? 0 : program->quota};
    for (size_t i = 0; i < change->code_count; i++)
        machine.code[change->code[i].stack] = change->code[i].saved;
    for (size_t i = 0; i < change->wait_count; i++)
        machine.waits[change->waits[i].stack] = change->waits[i].saved;
    machine_runs(&machine);
    double units = program->job ? 1 : machine.progress;
    struct run run = {(double)(machine.now_ns - (program->job ? 0 : SIM_WARM_UP_NS)) / units, 0, 0,
                      machine.cpu_ns / units};
    g_array_sort(machine.latencies, ascending);
    for (guint i = 0; i < machine.latencies->len; i++) {
        run.latency_ns += g_array_index(machine.latencies, double, i) / machine.latencies->len;
        run.p99_ns = g_array_index(machine.latencies, double, machine.latencies->len * 99 / 100);
    }
    machine_clear(&machine);
    return run;
}

static void cut_slices(struct recording *recording, const struct machine *machine)
{
    const struct program *program = machine->program;
    int64_t length_ns = program->slice_ns ?: machine->now_ns + 1;
    const struct event *event = (const struct event *)(void *)machine->events->data,
                       *end = event + machine->events->len;
    for (int64_t at_ns = program->job ? 0 : SIM_WARM_UP_NS; at_ns < machine->now_ns; at_ns += length_ns) {
        struct slice slice = {.use = recording->slices->len % 2 ? SLICE_SAMPLED : SLICE_REPLAYED,
                              .probed = !program->job,
                              .start_ns = at_ns,
                              .end_ns = MIN(at_ns + length_ns, machine->now_ns),
                              .events = g_array_new(false, false, sizeof(struct event))};
        slice.throttled_ns = machine->throttled_ns * (double)(slice.end_ns - at_ns) / (double)machine->now_ns;
        for (; event < end && event->time_ns <= slice.end_ns; event++)
            if (event->time_ns >= at_ns && (slice.use == SLICE_REPLAYED || event->type == EVENT_SAMPLE))
                g_array_append_vals(slice.events, event, 1);
        g_array_append_val(recording->slices, slice);
    }
}

struct recording *simulate_recording(const struct program *program, uint64_t seed)
{
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    struct machine machine = {
        .program = program, .seed = seed, .cpus = program->cpus, .quota = program->quota, .events = events};
    machine_runs(&machine);
    struct recording *recording = recording_new();
    recording->cpus = program->cpus;
    recording->whole = program->job;
    /* All of the target's threads have one name, as they often do. */
    for (guint i = 0; i < machine.threads->len; i++) {
        const struct role *role = ((struct thread *)machine.threads->pdata[i])->role;
        struct recorded_thread thread = {role->peer ? 1 + (role - program->roles) : 0,
                                         .role = role->peer ? THREAD_PEER : THREAD_CANDIDATE};
        g_array_append_val(recording->threads, thread);
    }
    for (uint32_t path = 1; path < SIM_PATHS; path++) {
        g_array_append_val(recording->stacks, path);
        g_array_append_vals(recording->calls, &program->calls[path], 1);
    }
    g_array_append_val(recording->points, ((struct recorded_point){.uncounted = program->job}));
    if (program->latency)
        g_array_append_val(recording->points, ((struct recorded_point){.latency = true, .counter = 1}));
    cut_slices(recording, &machine);
    machine_clear(&machine);
    return recording;
}
