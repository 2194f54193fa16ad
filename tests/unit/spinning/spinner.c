#include "tests/unit/spinning/spinner.h"

#include <math.h>

#define MOST_THREADS 8
#define TICK_US 5
#define PERIOD_US 1135
#define LENGTH_US 2000000
#define JITTER 0.05

struct runner {
    const struct act_row *script, *at;
    double left_us; /* of its work; the excess counts for the next */
    int round;      /* of the barrier that it waits at, or 0 */
    int late_us;    /* its next sample */
    bool begun;
};

struct machine {
    struct runner runners[MOST_THREADS];
    int count, tokens[2], team, arrived, round, now_us, done;
    struct faster_stack faster;
    GRand *chance;
    GArray *events;
};

static void note(struct machine *machine, int thread, enum event_type type, uint32_t object)
{
    struct event event = {machine->now_us * 1000L, thread + 1, object, 0, type, .detail = 0};
    g_array_append_val(machine->events, event);
}

static bool act_is_over(struct machine *machine, struct runner *runner)
{
    const struct act_row *row = runner->at;
    bool first = !runner->begun;
    runner->begun = true;
    switch (row->act) {
    case ACT_WORK:
        if (first)
            runner->left_us += row->us * g_rand_double_range(machine->chance, 1 - JITTER, 1 + JITTER) *
                               (1 - (row->path == machine->faster.stack ? machine->faster.saved : 0));
        return runner->left_us <= 0;
    case ACT_POLL:
        return machine->now_us % row->us == 0 && !first;
    case ACT_TAKE:
        return machine->tokens[row->queue] && machine->tokens[row->queue]--;
    case ACT_GIVE:
        return ++machine->tokens[row->queue];
    case ACT_BARRIER:
        runner->round = first ? machine->round : runner->round;
        if (first && ++machine->arrived % MAX(machine->team, 1) == 0)
            machine->round++;
        return runner->round != machine->round;
    default:
        machine->done++;
        note(machine, (int)(runner - machine->runners), EVENT_PROGRESS, 0);
        return true;
    }
}

static void advance(struct machine *machine, struct runner *runner)
{
    while (act_is_over(machine, runner)) {
        runner->at = runner->at[1].act == ACT_REPEAT ? runner->script : runner->at + 1;
        runner->begun = false;
    }
}

static struct machine run(const struct spin_program *program, struct faster_stack faster)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(7);
    struct machine machine = {.tokens = {program->tokens[0], program->tokens[1]},
                              .faster = faster,
                              .chance = chance,
                              .events = g_array_new(false, false, sizeof(struct event))};
    for (const struct spinner *role = program->roles; role < program->roles + 3; role++) {
        bool meets = false;
        for (const struct act_row *row = role->script; row->act; row++)
            meets |= row->act == ACT_BARRIER;
        machine.team += meets ? role->threads : 0;
        for (int i = 0; i < role->threads; i++)
            machine.runners[machine.count++] = (struct runner){.script = role->script, .at = role->script};
    }
    for (; machine.now_us < LENGTH_US; machine.now_us += TICK_US) {
        /* Twice, so that a hand-over takes no time. */
        for (int i = 0; i < 2 * machine.count; i++)
            advance(&machine, &machine.runners[i % machine.count]);
        for (int i = 0; i < machine.count; i++) {
            struct runner *runner = &machine.runners[i];
            runner->left_us -= runner->at->act == ACT_WORK ? TICK_US : 0;
            if (machine.now_us % PERIOD_US == 0)
                runner->late_us = TICK_US * g_rand_int_range(chance, 0, program->skew_us / TICK_US + 1);
            if (machine.now_us % PERIOD_US == runner->late_us)
                note(&machine, i, EVENT_SAMPLE, runner->at->path);
        }
    }
    machine.chance = NULL;
    return machine;
}

struct recording *spinner_record(const struct spin_program *program)
{
    struct machine machine = run(program, (struct faster_stack){0});
    struct recording *recording = recording_new();
    recording->cpus = machine.count;
    for (int i = 0; i < machine.count; i++)
        g_array_append_val(recording->threads, ((struct recorded_thread){0, .role = THREAD_CANDIDATE}));
    g_array_set_size(recording->spins, PATHS);
    for (uint32_t path = 1; path < PATHS; path++) {
        g_array_append_val(recording->stacks, path);
        g_array_index(recording->spins, bool, path) = path >= SPIN;
    }
    g_array_append_val(recording->points, ((struct recorded_point){0}));
    struct slice slice = {.probed = true, .end_ns = LENGTH_US * 1000L, .events = machine.events};
    g_array_append_val(recording->slices, slice);
    return recording;
}

double spinner_gain(const struct spin_program *program, struct faster_stack faster)
{
    struct machine before = run(program, (struct faster_stack){0}), after = run(program, faster);
    g_array_unref(before.events);
    g_array_unref(after.events);
    return 100 * (1 - (double)before.done / after.done);
}
