#include "tests/unit/service/shop.h"

#include <math.h>

#define TICK_NS 20000L
#define TICKS 200000
#define QUANTUM_TICKS 10
#define SAMPLE_TICKS 13
#define SLICE_TICKS 10000
#define CONNECTIONS 24 /* to each tier */
#define MESSAGE_BYTES 100

struct job {
    unsigned endpoint, connection, at; /* the last is its next op */
    int64_t arrived_ns;
    struct job *caller, *callee; /* the second is a reply that it has yet to read */
    struct thread *blocked;
    unsigned flush; /* the number of the one that commits it, or 0 */
    bool read;
};

struct thread {
    uint32_t id;
    struct job *job;
    GQueue inbox;
    bool awake, running;
    int64_t left_ns, until_ns; /* of its work, and of its nap */
    unsigned quantum, served;  /* the second since it idled */
    enum path path;
};

struct host {
    const struct tier *tier;
    struct recording *recording;
    struct thread threads[CONNECTIONS + 1];
    unsigned thread_count;
    GQueue inbox, jobs, ready, lockers;
    GQueue committing; /* jobs of a loop's round */
    struct thread *flusher;
    unsigned polled;       /* the requests that this round has yet to read */
    unsigned begun, ended; /* flushes */
    bool locked, busy[CONNECTIONS];
    uint32_t sent[CONNECTIONS][2]; /* TCP's numbers, towards it and back */
};

struct world {
    const struct shop *shop;
    struct host hosts[2];
    GRand *arrivals, *lengths;
    GArray *took_ns[SHOP_ENDPOINTS];
    int64_t now_ns;
};

static void note(struct world *world, struct host *host, struct event event)
{
    GArray *slices = host->recording->slices;
    struct slice *slice = &g_array_index(slices, struct slice, slices->len - 1);
    event.time_ns = world->now_ns + (host - world->hosts) * 7 * 1000000000L; /* its clock is off */
    if (slice->use == SLICE_REPLAYED || event.type == EVENT_SAMPLE)
        g_array_append_val(slice->events, event);
}

/* Sockets from 1 were accepted, and those after them lead to the second tier. */
static void transfer(struct world *world, struct host *host, struct thread *thread, enum event_type type,
                     const struct job *job, bool replies)
{
    bool serves = (type == EVENT_SENT) == replies;
    struct host *server = serves ? host : host + 1;
    uint32_t *sent = &server->sent[job->connection][replies];
    *sent += type == EVENT_SENT ? MESSAGE_BYTES : 0;
    note(world, host,
         (struct event){0, thread->id, 1 + job->connection + !serves * CONNECTIONS, 20 + type + 10 * serves,
                        type, .detail = type == EVENT_RECEIVE && serves, .offset = *sent - MESSAGE_BYTES,
                        .length = MESSAGE_BYTES});
    if (!replies)
        note(world, host,
             (struct event){0, thread->id, job->endpoint + 1, .type = EVENT_MESSAGE,
                            .length = world->shop->batch ?: 1});
    if (!replies && !serves)
        note(world, host, (struct event){0, thread->id, CALLING, .type = EVENT_CALLER});
}

static void wake(struct world *world, struct host *host, struct thread *thread, struct event event)
{
    if (thread->awake || thread->until_ns)
        return;
    note(world, host, event);
    thread->awake = true;
    g_queue_push_tail(&host->ready, thread);
}

static void fall_asleep(struct world *world, struct host *host, struct thread *thread, enum path path)
{
    note(world, host, (struct event){0, thread->id, path, path, EVENT_STOP, .detail = STOP_ASLEEP});
    thread->awake = thread->running = false;
}

/* The one that has slept for a job, if there is one. */
static struct thread *idle_thread(struct host *host, unsigned first)
{
    for (unsigned i = first; i < host->thread_count; i++) {
        struct thread *thread =
            &host->threads[first + (i - first + host->inbox.length + host->sent[0][0] / MESSAGE_BYTES) %
                                       (host->thread_count - first)];
        if (!thread->awake && !thread->job)
            return thread;
    }
    return NULL;
}

static void deliver(struct world *world, struct host *host, struct job *job, uint32_t socket)
{
    enum style style = host->tier->style;
    struct thread *thread = job->blocked                 ? job->blocked
                            : style == STYLE_CONNECTIONS ? &host->threads[job->connection]
                            : style == STYLE_BOUND   ? &host->threads[job->connection % host->thread_count]
                            : style == STYLE_WORKERS ? idle_thread(host, 0)
                                                     : host->threads;
    note(world, host, (struct event){0, 1, socket, .type = EVENT_ARRIVAL});
    if (job->blocked || style == STYLE_CONNECTIONS)
        thread->job = job;
    else
        g_queue_push_tail(style == STYLE_BOUND ? &thread->inbox : &host->inbox, job);
    if (thread)
        wake(world, host, thread,
             (struct event){0, thread->id, socket, 0, EVENT_ALARM, .detail = ALARM_MESSAGE});
}

/* NULL if all connections are busy. */
static struct job *job_new(struct world *world, struct host *host, unsigned endpoint, struct job *caller)
{
    unsigned connection = 0;
    while (connection < CONNECTIONS && host->busy[connection])
        connection++;
    if (connection == CONNECTIONS)
        return NULL;
    host->busy[connection] = true;
    return g_memdup2(&(struct job){endpoint, connection, .arrived_ns = world->now_ns, .caller = caller},
                     sizeof(struct job));
}

static void reply(struct world *world, struct host *host, struct thread *thread)
{
    struct job *job = g_steal_pointer(&thread->job);
    transfer(world, host, thread, EVENT_SENT, job, true);
    if (job->caller) {
        job->caller->callee = job;
        deliver(world, host - 1, job->caller, 1 + CONNECTIONS + job->connection);
        return;
    }
    g_array_append_val(world->took_ns[job->endpoint], (double){(double)(world->now_ns - job->arrived_ns)});
    host->busy[job->connection] = false;
    g_free(job);
}

static void call(struct world *world, struct host *host, struct thread *thread)
{
    struct job *job = job_new(world, host + 1, thread->job->endpoint, thread->job);
    transfer(world, host, thread, EVENT_SENT, job, false);
    deliver(world, host + 1, job, 1 + job->connection);
    if (host->tier->style == STYLE_LOOP) {
        thread->job = NULL;
        return;
    }
    thread->job->blocked = thread;
    fall_asleep(world, host, thread, CALLING);
}

/* A loop first reads all that had come when its round began. Threads take turns at flushing, and the others
 * wait. */
static void commit(struct world *world, struct host *host, struct thread *thread, int64_t flush_ns)
{
    struct job *job = thread->job;
    job->flush = job->flush ?: host->begun + 1;
    if (host->flusher == thread) {
        host->flusher = NULL;
        host->ended++;
        for (struct thread *next; (next = g_queue_pop_head(&host->lockers));)
            wake(world, host, next, (struct event){0, thread->id, next->id, 10, .type = EVENT_WAKE});
        while (host->committing.length)
            g_queue_push_head(&thread->inbox, g_queue_pop_tail(&host->committing));
    }
    if (host->ended >= job->flush)
        return;
    job->at--;
    if (host->tier->style == STYLE_LOOP && host->polled) {
        g_queue_push_tail(&host->committing, g_steal_pointer(&thread->job));
    } else if (host->flusher) {
        g_queue_push_tail(&host->lockers, thread);
        fall_asleep(world, host, thread, LOCKING);
    } else {
        host->flusher = thread;
        host->begun++;
        thread->until_ns = world->now_ns + flush_ns;
        fall_asleep(world, host, thread, NAPPING);
    }
}

static void do_op(struct world *world, struct host *host, struct thread *thread)
{
    struct op op = host->tier->ops[thread->job->endpoint][thread->job->at++];
    double ns = op.us * 1000.0 * (1 - world->shop->saved[op.path]);
    struct thread *next = op.act == ACT_UNLOCK ? g_queue_pop_head(&host->lockers) : NULL;
    switch (op.act) {
    case ACT_REPLY:
        return reply(world, host, thread);
    case ACT_CALL:
        return call(world, host, thread);
    case ACT_COMMIT:
        return commit(world, host, thread, (int64_t)ns);
    case ACT_WORK:
        ns *= 1 + world->shop->cold / MAX(thread->served, 1);
        thread->left_ns = (int64_t)(ns * g_rand_double_range(world->lengths, 0.9, 1.1)) - TICK_NS / 2;
        thread->path = op.path;
        return;
    case ACT_NAP:
        thread->until_ns = world->now_ns + (int64_t)ns;
        return fall_asleep(world, host, thread, op.path);
    case ACT_LOCK:
        if (host->locked) {
            g_queue_push_tail(&host->lockers, thread);
            fall_asleep(world, host, thread, LOCKING);
        }
        host->locked = true;
        return;
    case ACT_UNLOCK:
        host->locked = next;
        if (next)
            wake(world, host, next, (struct event){0, thread->id, next->id, 10, .type = EVENT_WAKE});
    }
}

static void go_on(struct world *world, struct host *host, struct thread *thread)
{
    bool dispatches = host->tier->style == STYLE_DISPATCHER, works = dispatches && thread > host->threads;
    struct job *job = thread->job = thread->job
                                        ?: g_queue_pop_head(works                  ? &host->jobs
                                                            : thread->inbox.length ? &thread->inbox
                                                                                   : &host->inbox);
    thread->served = job ? thread->served + !job->read : 0;
    if (!job)
        return fall_asleep(world, host, thread, works ? TAKING_JOBS : POLLING);
    if (!job->read) {
        host->polled = host->committing.length ? host->polled - 1 : host->inbox.length;
        transfer(world, host, thread, EVENT_RECEIVE, job, false);
    }
    job->read = true;
    if (job->callee) {
        transfer(world, host, thread, EVENT_RECEIVE, job->callee, true);
        host[1].busy[job->callee->connection] = false;
        g_clear_pointer(&job->callee, g_free);
        job->blocked = NULL;
    }
    if (!dispatches || works)
        return do_op(world, host, thread);
    g_queue_push_tail(&host->jobs, g_steal_pointer(&thread->job));
    struct thread *worker = idle_thread(host, 1);
    if (worker)
        wake(world, host, worker, (struct event){0, thread->id, worker->id, 11, .type = EVENT_WAKE});
}

static void schedule(struct world *world, struct host *host)
{
    unsigned running = 0;
    for (struct thread *thread = host->threads; thread < host->threads + host->thread_count; thread++) {
        if (thread->until_ns && thread->until_ns <= world->now_ns) {
            thread->until_ns = 0;
            wake(world, host, thread, (struct event){0, thread->id, .type = EVENT_ALARM});
        }
        while (thread->running && thread->left_ns <= 0)
            go_on(world, host, thread);
        if (thread->running && host->ready.length && ++thread->quantum >= QUANTUM_TICKS) {
            note(world, host, (struct event){0, thread->id, .type = EVENT_STOP});
            thread->running = false;
            g_queue_push_tail(&host->ready, thread);
        }
        running += thread->running;
    }
    while (running < host->tier->cpus && host->ready.length) {
        struct thread *thread = g_queue_pop_head(&host->ready);
        note(world, host, (struct event){0, thread->id, .type = EVENT_RUN});
        thread->running = true;
        thread->quantum = 0;
        while (thread->running && thread->left_ns <= 0)
            go_on(world, host, thread);
        running += thread->running;
    }
}

static void tick(struct world *world, struct host *host, unsigned number)
{
    GArray *slices = host->recording->slices;
    int64_t clock_ns = world->now_ns + (host - world->hosts) * 7 * 1000000000L;
    bool rests = world->shop->alternates && number / SLICE_TICKS % 2 == host - world->hosts;
    if (!slices->len ||
        g_array_index(slices, struct slice, slices->len - 1).use != (rests ? SLICE_SAMPLED : SLICE_REPLAYED))
        g_array_append_val(slices,
                           ((struct slice){rests ? SLICE_SAMPLED : SLICE_REPLAYED, .start_ns = clock_ns,
                                           .events = g_array_new(false, false, sizeof(struct event))}));
    g_array_index(slices, struct slice, slices->len - 1).end_ns = clock_ns + TICK_NS;
}

static void host_starts(struct world *world, struct host *host, const struct tier *tier)
{
    static const uint8_t calls[PATHS] = {[NAPPING] = WAIT_SLEEP,
                                         [LOCKING] = WAIT_LOCK,
                                         [CALLING] = WAIT_CONNECTED,
                                         [POLLING] = WAIT_POLL,
                                         [TAKING_JOBS] = WAIT_THREAD};
    *host = (struct host){.tier = tier, .recording = recording_new()};
    host->thread_count = tier->style == STYLE_CONNECTIONS
                             ? CONNECTIONS
                             : MAX(tier->threads, 1) + (tier->style == STYLE_DISPATCHER);
    host->recording->cpus = MAX(tier->cpus, 1);
    g_array_append_val(host->recording->points, ((struct recorded_point){.uncounted = true}));
    for (uint32_t i = 1; i < PATHS; i++) {
        g_array_append_val(host->recording->stacks, i);
        g_array_append_val(host->recording->calls, calls[i]);
    }
    for (uint32_t i = 0; i < host->thread_count; i++) {
        host->threads[i].id = i + 1;
        g_array_append_val(host->recording->threads,
                           ((struct recorded_thread){1, THREAD_CANDIDATE, .process = 1}));
    }
    for (uint32_t i = 0; i < 2 * CONNECTIONS; i++) {
        g_array_append_val(host->recording->sockets,
                           ((struct recorded_socket){true, true, i < CONNECTIONS, 1 + i / CONNECTIONS}));
        host->sent[i / 2][i % 2] = g_rand_int(world->lengths);
    }
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void read_figures(GArray *took_ns, unsigned endpoint, struct shop_figures *figures)
{
    g_array_sort(took_ns, ascending);
    for (guint i = 0; i < took_ns->len; i++)
        figures->mean_ns[endpoint] += g_array_index(took_ns, double, i) / took_ns->len;
    figures->p99_ns[endpoint] = g_array_index(took_ns, double, took_ns->len * 99 / 100);
    figures->count[endpoint] = took_ns->len;
    g_array_unref(took_ns);
}

static bool is_busy(const struct host *host)
{
    return memchr(host->busy, true, CONNECTIONS);
}

struct shop_figures shop_run(const struct shop *shop, struct recording *recordings[2])
{
    g_autoptr(GRand) arrivals = g_rand_new_with_seed(1), lengths = g_rand_new_with_seed(2);
    g_autofree struct world *world =
        g_memdup2(&(struct world){shop, .arrivals = arrivals, .lengths = lengths}, sizeof(*world));
    struct host *front = world->hosts;
    for (int i = 0; i < 2; i++) {
        host_starts(world, &world->hosts[i], &shop->tiers[i]);
        world->took_ns[i] = g_array_new(false, false, sizeof(double));
    }
    double due_ns = 0;
    for (unsigned number = 0; due_ns < TICKS * TICK_NS || is_busy(front);
         number++, world->now_ns += TICK_NS) {
        tick(world, front, number);
        tick(world, front + 1, number);
        for (; due_ns < TICKS * TICK_NS && due_ns <= (shop->load ?: 1) * (double)world->now_ns;
             due_ns -= 1e9 * log(1 - g_rand_double(arrivals)) / shop->per_second) {
            struct job *job = job_new(world, front, g_rand_double(arrivals) < 0.25, NULL);
            if (!job)
                continue;
            front->sent[job->connection][0] += MESSAGE_BYTES;
            deliver(world, front, job, 1 + job->connection);
        }
        for (struct host *host = front; host < front + 2; host++) {
            schedule(world, host);
            for (struct thread *thread = host->threads; thread < host->threads + host->thread_count;
                 thread++) {
                thread->left_ns -= thread->running * TICK_NS;
                if (thread->running && number % SAMPLE_TICKS == 0)
                    note(world, host, (struct event){0, thread->id, thread->path, .type = EVENT_SAMPLE});
            }
        }
    }
    struct shop_figures figures = {0};
    for (unsigned i = 0; i < 2; i++) {
        read_figures(world->took_ns[i], i, &figures);
        g_queue_clear(&world->hosts[i].ready);
        if (recordings)
            recordings[i] = world->hosts[i].recording;
        else
            recording_free(world->hosts[i].recording);
    }
    return figures;
}
