/* A dispatcher, such as make, starts a job whenever a slot is free. In a faster build, the slot may be that
 * of another job than in the recording. So its waits for jobs give way to gates, which say what each start
 * needs:
 *
 *     slot 1   aaaaaaaaaaaaaaaa..llll      c, d and e were queued: each needs one more job to have ended.
 *     slot 2   bbbbccccddddeeeeee          l was not, since a slot stood free. It needs e, and the others.
 *
 * A job also needs whatever may have written the files that it names. */
#include "model/graph/stages.h"

#define NO_JOB UINT32_MAX
#define FILE_CLOCK_NS 1e7 /* a file's time lags by up to a tick of the kernel's */

/* A dispatcher's child, with all that it starts. */
struct job {
    uint32_t start, end; /* steps; the second is NO_STEP if it does not end */
    uint32_t lane;       /* that it ends with */
    uint32_t within;     /* the job that its dispatcher is part of, or NO_JOB */
    uint32_t family;     /* the first job of the outermost dispatcher. They all share the slots. */
    uint32_t trigger;    /* the last job of the family to end before it started, or NO_JOB */
    uint32_t running;    /* of the jobs within it */
    bool awaited;        /* its dispatcher slept until it ended */
    bool holds_jobs, names_files, queued, leads_to_files;
    doubles written_ns;
};

struct family {
    uint32_t taken, slots, ended, last_ended;
    uint32_t settled; /* jobs before this one are known to be queued or not */
    bool was_full;    /* while its dispatchers last slept */
};

struct planner {
    const struct graph *graph;
    struct graph_slice *slice;
    TABLE(struct job) jobs;
    uint32_t *of_lane;         /* the innermost job that it is part of */
    uint32_t *started, *ended; /* by step */
    struct family *families;   /* by job */
};

static bool dispatches(const struct planner *planner, uint32_t lane)
{
    const struct recorded_command *command = graph_command(planner->graph, planner->slice, lane);
    return command && command->dispatches && command->thread == planner->slice->lanes.rows[lane].thread;
}

static void lane_is_born(struct planner *planner, uint32_t lane, uint32_t start, uint32_t *firsts)
{
    const struct graph_slice *slice = planner->slice;
    uint32_t parent = step_at(slice, start)->lane, index = planner->of_lane[parent];
    const struct recorded_command *command = graph_command(planner->graph, slice, lane);
    bool executed = command && command->thread == slice->lanes.rows[lane].thread;
    if (dispatches(planner, parent) && !executed) {
        firsts[parent] = MIN(firsts[parent], planner->jobs.count);
        uint32_t family = index == NO_JOB ? firsts[parent] : planner->jobs.rows[index].family;
        if (index != NO_JOB)
            planner->jobs.rows[index].holds_jobs = true;
        index = planner->started[start] =
            table_add(&planner->jobs, start, NO_STEP, lane, index, family, .trigger = NO_JOB);
    }
    planner->of_lane[lane] = index;
    if (index == NO_JOB || !executed)
        return;
    struct job *job = &planner->jobs.rows[index];
    job->lane = job->lane == parent ? lane : job->lane;
    job->names_files |= command->names_files;
    for (guint i = 0; i < command->written_ns->len; i++)
        table_add(&job->written_ns, g_array_index(command->written_ns, double, i) - (double)slice->start_ns);
}

/* A job ends with the last wake-up that it gives its dispatcher as it exits, or else with its last step. */
static void find_jobs(struct planner *planner)
{
    const struct graph_slice *slice = planner->slice;
    auto_free uint32_t *firsts = none_of(slice->lanes.count);
    auto_free bool *tells = zeroed(bool, slice->facts.count);
    table_foreach(facts, &slice->facts) {
        uint32_t lane = step_at(slice, facts - slice->facts.rows)->lane;
        if (facts->birth)
            lane_is_born(planner, lane, facts->waker, firsts);
        else if (facts->waker != NO_STEP && dispatches(planner, lane))
            tells[facts->waker] = true;
    }
    table_foreach(job, &planner->jobs) {
        if (slice->lanes.rows[job->lane].alive)
            continue;
        uint32_t step = job->end = slice->lanes.rows[job->lane].last_step;
        while (step != NO_STEP && !tells[step] && !facts_at(slice, step)->slept)
            step = facts_at(slice, step)->before;
        job->awaited = step != NO_STEP && tells[step];
        job->end = job->awaited ? step : job->end;
        planner->ended[job->end] = job - planner->jobs.rows;
    }
}

/* The first job within another runs in that one's slot. */
static void count_slots(struct planner *planner, const struct job *job, bool starts)
{
    struct family *family = &planner->families[job->family];
    uint32_t *running = job->within == NO_JOB ? NULL : &planner->jobs.rows[job->within].running;
    bool own_slot = !running || (starts ? (*running)++ : --*running) > 0;
    family->taken = starts ? family->taken + own_slot : family->taken - MIN(own_slot, family->taken);
    family->slots = MAX(family->slots, family->taken);
}

/* The jobs that started since the last end were queued if all slots were taken both before and after. */
static void find_queued(struct planner *planner)
{
    for (uint32_t round = 0; planner->jobs.rows && round < 2; round++) {
        for (uint32_t i = 0; i < planner->jobs.count; i++) {
            planner->families[i] = (struct family){.slots = planner->families[i].slots, .last_ended = NO_JOB};
            planner->jobs.rows[i].running = 0;
        }
        for (uint32_t i = 0; i < planner->slice->facts.count; i++) {
            bool starts = planner->started[i] != NO_JOB;
            uint32_t index = starts ? planner->started[i] : planner->ended[i];
            if (index == NO_JOB)
                continue;
            struct job *job = &planner->jobs.rows[index];
            struct family *family = &planner->families[job->family];
            if (starts)
                job->trigger = family->last_ended;
            bool full = family->taken == family->slots, any = false;
            for (; !starts && family->settled < planner->jobs.count &&
                   planner->jobs.rows[family->settled].start < i;
                 family->settled++) {
                struct job *newer = &planner->jobs.rows[family->settled];
                any |= newer->family == job->family;
                newer->queued = newer->family == job->family ? full && family->was_full : newer->queued;
            }
            family->was_full = any || (!starts && job->awaited) ? full : family->was_full;
            family->last_ended = starts ? family->last_ended : index;
            count_slots(planner, job, starts);
        }
    }
    table_foreach(job, &planner->jobs)
        if (job->trigger != NO_JOB)
            planner->jobs.rows[job->trigger].leads_to_files |= job->names_files;
}

static void add_gate(struct planner *planner, uint32_t step, const struct job *job, enum gate_kind kind,
                     uint32_t value, bool doubtful)
{
    table_add(&planner->slice->script.gates, step, job->family, value, kind, doubtful);
    step_at(planner->slice, step)->gated = true;
}

static bool may_have_written(const struct graph_slice *slice, const struct job *writer,
                             const struct job *reader)
{
    table_foreach(written_ns, &reader->written_ns)
        if (*written_ns + FILE_CLOCK_NS >= (double)facts_at(slice, writer->start)->at_ns &&
            *written_ns <= (double)facts_at(slice, writer->end)->at_ns)
            return true;
    return false;
}

/* `known` is by job: its dispatcher has already waited for it. */
static void gate_start(struct planner *planner, const struct job *job, uint32_t step, bool *known)
{
    const struct graph_slice *slice = planner->slice;
    uint32_t lane = step_at(slice, job->start)->lane;
    /* One that has no files of its own may be the next link of a chain. */
    bool may_follow = !job->names_files && !job->leads_to_files;
    for (uint32_t i = 0; &planner->jobs.rows[i] < job; i++) {
        const struct job *other = &planner->jobs.rows[i];
        bool sibling = step_at(slice, other->start)->lane == lane;
        if (other->end > step || other->family != job->family || (sibling && known[i]))
            continue;
        bool needed = may_have_written(slice, other, job) ||
                      (!job->queued && (i == job->trigger || (sibling && !job->written_ns.count)));
        if (needed || (job->queued ? may_follow && i == job->trigger : sibling))
            add_gate(planner, step, job, GATE_JOB, i, !needed);
        known[i] |= sibling && needed;
    }
}

static bool has_slots(const struct planner *planner, const struct job *job)
{
    return planner->families[job->family].slots > 1;
}

/* Not so the wait in vfork(), for a child that has yet to execute its program. */
static bool awaits_slot(const struct planner *planner, uint32_t step)
{
    const struct step_facts *facts = facts_at(planner->slice, step);
    return facts->waker != NO_STEP && !facts->birth && !facts->blocked &&
           !step_at(planner->slice, step)->message && lane_of(planner->slice, facts->waker)->candidate;
}

static bool is_last_wait(const struct planner *planner, uint32_t step)
{
    do
        step = step_at(planner->slice, step)->next;
    while (step != NO_STEP && !awaits_slot(planner, step) && planner->started[step] == NO_JOB);
    return step == NO_STEP;
}

static void gate_exit(struct planner *planner, uint32_t step)
{
    const struct graph_slice *slice = planner->slice;
    table_foreach(job, &planner->jobs)
        if (job->end < step && step_at(slice, job->start)->lane == step_at(slice, step)->lane)
            add_gate(planner, step, job, GATE_JOB, job - planner->jobs.rows, false);
}

static void place_gates(struct planner *planner)
{
    struct graph_slice *slice = planner->slice;
    auto_free uint32_t *latest = none_of(slice->lanes.count); /* the job that it started last */
    auto_free bool *known = zeroed(bool, planner->jobs.count);
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct job *job = planner->ended[i] == NO_JOB ? NULL : &planner->jobs.rows[planner->ended[i]];
        if (job && has_slots(planner, job)) {
            add_gate(planner, i, job, job->holds_jobs ? GATE_CLOSES : GATE_FREES, planner->ended[i], false);
            planner->families[job->family].ended += !job->holds_jobs;
        }
        struct step *step = step_at(slice, i);
        bool starts = planner->started[i] != NO_JOB;
        latest[step->lane] = starts ? planner->started[i] : latest[step->lane];
        job = latest[step->lane] == NO_JOB ? NULL : &planner->jobs.rows[latest[step->lane]];
        if (!job || !has_slots(planner, job) || !(starts || awaits_slot(planner, i)))
            continue;
        add_gate(planner, i, job, GATE_COUNT, planner->families[job->family].ended, false);
        step->action = starts ? step->action : STEP_PLAIN;
        if (starts)
            gate_start(planner, job, i, known);
        else if (is_last_wait(planner, i))
            gate_exit(planner, i);
    }
    slice->script.job_count = planner->jobs.count;
}

void slots_find(const struct graph *graph, struct graph_slice *slice)
{
    bool any = false;
    struct planner planner = {.graph = graph, .slice = slice};
    for (uint32_t i = 0; i < slice->lanes.count; i++)
        any |= dispatches(&planner, i);
    if (!any)
        return;
    planner.of_lane = none_of(slice->lanes.count);
    planner.started = none_of(slice->facts.count);
    planner.ended = none_of(slice->facts.count);
    find_jobs(&planner);
    planner.families = zeroed(struct family, planner.jobs.count);
    find_queued(&planner);
    place_gates(&planner);
    table_foreach(job, &planner.jobs)
        free(job->written_ns.rows);
    free(planner.jobs.rows);
    free(planner.families);
    free(planner.of_lane);
    free(planner.started);
    free(planner.ended);
}
