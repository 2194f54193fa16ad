/* A discrete-event scheduler that calls the model's rules where BPF calls them. It has no noise, and any
 * number of CPUs. Each case runs unchanged and really faster, and then, with the profiler's costs, as a
 * baseline and virtually faster. */
#include "model/trials/period.h"
#include "tests/unit/model/machine.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#define WAKE_NS (3 * US) /* of an idle CPU */
#define SAMPLE_NS (10 * US)
#define PROBE_NS (1 * US)
#define SUMMON_NS (6 * US)
#define LET_GO_NS (3 * US)
#define SPIN_NS (2 * US)
#define SLICE_NS (3 * MS)
#define WARM_UP_NS (30 * MS)
#define RUN_NS (100 * MS) /* or more, to hold enough rounds */
#define RUN_ROUNDS 100
#define NEVER INT64_MAX

/* A thread repeats its script. Times are in hundredths of a round. */
struct step {
    enum {
        AGAIN,
        HOT,
        WORK,
        NAP,
        UNEVEN_NAP,
        MEET,
        TAKE,
        GIVE,
        SPIN_LOCK,
        SPIN_UNLOCK,
        PROGRESS
    } action;
    int amount; /* a time, or a semaphore */
};

struct scenario {
    const char *name;
    struct step first[6], others[6];
    int tokens[2];
    int threads_per_cpu;
};

static const struct scenario scenarios[] = {
    {"barrier", {{HOT, 100}, {MEET, 0}, {PROGRESS, 0}}, {{WORK, 75}, {MEET, 0}}, {0}, 1},
    {"lock", {{0}}, {{WORK, 33}, {TAKE, 0}, {HOT, 100}, {GIVE, 0}, {PROGRESS, 0}}, {1}, 1},
    {"apart", {{0}}, {{WORK, 80}, {HOT, 20}, {PROGRESS, 0}}, {0}, 1},
    {"mixed", {{WORK, 50}, {HOT, 50}, {MEET, 0}, {PROGRESS, 0}}, {{WORK, 70}, {MEET, 0}}, {0}, 1},
    {"off-path", {{HOT, 75}, {MEET, 0}, {PROGRESS, 0}}, {{WORK, 100}, {MEET, 0}}, {0}, 1},
    {"sleeper", {{HOT, 100}, {MEET, 0}, {PROGRESS, 0}}, {{NAP, 75}, {MEET, 0}}, {0}, 1},
    {"pipeline",
     {{HOT, 100}, {TAKE, 0}, {GIVE, 1}},
     {{TAKE, 1}, {GIVE, 0}, {WORK, 65}, {PROGRESS, 0}},
     {4, 0},
     1},
    {"spin", {{0}}, {{WORK, 33}, {SPIN_LOCK, 0}, {HOT, 100}, {SPIN_UNLOCK, 0}, {PROGRESS, 0}}, {1}, 1},
    {"crowded", {{0}}, {{WORK, 80}, {HOT, 20}, {PROGRESS, 0}}, {0}, 3},
    {"shared-cpus", {{HOT, 100}, {MEET, 0}, {PROGRESS, 0}}, {{WORK, 40}, {MEET, 0}}, {0}, 2},
};
#define SCALABLE 3 /* the first ones make sense on any number of CPUs */

/* Segments from one place differ, which no share can tell. Samples can, in long rounds. */
static const struct scenario alternating = {"alternating",
                                            {{HOT, 100}, {MEET, 0}, {PROGRESS, 0}, {WORK, 50}, {MEET, 0}},
                                            {{WORK, 20}, {MEET, 0}, {WORK, 100}, {MEET, 0}},
                                            {0},
                                            1};

struct task {
    const struct step *script;
    __u32 tid, cpu, next; /* the step to take once `left_ns` has been run */
    int64_t left_ns, alarm_ns;
    bool hot;
};

struct processor {
    struct task *running;
    GQueue ready;
    enum {
        RELEASED,
        SUMMONED,
        STALLING,
        LETTING_GO
    } brake;
    struct stall stall;
    int64_t since_ns; /* the running task has been charged up to here; later while the profiler has the CPU */
    int64_t until_ns; /* when the brake's state or the wake from idle ends */
    int64_t slice_ns, sample_ns, stall_ns, next_ns;
    bool paused;
};

struct run {
    const struct scenario *scenario;
    int cpus, real_pct, virtual_pct;
    int64_t round_ns;
    bool profiled;

    GRand *random;
    int threads, arrived, tokens[2];
    struct task tasks[MACHINE_THREADS];
    struct processor processors[MACHINE_CPUS];
    GQueue waiters[2];
    struct release release;
    int64_t events, first_ns, last_ns, raises;
    double convoy_pct; /* of the last trial */
};

static const struct call_rule locking = {.credit = CREDIT_ALWAYS}, unlocking = {.releases = true};

static struct whereabouts whereabouts(const struct task *task)
{
    struct step step = task->script[task->next - !!task->next];
    return (struct whereabouts){task->tid, step.action * 1000 + step.amount, MACHINE_SP};
}

static void intrude(struct processor *p, int64_t cost_ns)
{
    p->since_ns = MAX(p->since_ns, now()) + cost_ns;
}

static void summon(struct processor *p)
{
    intrude(p, SUMMON_NS);
    p->brake = SUMMONED;
    p->until_ns = p->since_ns;
}

static void check_debt(struct run *run, const struct task *task)
{
    if (brake_is_asked(cpu_at(task->cpu), thread_find(task->tid), false))
        summon(&run->processors[task->cpu]);
}

/* Gives the CPU to the next ready task, if any. */
static void schedule(struct run *run, __u32 cpu, struct whereabouts from, bool runnable)
{
    struct processor *p = &run->processors[cpu];
    p->running = g_queue_pop_head(&p->ready);
    p->slice_ns = now() + SLICE_NS;
    intrude(p, 0);
    machine_switch(cpu, from.tid, from.ip, runnable, p->running ? p->running->tid : 0);
    if (p->running)
        check_debt(run, p->running);
}

static void wake(struct run *run, struct task *task, const struct task *waker)
{
    struct thread *thread = thread_find(task->tid);
    struct processor *p = &run->processors[task->cpu];
    thread->waker = waker ? WAKER_TARGET : WAKER_TIMER;
    if (waker) {
        thread_is_waking(thread, thread_find(waker->tid), whereabouts(waker), now());
        check_debt(run, waker);
    }
    thread_wakes(thread, task->cpu, cpu_at(task->cpu), false, now());
    if (!p->running && p->brake == RELEASED && !p->ready.length)
        p->until_ns = now() + WAKE_NS;
    g_queue_push_tail(&p->ready, task);
    p->next_ns = now();
}

static void spin(struct run *run, struct task *task, bool locks)
{
    struct thread *thread = thread_find(task->tid);
    struct processor *p = &run->processors[task->cpu];
    if (!thread->call.sp) {
        call_begins(thread, locks ? &locking : &unlocking, whereabouts(task), now());
        intrude(p, control.probe_cost_ns);
    }
    if (!locks) {
        run->release = release_by(thread, now());
        run->tokens[0] = 1;
        task->left_ns = 1;
    } else if (run->tokens[0]) {
        run->tokens[0] = 0;
        call_ends(thread, &locking, &run->release, 0, now());
        intrude(p, control.probe_cost_ns);
        check_debt(run, task);
    } else {
        task->next--;
        task->left_ns = SPIN_NS;
    }
}

static void progress(struct run *run, const struct task *task)
{
    int64_t virtual_ns = thread_progresses(thread_find(task->tid), control.probe_cost_ns, now());
    intrude(&run->processors[task->cpu], control.probe_cost_ns);
    if (now() < MACHINE_START_NS + WARM_UP_NS)
        return;
    run->last_ns = virtual_ns;
    if (run->events++ == 0)
        run->first_ns = virtual_ns;
}

/* Returns whether the task goes to sleep. */
static bool take_step(struct run *run, struct task *task)
{
    struct step step = task->script[task->next++];
    int64_t time_ns = run->round_ns * step.amount / 100;
    task->hot = step.action == HOT;
    switch (step.action) {
    case AGAIN:
        task->next = 0;
        return false;
    case HOT:
    case WORK:
        task->left_ns = task->hot ? time_ns * (100 - run->real_pct) / 100 : time_ns;
        return false;
    case NAP:
        task->alarm_ns = now() + time_ns;
        return true;
    case UNEVEN_NAP:
        task->alarm_ns = now() + (int64_t)((double)time_ns * g_rand_double_range(run->random, 0.5, 1.5));
        return true;
    case MEET:
        if (++run->arrived < run->threads)
            break;
        for (run->arrived = 0; run->waiters[0].length;)
            wake(run, g_queue_pop_head(&run->waiters[0]), task);
        return false;
    case TAKE:
        if (run->tokens[step.amount]-- <= 0)
            break;
        return false;
    case GIVE:
        if (run->tokens[step.amount]++ < 0)
            wake(run, g_queue_pop_head(&run->waiters[step.amount]), task);
        return false;
    case SPIN_LOCK:
    case SPIN_UNLOCK:
        spin(run, task, step.action == SPIN_LOCK);
        return false;
    case PROGRESS:
        progress(run, task);
        return false;
    }
    g_queue_push_tail(&run->waiters[step.amount], task);
    return true;
}

static void brake_step(struct run *run, __u32 cpu)
{
    struct processor *p = &run->processors[cpu];
    struct cpu_state *state = cpu_at(cpu);
    if (p->brake == SUMMONED) {
        struct task *task = g_steal_pointer(&p->running);
        machine_switch(cpu, task ? task->tid : 0, 0, true, state->brake_tid);
        if (task)
            g_queue_push_head(&p->ready, task);
        p->stall_ns = now();
        p->paused = stall_pauses_sampling(&p->stall);
        p->brake = STALLING;
    } else if (p->brake == LETTING_GO) {
        p->brake = RELEASED;
        p->until_ns = NEVER;
        schedule(run, cpu, (struct whereabouts){.tid = state->brake_tid}, false);
    } else if (stall_goes_on(&p->stall, p->stall_ns, now())) {
        p->until_ns = MIN(state->debtor_clock + global_paid(), p->stall_ns + BRAKE_MAX_STALL_NS);
    } else {
        stall_ends(&p->stall, p->stall_ns, now());
        p->sample_ns += p->paused ? now() - p->stall_ns : 0;
        p->paused = false;
        p->brake = LETTING_GO;
        p->until_ns = now() + LET_GO_NS;
    }
}

static void sample(struct run *run, __u32 cpu)
{
    struct processor *p = &run->processors[cpu];
    const struct task *task = p->running;
    bool in_probe = p->since_ns > now();
    p->sample_ns += (int64_t)control.period_ns;
    if (task)
        intrude(p, SAMPLE_NS);
    __u32 tid = task ? task->tid : p->brake >= STALLING ? cpu_at(cpu)->brake_tid : 0;
    if (machine_sample(cpu, tid, task && task->hot && run->virtual_pct, in_probe))
        summon(p);
}

/* Does one thing that is due on a CPU, or works out when the next is. */
static void advance(struct run *run, __u32 cpu)
{
    struct processor *p = &run->processors[cpu];
    struct task *task = p->running;
    if (task && p->since_ns < now()) {
        task->left_ns -= now() - p->since_ns;
        p->since_ns = now();
    }
    int64_t sample_ns = run->profiled && !p->paused ? p->sample_ns : NEVER, alarm_ns = NEVER;
    struct task *napper = NULL;
    for (int i = (int)cpu; i < run->threads; i += run->cpus)
        if (run->tasks[i].alarm_ns < alarm_ns)
            alarm_ns = (napper = &run->tasks[i])->alarm_ns;
    int64_t done_ns = task ? p->since_ns + task->left_ns : NEVER;
    int64_t slice_ns = task && p->ready.length ? MAX(p->slice_ns, p->since_ns) : NEVER;

    if (sample_ns <= now()) {
        sample(run, cpu);
    } else if (napper && alarm_ns <= now()) {
        napper->alarm_ns = NEVER;
        wake(run, napper, NULL);
    } else if (p->until_ns <= now() && p->brake != RELEASED) {
        brake_step(run, cpu);
    } else if (p->until_ns <= now()) {
        p->until_ns = NEVER;
        schedule(run, cpu, (struct whereabouts){0}, true);
    } else if (task && done_ns <= now()) {
        if (take_step(run, task))
            schedule(run, cpu, whereabouts(task), false);
    } else if (task && slice_ns <= now()) {
        g_queue_push_tail(&p->ready, task);
        schedule(run, cpu, whereabouts(task), true);
    } else {
        p->next_ns = MIN(MIN(MIN(sample_ns, alarm_ns), MIN(done_ns, slice_ns)), p->until_ns);
    }
}

static void start(struct run *run, GRand *random)
{
    const struct scenario *scenario = run->scenario;
    run->random = random;
    machine_reset(run->virtual_pct);
    control.period_ns = period_for_block_ns(SAMPLE_NS, true, 100, g_rand_double(random));
    control.sample_cost_ns = control.sample_exit_ns = SAMPLE_NS;
    control.probe_cost_ns = run->profiled ? PROBE_NS : 0;
    memcpy(run->tokens, scenario->tokens, sizeof(run->tokens));
    run->threads = run->cpus * scenario->threads_per_cpu;
    for (int i = 0; i < run->cpus; i++)
        run->processors[i] =
            (struct processor){.stall = {cpu_at(i), &control, &global.paid, 0},
                               .sample_ns = now() + g_rand_int_range(random, 1, (gint32)control.period_ns)};
    for (int i = 0; i < run->threads; i++) {
        run->tasks[i] =
            (struct task){.script = i == 0 && scenario->first[0].action ? scenario->first : scenario->others,
                          .tid = i + 1,
                          .cpu = i % run->cpus,
                          .left_ns = g_rand_int_range(random, 1, (gint32)run->round_ns),
                          .alarm_ns = NEVER};
        wake(run, &run->tasks[i], NULL);
    }
}

static void trial(struct run *run, GRand *random)
{
    start(run, random);
    while (now() < MACHINE_START_NS + WARM_UP_NS + MAX(RUN_NS, RUN_ROUNDS * run->round_ns)) {
        int64_t next_ns = NEVER, before = global_paid();
        for (int i = 0; i < run->cpus; i++)
            while (run->processors[i].next_ns <= now())
                advance(run, i);
        for (int i = 0; i < run->cpus; i++)
            next_ns = MIN(next_ns, run->processors[i].next_ns);
        run->raises += global_paid() > before;
        machine.now_ns = next_ns;
    }
    for (int i = 0; i < run->cpus; i++)
        g_queue_clear(&run->processors[i].ready);
    for (size_t i = 0; i < G_N_ELEMENTS(run->waiters); i++)
        g_queue_clear(&run->waiters[i]);
}

static double time_per_event(struct run *setting, bool profiled, int real_pct, int virtual_pct)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(setting->cpus);
    int trials = setting->cpus > 2 ? 1 + !!virtual_pct : virtual_pct ? 24 : 4;
    double sum = 0;
    for (int i = 0; i < trials; i++) {
        g_autofree struct run *run = g_memdup2(setting, sizeof(*run));
        run->profiled = profiled;
        run->real_pct = real_pct;
        run->virtual_pct = virtual_pct;
        run->raises = 0;
        trial(run, random);
        sum += (double)(run->last_ns - run->first_ns) / (double)(run->events - 1);
        setting->raises = run->raises;
        const struct cpu_counts *counts = &cpu_at(0)->counts;
        setting->convoy_pct = 100.0 * (double)counts->convoy_ns / (double)(counts->progress_thread_ns + 1);
    }
    return sum / trials;
}

static void check(const struct scenario *scenario, int cpus, int round_us, int speedup_pct)
{
    struct run run = {.scenario = scenario, .cpus = cpus, .round_ns = round_us * 1013LL};
    double truth =
        100 * (1 - time_per_event(&run, false, speedup_pct, 0) / time_per_event(&run, false, 0, 0));
    double baseline = time_per_event(&run, true, 0, 0);
    double gain = 100 * (1 - time_per_event(&run, true, 0, speedup_pct) / baseline);
    printf("%-11s %3d CPUs, %4d us, %d%%: truth %5.1f, predicted %5.1f; global is raised %.0f times a "
           "millisecond\n",
           scenario->name, cpus, round_us, speedup_pct, truth, gain,
           (double)run.raises * MS / (double)(now() - MACHINE_START_NS));
    cr_expect_lt(run.convoy_pct, 1, "%s", scenario->name);
    /* A thread that would have had to sleep, but did not, is spared a wake-up. */
    cr_expect_lt(fabs(gain - truth), 1.5 + 100.0 * WAKE_NS / (double)run.round_ns,
                 "%s on %d CPUs at %d us: %.1f for %.1f", scenario->name, cpus, round_us, gain, truth);
}

Test(simulation, rounds_far_shorter_than_the_period)
{
    const int rounds_us[] = {50, 200, 1000, 5000};
    for (size_t scenario = 0; scenario < G_N_ELEMENTS(scenarios); scenario++)
        for (size_t i = 0; i < G_N_ELEMENTS(rounds_us); i++)
            for (int speedup_pct = 20; speedup_pct <= 50; speedup_pct += 30)
                check(&scenarios[scenario], 2, rounds_us[i], speedup_pct);
}

Test(simulation, rounds_that_differ)
{
    check(&alternating, 2, 40000, 50);
}

Test(simulation, sleepers_that_gather_behind_a_brake_are_counted)
{
    const struct scenario pool = {"pool", {{0}}, {{HOT, 8}, {UNEVEN_NAP, 92}, {PROGRESS, 0}}, {0}, 8};
    struct run run = {.scenario = &pool, .cpus = 2, .round_ns = 2 * MS};
    double truth = 100 * (1 - time_per_event(&run, false, 50, 0) / time_per_event(&run, false, 0, 0));
    double baseline = time_per_event(&run, true, 0, 0);
    double gain = 100 * (1 - time_per_event(&run, true, 0, 50) / baseline);
    printf("pool: truth %.1f, predicted %.1f, in convoys %.1f\n", truth, gain, run.convoy_pct);
    cr_expect_gt(run.convoy_pct, (truth - gain) / 2, "%.1f for %.1f", gain, truth);
    cr_expect_gt(run.convoy_pct, 2);
}

Test(simulation, many_cpus)
{
    for (size_t scenario = 0; scenario < SCALABLE; scenario++) {
        check(&scenarios[scenario], 64, 200, 50);
        check(&scenarios[scenario], 256, 1000, 50);
    }
}
