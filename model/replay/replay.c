/* Runnable threads share the CPUs equally. So one clock, `served_ns`, tells how much CPU time each of them
 * has had, and a heap tells whose step ends next. The time for a step grows with the logarithm of the
 * threads. */
#include "model/replay/replay.h"

#define NOBODY UINT32_MAX
#define DONE (UINT32_MAX - 1)

struct player {
    const struct script *script;
    const struct replay_changes *changes;
    struct replay_strand *strands;
    uint32_t *lasting, *needs, *waiters; /* by team, by task and by step */
    double *cells;
    struct replay_heap running, napping;
    double now_ns, served_ns;
    double absent; /* runnable threads of teams that have finished, which would in truth go on */
};

static void heap_push(struct replay_heap *heap, double key, uint32_t id)
{
    uint32_t at = heap->count++;
    for (; at && heap->entries[(at - 1) / 2].key > key; at = (at - 1) / 2)
        heap->entries[at] = heap->entries[(at - 1) / 2];
    heap->entries[at] = (struct replay_entry){key, id};
}

static uint32_t heap_pop(struct replay_heap *heap)
{
    uint32_t id = heap->entries[0].id, at = 0;
    struct replay_entry last = heap->entries[--heap->count];
    for (uint32_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->entries[child + 1].key < heap->entries[child].key;
        if (heap->entries[child].key >= last.key)
            break;
        heap->entries[at] = heap->entries[child];
    }
    heap->entries[at] = last;
    return id;
}

/* How much real time passes while each runnable thread gets a nanosecond. */
static double slowness(const struct player *player)
{
    const struct capacity *capacity = player->changes->capacity;
    double runnable = player->running.count + player->absent;
    double running = capacity->running[capacity->count - 1];
    if (runnable < capacity->count - 1) {
        const float *below = &capacity->running[(unsigned)runnable];
        running = below[0] + (below[1] - below[0]) * (runnable - (unsigned)runnable);
    }
    return runnable / (running < capacity->quota ? running : capacity->quota);
}

static void step_begins(struct player *player, uint32_t strand, uint32_t index)
{
    struct replay_strand *state = &player->strands[strand];
    const struct step *step = &player->script->steps[index];
    float run_ns = step->run_ns * (1 - player->changes->saved[step->sort]);
    if (player->changes->steps)
        run_ns *= 1 - player->changes->steps[index].run_saved;
    run_ns += state->owed_ns;
    if (player->changes->as_recorded)
        run_ns += step->recorder_ns;
    state->step = index;
    state->owed_ns = run_ns < 0 ? run_ns : 0;
    heap_push(&player->running, player->served_ns + (run_ns > 0 ? run_ns : 0), strand);
}

static void task_gets(struct player *player, uint32_t task)
{
    if (task != NO_TASK && --player->needs[task] == 0)
        heap_push(&player->strands[player->script->tasks[task].strand].ready, task, task);
}

static bool has_task(const struct player *player, const struct replay_strand *state)
{
    return state->ready.count && player->script->tasks[state->ready.entries[0].id].gate <= state->tasks_done;
}

/* Of the tasks that are ready, it takes the one that was recorded first. */
static void strand_goes_on(struct player *player, uint32_t strand)
{
    const struct script *script = player->script;
    struct replay_strand *state = &player->strands[strand];
    uint32_t step = NO_STEP;
    while (step == NO_STEP) {
        if (state->task != NO_TASK) {
            state->tasks_done++;
            task_gets(player, script->tasks[state->task].successor);
        }
        state->idle = !has_task(player, state);
        state->task = state->idle ? NO_TASK : heap_pop(&state->ready);
        if (state->idle)
            break;
        step = script->tasks[state->task].first;
    }
    const struct strand *facts = &script->strands[strand];
    if (step != NO_STEP)
        step_begins(player, strand, step);
    else if (state->tasks_done == facts->task_count && facts->lasts && --player->lasting[facts->team] == 0)
        player->absent += script->teams[facts->team].runnable;
}

/* Returns what that costs the sender, who has left the heap but runs on. */
static float message_wakes(struct player *player, uint32_t strand, const struct step *emit)
{
    bool spare = player->running.count + 1 + player->absent < player->changes->capacity->cpus;
    unsigned depth = sleep_depth(spare, player->now_ns - player->strands[strand].asleep_ns);
    struct wake_costs costs = player->script->wakes[depth];
    if (emit->depth == depth)
        costs = (struct wake_costs){emit->waker_ns, emit->delay_ns};
    player->strands[strand].owed_ns += player->script->sleep_ns;
    heap_push(&player->napping, player->now_ns + costs.latency_ns, strand);
    return costs.waker_ns;
}

static float hand_over(struct player *player, uint32_t index)
{
    const struct step *steps = player->script->steps, *step = &steps[index];
    float cost_ns = 0;
    for (uint32_t waiter = player->waiters[index]; waiter != NOBODY;
         waiter = player->strands[waiter].next_waiter) {
        if (step->message && step->action == STEP_EMIT)
            cost_ns = message_wakes(player, waiter, step);
        else
            heap_push(&player->napping, player->now_ns + steps[player->strands[waiter].step].delay_ns,
                      waiter);
    }
    player->waiters[index] = DONE;
    if (step->action != STEP_EMIT || step->link == NO_TASK)
        return cost_ns;
    task_gets(player, step->link);
    uint32_t receiver = player->script->tasks[step->link].strand;
    struct replay_strand *state = &player->strands[receiver];
    if (!state->idle || !has_task(player, state))
        return cost_ns;
    state->idle = false;
    return message_wakes(player, receiver, step);
}

static void step_is_done(struct player *player, uint32_t strand)
{
    struct replay_strand *state = &player->strands[strand];
    const struct step *step = &player->script->steps[state->step];
    if (step->cell != NO_CELL)
        player->cells[step->cell] = player->now_ns;
    state->owed_ns += hand_over(player, state->step);
    if (step->next == NO_STEP)
        strand_goes_on(player, strand);
    else
        step_begins(player, strand, step->next);
}

static void run_ends(struct player *player, uint32_t strand)
{
    uint32_t index = player->strands[strand].step;
    const struct step *step = &player->script->steps[index];
    player->strands[strand].asleep_ns = player->now_ns;
    const struct step_change *changes = player->changes->steps;
    bool waits = step->action == STEP_WAIT && player->waiters[step->link] != DONE;
    if (changes && changes[index].timed && (waits || step->action != STEP_WAIT)) {
        heap_push(&player->napping, player->now_ns + changes[index].sleep_ns, strand);
    } else if (step->action == STEP_NAP) {
        heap_push(&player->napping, player->now_ns + step->delay_ns, strand);
    } else if (step->action == STEP_DUE && step->delay_ns > player->now_ns) {
        heap_push(&player->napping, step->delay_ns, strand);
    } else if (waits) {
        player->strands[strand].next_waiter = player->waiters[step->link];
        player->waiters[step->link] = strand;
    } else {
        step_is_done(player, strand);
    }
}

static void nap_ends(struct player *player, uint32_t strand)
{
    if (player->strands[strand].task == NO_TASK)
        strand_goes_on(player, strand);
    else
        step_is_done(player, strand);
}

static void player_starts(struct player *player, struct replay_entry *ready)
{
    const struct script *script = player->script;
    for (uint32_t i = 0; i < script->step_count; i++)
        player->waiters[i] = NOBODY;
    for (uint32_t i = 0; i < script->team_count; i++)
        player->lasting[i] = script->teams[i].lasting;
    for (uint32_t i = 0; i < script->strand_count; i++)
        player->strands[i] =
            (struct replay_strand){.ready.entries = ready + script->strands[i].first_task, .task = NO_TASK};
    for (uint32_t i = 0; i < script->task_count; i++) {
        player->needs[i] = script->tasks[i].needs + 1;
        task_gets(player, i);
    }
    for (uint32_t i = 0; i < script->strand_count; i++)
        strand_goes_on(player, i);
}

void replay(const struct script *script, const struct replay_changes *changes, const struct replay_room *room)
{
    struct player player = {.script = script,
                            .changes = changes,
                            .strands = room->strands,
                            .lasting = room->numbers,
                            .needs = room->numbers + script->team_count,
                            .waiters = room->numbers + script->team_count + script->task_count,
                            .cells = room->cells,
                            .running.entries = room->entries,
                            .napping.entries = room->entries + script->strand_count};
    player_starts(&player, player.napping.entries + script->strand_count);
    const struct replay_entry *run = player.running.entries, *nap = player.napping.entries;
    while (player.running.count || player.napping.count) {
        double slow = player.running.count ? slowness(&player) : 1;
        double run_end_ns = player.running.count ? player.now_ns + (run->key - player.served_ns) * slow : 0;
        if (player.napping.count && (!player.running.count || nap->key <= run_end_ns)) {
            player.served_ns += (nap->key - player.now_ns) / slow;
            player.now_ns = nap->key;
            nap_ends(&player, heap_pop(&player.napping));
        } else {
            player.served_ns = run->key;
            player.now_ns = run_end_ns;
            run_ends(&player, heap_pop(&player.running));
        }
    }
}
