#include "model/replay/queueing.h"

#include "model/replay/heap.h"

#include <math.h>

/* What a timer ends. */
enum stage {
    STAGE_DELAY,
    STAGE_WAKING,
    STAGE_CROWDED,
    STAGE_PAUSE,
    STAGES,
};

struct leg_state {
    double done_ns;
    uint32_t arrival, line; /* the second is that of its turn's thread */
    uint32_t waiter, next;  /* the first that waits for it, and the next in its own line; each plus 1 */
    uint8_t streak;
    bool done, bypasses, served; /* the last by another's flush */
};

struct line {
    uint32_t first, last; /* legs plus 1 */
    uint32_t resource, free;
    uint32_t first_seat; /* the line of the first thread of a pool that is bound, or 0 */
    float owed_ns;       /* CPU time for its next leg */
};

struct cpus {
    struct heap running;
    double served_ns; /* to each runnable thread so far */
    double rate;      /* of that */
};

struct player {
    const struct traffic *traffic;
    const struct queueing_setup *setup;
    struct queueing_result result;
    struct leg_state *legs;
    struct line *lines;
    struct cpus *hosts;
    struct heap timers;
    uint32_t line_count, arrived, open_legs;
    double now_ns;
};

/* From 0 to 1, by the golden ratio. */
static double evenly_spread(uint32_t number)
{
    return (double)(number * 2654435769U) / 0x1p32;
}

static void set_rate(struct player *player, uint32_t index)
{
    const struct traffic_host *host = &player->traffic->hosts.rows[index];
    uint32_t count = player->hosts[index].running.count;
    double running = count < host->cpus || player->setup->unevenness == 0 ? count : host->cpus;
    if (count < host->running_count)
        running += player->setup->unevenness *
                   (player->traffic->running.rows[host->first_running + count] - running);
    double most = player->setup->cpus[index];
    player->hosts[index].rate = count ? (running < most ? running : most) / count : 0;
}

static void leg_runs(struct player *player, uint32_t index)
{
    const struct leg *leg = &player->traffic->legs.rows[index];
    uint32_t host = player->traffic->resources.rows[leg->pool].host;
    float *owed_ns = &player->lines[leg->pool].owed_ns;
    float run_ns = (player->legs[index].served ? 0 : leg->run_ns) + *owed_ns;
    *owed_ns = run_ns < 0 ? run_ns : 0;
    run_ns = (run_ns - *owed_ns) * player->setup->runs[leg->bin] * player->setup->waits[leg->run_within];
    player->result.cpu_ns[host] += run_ns;
    player->result.ready_ns[leg->pool] -= player->now_ns + run_ns;
    heap_push(&player->hosts[host].running, player->hosts[host].served_ns + run_ns, index);
    set_rate(player, host);
}

static void enqueue(struct player *player, struct line *line, uint32_t leg, bool in_front)
{
    player->legs[leg].next = in_front ? line->first : 0;
    *(line->first && !in_front ? &player->legs[line->last - 1].next : &line->first) = leg + 1;
    line->last = player->legs[leg].next ? line->last : leg + 1;
}

/* Returns whether it was free. Otherwise the leg is in its line. */
static bool take(struct player *player, uint32_t index, uint32_t leg)
{
    struct line *line = &player->lines[index];
    if (line->free) {
        line->free--;
        player->result.held_ns[line->resource] -= player->now_ns;
        return true;
    }
    enqueue(player, line, leg,
            player->traffic->legs.rows[leg].flags & LEG_HURRIES && index == player->legs[leg].line);
    return false;
}

/* Returns the leg that gets it next, or NO_LEG. */
static uint32_t give(struct player *player, uint32_t index)
{
    struct line *line = &player->lines[index];
    uint32_t next = line->first - 1;
    if (next == NO_LEG) {
        line->free++;
        player->result.held_ns[line->resource] += player->now_ns;
    } else {
        line->first = player->legs[next].next;
    }
    return next;
}

/* A wait for a lock that is shorter by some part is taken as that part of the turns not needing the lock. */
static void leg_locks(struct player *player, uint32_t index)
{
    const struct leg *leg = &player->traffic->legs.rows[index];
    struct leg_state *state = &player->legs[index];
    if (leg->flags & LEG_TAKES)
        state->bypasses =
            evenly_spread(index) >= player->setup->waits[player->traffic->resources.rows[leg->lock].within];
    else if (leg->lock != NO_LOCK)
        state->bypasses = state[-1].bypasses;
    if (!(leg->flags & LEG_TAKES) || state->bypasses || take(player, leg->lock, index))
        leg_runs(player, index);
}

/* A scheduler lets a thread run on for a while, so one that wakes may wait far longer than equal shares say.
 */
static void thread_wakes(struct player *player, uint32_t index)
{
    uint32_t pool = player->traffic->legs.rows[index].pool;
    const struct resource *resource = &player->traffic->resources.rows[pool];
    const struct traffic_host *host = &player->traffic->hosts.rows[resource->host];
    double crowd =
        player->hosts[resource->host].running.count + host->background + host->peers + host->outsiders;
    double delay_ns = player->setup->unevenness * crowd * resource->crowding_ns;
    player->result.crowds[pool] += crowd;
    player->result.ready_ns[pool] += delay_ns;
    if (delay_ns > 0)
        heap_push(&player->timers, player->now_ns + delay_ns, index * STAGES + STAGE_CROWDED);
    else
        leg_locks(player, index);
}

/* All that wait for a flush are served by this one, and then go first. */
static void flush_begins(struct player *player, struct line *line)
{
    struct line parts[2] = {0};
    for (uint32_t waiter = line->first, next; waiter; waiter = next) {
        struct leg_state *state = &player->legs[waiter - 1];
        next = state->next;
        if (player->traffic->legs.rows[waiter - 1].flags & LEG_JOINS)
            state->served = state[1].served = true;
        enqueue(player, &parts[!state->served], waiter - 1, false);
    }
    *(parts[0].first ? &player->legs[parts[0].last - 1].next : &parts[0].first) = parts[1].first;
    line->first = parts[0].first;
    line->last = parts[1].last ?: parts[0].last;
}

static void turn_begins(struct player *player, uint32_t index, uint32_t streak)
{
    const struct leg *leg = &player->traffic->legs.rows[index];
    struct leg_state *state = &player->legs[index];
    state->streak = streak < UINT8_MAX ? streak : UINT8_MAX;
    player->lines[leg->pool].owed_ns +=
        (coldness_of(state->streak) - coldness_of(leg->streak)) * leg->cold_ns;
    if (leg->flags & LEG_JOINS && !state->served)
        flush_begins(player, &player->lines[state->line]);
    (streak == 1 ? thread_wakes : leg_locks)(player, index);
}

/* More load comes on more connections, and those spread over all threads. */
static uint32_t line_for(const struct player *player, uint32_t index)
{
    const struct leg *leg = &player->traffic->legs.rows[index];
    uint32_t first = player->lines[leg->pool].first_seat;
    if (!first)
        return leg->pool;
    double kept = player->setup->unevenness, beyond = evenly_spread(index) - kept;
    return first +
           (beyond < 0 ? leg->seat : (uint32_t)(beyond / (1 - kept) * player->setup->holders[leg->pool]));
}

static void leg_is_ready(struct player *player, uint32_t index)
{
    const struct leg *leg = &player->traffic->legs.rows[index];
    player->legs[index].line = leg->begins ? line_for(player, index) : player->legs[index - 1].line;
    player->legs[index].streak = leg->begins ? 0 : player->legs[index - 1].streak;
    if (!leg->begins)
        (leg_waits(leg) && !player->legs[index].served ? thread_wakes : leg_locks)(player, index);
    else if (take(player, player->legs[index].line, index))
        heap_push(&player->timers, player->now_ns + player->traffic->resources.rows[leg->pool].wake_ns,
                  index * STAGES + STAGE_WAKING);
}

static void leg_is_due(struct player *player, uint32_t index)
{
    const struct leg *leg = &player->traffic->legs.rows[index];
    struct leg_state *awaited = leg->after == NO_LEG ? NULL : &player->legs[leg->after];
    if (awaited && !awaited->done) {
        player->legs[index].next = awaited->waiter;
        awaited->waiter = index + 1;
        return;
    }
    double ready_ns =
        (awaited ? awaited->done_ns : player->now_ns) +
        (player->legs[index].served ? 0 : leg->delay_ns * player->setup->waits[leg->delay_within]);
    if (ready_ns > player->now_ns)
        heap_push(&player->timers, ready_ns, index * STAGES + STAGE_DELAY);
    else
        leg_is_ready(player, index);
}

static void next_arrives(struct player *player)
{
    if (player->arrived == player->setup->count)
        return;
    uint32_t index = player->arrived++;
    const struct arrival *arrival = &player->traffic->arrivals.rows[index];
    player->result.took_ns[index] = -player->now_ns;
    player->open_legs += arrival->leg_count;
    player->legs[arrival->reply_leg].arrival = index + 1;
    for (uint32_t i = arrival->first_leg; i < arrival->first_leg + arrival->leg_count; i++)
        if (player->traffic->legs.rows[i].begins)
            leg_is_due(player, i);
}

static void reply_is_sent(struct player *player, uint32_t index)
{
    const struct queueing_setup *setup = player->setup;
    player->result.took_ns[index] += player->now_ns;
    if (setup->clients)
        heap_push(&player->timers,
                  player->now_ns + (setup->pauses ? player->traffic->arrivals.rows[index].pause_ns : 0),
                  STAGE_PAUSE);
}

static void leg_is_done(struct player *player, uint32_t index)
{
    const struct leg *leg = &player->traffic->legs.rows[index];
    struct leg_state *state = &player->legs[index];
    player->result.ready_ns[leg->pool] += player->now_ns;
    state->done = true;
    state->done_ns = player->now_ns;
    player->open_legs--;
    if (state->arrival)
        reply_is_sent(player, state->arrival - 1);
    for (uint32_t waiter = state->waiter, next; waiter; waiter = next) {
        next = player->legs[waiter - 1].next;
        leg_is_due(player, waiter - 1);
    }
    uint32_t next = leg->flags & LEG_GIVES && !state->bypasses ? give(player, leg->lock) : NO_LEG;
    if (next != NO_LEG)
        leg_runs(player, next);
    if (!leg->ends)
        leg_is_due(player, index + 1);
    else if ((next = give(player, state->line)) != NO_LEG)
        turn_begins(player, next, state->streak + 1);
}

/* Tiers that call each other in a circle may each hold all their threads. The real ones had more, or they
 * would not have served what was recorded. Returns whether anyone was waiting. */
static bool break_deadlock(struct player *player)
{
    for (uint32_t i = 0; player->open_legs && i < player->line_count; i++) {
        if (!player->lines[i].first)
            continue;
        uint32_t leg = give(player, i);
        player->result.held_ns[player->lines[i].resource] -= player->now_ns;
        if (player->legs[leg].line == i)
            turn_begins(player, leg, UINT8_MAX);
        else
            leg_runs(player, leg);
        return true;
    }
    return false;
}

static void timer_rings(struct player *player)
{
    uint32_t id = heap_pop(&player->timers);
    if (id % STAGES == STAGE_DELAY)
        leg_is_ready(player, id / STAGES);
    else if (id % STAGES == STAGE_WAKING)
        turn_begins(player, id / STAGES, 1);
    else if (id % STAGES == STAGE_CROWDED)
        leg_locks(player, id / STAGES);
    else
        next_arrives(player);
}

/* Returns whether anything happened. */
static bool play_next(struct player *player)
{
    const struct traffic *traffic = player->traffic;
    const struct queueing_setup *setup = player->setup;
    double arrival_ns = !setup->clients && player->arrived < setup->count
                            ? traffic->arrivals.rows[player->arrived].at_ns / setup->load
                            : INFINITY;
    double timer_ns = player->timers.count ? player->timers.entries[0].key : INFINITY;
    double next_ns = arrival_ns < timer_ns ? arrival_ns : timer_ns;
    struct cpus *first = NULL, *end = player->hosts + traffic->hosts.count;
    for (struct cpus *host = player->hosts; host < end; host++) {
        double end_ns = host->running.count
                            ? player->now_ns + (host->running.entries[0].key - host->served_ns) / host->rate
                            : INFINITY;
        first = end_ns < next_ns ? host : first;
        next_ns = end_ns < next_ns ? end_ns : next_ns;
    }
    if (!(next_ns < INFINITY))
        return break_deadlock(player);
    for (struct cpus *host = player->hosts; host < end; host++)
        host->served_ns += (next_ns - player->now_ns) * host->rate;
    player->now_ns = next_ns;
    if (first) {
        uint32_t leg = heap_pop(&first->running);
        set_rate(player, first - player->hosts);
        leg_is_done(player, leg);
    } else if (timer_ns <= arrival_ns) {
        timer_rings(player);
    } else {
        next_arrives(player);
    }
    return true;
}

typedef TABLE(struct line) all_lines;

/* One for each resource, and then one for each thread of the pools that are bound and keep their size. */
static all_lines lines_new(const struct traffic *traffic, const struct queueing_setup *setup)
{
    all_lines lines = {0};
    for (uint32_t i = 0; i < traffic->resources.count; i++)
        table_add(&lines, .resource = i, .free = setup->holders[i]);
    for (uint32_t i = 0; i < lines.count && i < traffic->resources.count; i++) {
        const struct resource *pool = &traffic->resources.rows[i];
        if (!pool->bound || pool->holders != setup->holders[i] || setup->unevenness == 0)
            continue;
        lines.rows[i].first_seat = lines.count;
        for (uint32_t seat = 0; seat < pool->holders; seat++)
            table_add(&lines, .resource = i, .free = 1);
    }
    return lines;
}

struct queueing_result queueing_play(const struct traffic *traffic, const struct queueing_setup *setup)
{
    const struct arrival *last = &traffic->arrivals.rows[setup->count - 1];
    size_t legs = last->first_leg + last->leg_count, hosts = traffic->hosts.count;
    size_t resources = traffic->resources.count;
    double *figures = zeroed(double, setup->count + 3 * resources + hosts), *sums = figures + setup->count;
    auto_free struct leg_state *states = zeroed(struct leg_state, legs);
    auto_free all_lines lines = lines_new(traffic, setup);
    auto_free struct cpus *cpus = zeroed(struct cpus, hosts);
    /* Only the top of each heap is ever touched. */
    auto_free struct entry *entries =
        memory_checked(malloc(((hosts + 1) * legs + setup->count) * sizeof(*entries)));
    struct player player = {
        .traffic = traffic,
        .setup = setup,
        .result = {figures, sums, sums + resources, sums + 2 * resources, sums + 3 * resources},
        .legs = states,
        .lines = lines.rows,
        .line_count = lines.count,
        .hosts = cpus,
        .timers.entries = entries + hosts * legs};
    for (size_t i = 0; i < hosts; i++)
        cpus[i].running.entries = entries + i * legs;
    for (uint32_t i = 0; i < setup->clients && i < setup->count; i++)
        next_arrives(&player);
    while (play_next(&player))
        continue;
    return player.result;
}
