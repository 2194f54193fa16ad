/* Runnable threads share the CPUs equally. So one clock, `served_ns`, tells how much CPU time each of them
 * has had, and a heap tells whose step ends next. The time for a step grows with the logarithm of the
 * threads. */
#include "model/replay/gates.h"
#include "model/replay/heap.h"
#include "model/replay/sleeps.h"

#include <math.h>

#define NOBODY UINT32_MAX
#define DONE (UINT32_MAX - 1)

struct lane_state {
    struct heap ready; /* its tasks that need nothing more */
    uint32_t task, step, tasks_done, next_waiter;
    bool idle;        /* it has no task to go on with */
    double asleep_ns; /* since when */
    float owed_ns;    /* CPU time to add to its next run */
};

struct player {
    const struct script_slice *slice;
    const struct source *sources;
    const struct change *change;
    const struct step_change *changes; /* or NULL */
    struct capacity capacity;
    struct lane_state *lanes;
    uint32_t *lasting, *needs, *waiters; /* by team, by task and by step */
    double *cells;
    struct job_state *jobs;
    uint32_t at_gates; /* the first lane that waits at one */
    struct heap running, napping;
    double now_ns, served_ns;
    double absent; /* runnable threads of teams that have finished, which would in truth go on */
};

/* How much real time passes while each runnable thread gets a nanosecond. */
static double slowness(const struct player *player)
{
    const struct capacity *capacity = &player->capacity;
    double runnable = player->running.count + player->absent;
    double running = capacity->running.rows[capacity->running.count - 1];
    if (runnable < capacity->running.count - 1) {
        const float *below = &capacity->running.rows[(unsigned)runnable];
        running = below[0] + (below[1] - below[0]) * (runnable - (unsigned)runnable);
    }
    return runnable / (running < capacity->quota ? running : capacity->quota);
}

static void step_begins(struct player *player, uint32_t lane, uint32_t index)
{
    struct lane_state *state = &player->lanes[lane];
    const struct step *step = &player->slice->steps.rows[index];
    float run_ns = step->run_ns * (1 - player->change->code[step->sort]);
    if (player->changes)
        run_ns *= 1 - player->changes[index].run_saved;
    run_ns += state->owed_ns;
    if (player->change->as_recorded)
        run_ns += step->recorder_ns;
    state->step = index;
    state->owed_ns = run_ns < 0 ? run_ns : 0;
    heap_push(&player->running, player->served_ns + (run_ns > 0 ? run_ns : 0), lane);
}

static void task_gets(struct player *player, uint32_t task)
{
    if (task != NO_TASK && --player->needs[task] == 0)
        heap_push(&player->lanes[player->slice->tasks.rows[task].lane].ready, task, task);
}

static bool has_task(const struct player *player, const struct lane_state *state)
{
    return state->ready.count &&
           player->slice->tasks.rows[state->ready.entries[0].id].gate <= state->tasks_done;
}

/* Of the tasks that are ready, it takes the one that was recorded first. */
static void lane_goes_on(struct player *player, uint32_t lane)
{
    const struct script_slice *slice = player->slice;
    struct lane_state *state = &player->lanes[lane];
    uint32_t step = NO_STEP;
    while (step == NO_STEP) {
        if (state->task != NO_TASK) {
            state->tasks_done++;
            task_gets(player, slice->tasks.rows[state->task].successor);
        }
        state->idle = !has_task(player, state);
        state->task = state->idle ? NO_TASK : heap_pop(&state->ready);
        if (state->idle)
            break;
        step = slice->tasks.rows[state->task].first;
    }
    const struct lane *facts = &slice->lanes.rows[lane];
    if (step != NO_STEP)
        step_begins(player, lane, step);
    else if (state->tasks_done == facts->task_count && facts->lasts && --player->lasting[facts->team] == 0)
        player->absent += slice->teams.rows[facts->team].runnable;
}

/* Returns what that costs the sender, who has left the heap but runs on. */
static float message_wakes(struct player *player, uint32_t lane, const struct step *emit)
{
    bool spare = player->running.count + 1 + player->absent < player->capacity.cpus;
    unsigned depth = sleep_depth(spare, player->now_ns - player->lanes[lane].asleep_ns);
    struct wake_costs costs = player->slice->wakes[depth];
    if (emit->depth == depth)
        costs = (struct wake_costs){emit->waker_ns, emit->delay_ns};
    player->lanes[lane].owed_ns += player->slice->sleep_ns;
    heap_push(&player->napping, player->now_ns + costs.latency_ns, lane);
    return costs.waker_ns;
}

static bool is_timed(const struct player *player, uint32_t index)
{
    return player->changes && player->changes[index].timed;
}

static float sleep_of(const struct player *player, uint32_t index)
{
    return is_timed(player, index) ? player->changes[index].sleep_ns
                                   : player->slice->steps.rows[index].slept_ns;
}

static float hand_over(struct player *player, uint32_t index)
{
    const struct step *steps = player->slice->steps.rows, *step = &steps[index];
    float cost_ns = 0;
    for (uint32_t waiter = player->waiters[index]; waiter != NOBODY;
         waiter = player->lanes[waiter].next_waiter) {
        uint32_t wait = player->lanes[waiter].step;
        if (steps[wait].action == STEP_INPUT)
            heap_push(&player->napping, player->now_ns + sleep_of(player, wait), waiter);
        else if (step->message && step->action == STEP_EMIT)
            cost_ns = message_wakes(player, waiter, step);
        else
            heap_push(&player->napping, player->now_ns + steps[wait].delay_ns, waiter);
    }
    player->waiters[index] = DONE;
    if (step->action != STEP_EMIT || step->link == NO_TASK)
        return cost_ns;
    task_gets(player, step->link);
    uint32_t receiver = player->slice->tasks.rows[step->link].lane;
    struct lane_state *state = &player->lanes[receiver];
    if (!state->idle || !has_task(player, state))
        return cost_ns;
    state->idle = false;
    return message_wakes(player, receiver, step);
}

static void step_is_done(struct player *player, uint32_t lane)
{
    struct lane_state *state = &player->lanes[lane];
    const struct step *step = &player->slice->steps.rows[state->step];
    if (step->cell != NO_CELL)
        player->cells[step->cell] = player->now_ns;
    state->owed_ns += hand_over(player, state->step);
    if (step->next == NO_STEP)
        lane_goes_on(player, lane);
    else
        step_begins(player, lane, step->next);
}

static void wait_for(struct player *player, uint32_t lane, uint32_t step)
{
    player->lanes[lane].next_waiter = player->waiters[step];
    player->waiters[step] = lane;
}

static void sleep_until(struct player *player, uint32_t lane, double until_ns)
{
    if (until_ns > player->now_ns)
        heap_push(&player->napping, until_ns, lane);
    else
        step_is_done(player, lane);
}

static void await_input(struct player *player, uint32_t lane, uint32_t index)
{
    const struct step *steps = player->slice->steps.rows;
    const struct input *input = &player->slice->inputs.rows[steps[index].link];
    const struct source *source = &player->sources[input->source];
    double now_ns = player->now_ns, sleep_ns = sleep_of(player, index);
    enum timing timing = source->timings[player->change->reading];
    if (timing == TIMING_AT_ONCE)
        step_is_done(player, lane);
    else if (timing == TIMING_INTERRUPTION)
        sleep_until(player, lane,
                    now_ns +
                        sleep_ns * fmin((now_ns + 1) / fmax(input->at_ns - steps[index].slept_ns, 1), 1));
    else if (timing == TIMING_OPEN && !is_timed(player, index))
        sleep_until(player, lane, input->at_ns);
    else if (timing == TIMING_CLOCK)
        sleep_until(player, lane,
                    input->at_ns - source->tick_ns * floor((input->at_ns - now_ns) / source->tick_ns));
    else if (input->after == NO_STEP)
        sleep_until(player, lane, now_ns + sleep_ns);
    else if (player->waiters[input->after] == DONE)
        sleep_until(player, lane, player->cells[steps[input->after].cell] + sleep_ns);
    else
        wait_for(player, lane, input->after);
}

/* Whenever a job ends, all that wait at a gate try again. */
static bool passes_gates(struct player *player, uint32_t lane)
{
    bool ends = false;
    if (!gates_pass(player->slice, player->lanes[lane].step, player->change->cautious, player->jobs, &ends)) {
        player->lanes[lane].next_waiter = player->at_gates;
        player->at_gates = lane;
        return false;
    }
    for (; ends && player->at_gates != NOBODY; player->at_gates = player->lanes[player->at_gates].next_waiter)
        heap_push(&player->running, player->served_ns, player->at_gates);
    return true;
}

static void run_ends(struct player *player, uint32_t lane)
{
    uint32_t index = player->lanes[lane].step;
    const struct step *step = &player->slice->steps.rows[index];
    if (step->gated && !passes_gates(player, lane))
        return;
    player->lanes[lane].asleep_ns = player->now_ns;
    bool waits = step->action == STEP_WAIT && player->waiters[step->link] != DONE;
    if (step->action == STEP_INPUT)
        await_input(player, lane, index);
    else if (step->action == STEP_NAP || (waits && is_timed(player, index)))
        sleep_until(player, lane, player->now_ns + sleep_of(player, index));
    else if (waits)
        wait_for(player, lane, step->link);
    else
        step_is_done(player, lane);
}

static void nap_ends(struct player *player, uint32_t lane)
{
    if (player->lanes[lane].task == NO_TASK)
        lane_goes_on(player, lane);
    else
        step_is_done(player, lane);
}

static void player_starts(struct player *player, struct entry *ready)
{
    const struct script_slice *slice = player->slice;
    for (uint32_t i = 0; i < slice->steps.count; i++)
        player->waiters[i] = NOBODY;
    for (uint32_t i = 0; i < slice->teams.count; i++)
        player->lasting[i] = slice->teams.rows[i].lasting;
    for (uint32_t i = 0; i < slice->lanes.count; i++)
        player->lanes[i] =
            (struct lane_state){.ready.entries = ready + slice->lanes.rows[i].first_task, .task = NO_TASK};
    for (uint32_t i = 0; i < slice->tasks.count; i++) {
        player->needs[i] = slice->tasks.rows[i].needs + 1;
        task_gets(player, i);
    }
    for (uint32_t i = 0; i < slice->lanes.count; i++)
        lane_goes_on(player, i);
}

static void play(struct player *player)
{
    const struct entry *run = player->running.entries, *nap = player->napping.entries;
    while (player->running.count || player->napping.count) {
        double slow = player->running.count ? slowness(player) : 1;
        double run_end_ns =
            player->running.count ? player->now_ns + (run->key - player->served_ns) * slow : 0;
        if (player->napping.count && (!player->running.count || nap->key <= run_end_ns)) {
            player->served_ns += (nap->key - player->now_ns) / slow;
            player->now_ns = nap->key;
            nap_ends(player, heap_pop(&player->napping));
        } else {
            player->served_ns = run->key;
            player->now_ns = run_end_ns;
            run_ends(player, heap_pop(&player->running));
        }
    }
}

double *replay(const struct script *script, const struct script_slice *slice, const struct change *change)
{
    uint32_t lanes = slice->lanes.count, teams = slice->teams.count, tasks = slice->tasks.count;
    auto_free struct step_change *changes = sleeps_changed(slice, change);
    auto_free struct lane_state *states = zeroed(struct lane_state, lanes);
    auto_free struct entry *entries = zeroed(struct entry, 2 * (size_t)lanes + tasks);
    auto_free uint32_t *numbers = zeroed(uint32_t, (size_t)teams + tasks + slice->steps.count);
    auto_free struct job_state *jobs = zeroed(struct job_state, slice->job_count);
    struct player player = {.slice = slice,
                            .sources = script->sources.rows,
                            .change = change,
                            .changes = changes,
                            .capacity = slice->capacity,
                            .lanes = states,
                            .jobs = jobs,
                            .at_gates = NOBODY,
                            .lasting = numbers,
                            .needs = numbers + teams,
                            .waiters = numbers + teams + tasks,
                            .cells = zeroed(double, slice->cell_count),
                            .running.entries = entries,
                            .napping.entries = entries + lanes};
    if (change->more_cpus)
        player.capacity = capacity_even((unsigned)fmax((int)slice->capacity.cpus + change->more_cpus, 1),
                                        slice->capacity.usual, slice->capacity.quota);
    if (change->unthrottled)
        player.capacity.quota = INFINITY;
    player_starts(&player, entries + 2 * (size_t)lanes);
    play(&player);
    if (change->more_cpus)
        free(player.capacity.running.rows);
    return player.cells;
}
