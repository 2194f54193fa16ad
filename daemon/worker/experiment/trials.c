#include "daemon/worker/experiment/trials.h"

#include "daemon/worker/experiment/holding.h"
#include "daemon/worker/experiment/trial.h"
#include "daemon/worker/experiment/turn.h"
#include "daemon/worker/experiment/waits.h"
#include "daemon/worker/target/cgroups.h"
#include "daemon/worker/target/threads.h"
#include "model/trials/period.h"

#define CALL_WATCH_NS (40 * NS_PER_MS)
#define CALL_WATCH_STEP_NS (2 * NS_PER_MS)
#define CALL_REMOVAL_STEP_NS (10 * NS_PER_MS)
#define NOTHING_TO_TRY_NS (200 * NS_PER_MS)
#define NO_ROOM_STEP_NS (100 * NS_PER_MS)

bool trials_await_turn(struct trials *trials)
{
    if (!trials->has_turn)
        trials->turn_fd = turn_await(trials->session);
    trials->has_turn = true;
    return trials->session->ending == END_NONE;
}

static void choose_period(struct session *session)
{
    const struct options *options = &session->job->options;
    costs_update(session->costs);
    tracer_set_period(session->tracer,
                      period_for_block_ns(session->tracer->control->sample_cost_ns, options->only[0],
                                          options->max_slowdown_pct, g_random_double()));
}

int trials_start(struct trials *trials, struct error *error)
{
    struct session *session = trials->session;
    if (!trials_await_turn(trials))
        return 0;
    int result = session_load(session, HOOKS_OF_TRIALS, error);
    if (result < 0)
        return result;
    session->tracer->recorder->between = false;
    trials->started = true;
    trials->planner = planner_new(&session->job->options, g_random_int());
    pacer_init(&trials->pacer, session->job->options.max_slowdown_pct);
    if (holding_is_limited(session)) {
        trials->pacer.window_ns = HOLDING_WINDOW_NS;
        /* What came before may have taken the whole bound. */
        pacer_spend(&trials->pacer, HOLDING_WINDOW_NS, now_ns());
    }
    harm_init(&trials->harm, session->tracer);
    ledger_init(&trials->ledger);
    call_probes_init(&trials->call_probes, session, trials->writer);
    cpu_set_t cpus;
    result = threads_inspect(&session->targets, trials->writer, &cpus, error);
    if (result == 0)
        result = tracer_attach(session->tracer, HOOKS_SCHEDULER | HOOKS_SAMPLER, error);
    if (result < 0)
        return result;
    choose_period(session);
    return brakes_new(session->tracer, &cpus, &trials->brakes, error);
}

void trials_stop(struct trials *trials)
{
    if (trials->started) {
        g_clear_pointer(&trials->brakes, brakes_free);
        tracer_drain(trials->session->tracer);
        trials_write_waits(trials);
        call_probes_clear(&trials->call_probes);
        /* Without the scheduler's hooks, no debugger would be noticed. */
        for (enum probe_owner owner = 0; owner < PROBE_OWNERS; owner++)
            targets_unprobe(&trials->session->targets, owner);
        tracer_detach(trials->session->tracer, HOOKS_SCHEDULER | HOOKS_SAMPLER | HOOKS_SIGNALS);
        g_clear_pointer(&trials->cgroup_stats, g_hash_table_unref);
        g_clear_pointer(&trials->planner, planner_free);
        ledger_clear(&trials->ledger);
        harm_clear(&trials->harm);
        pacer_clear(&trials->pacer);
    }
    if (trials->has_turn)
        fd_close(&trials->turn_fd);
    trials->started = trials->has_turn = false;
}

void trials_settle_calls(struct trials *trials)
{
    struct session *session = trials->session;
    struct call_probes *probes = &trials->call_probes;
    while (session->ending == END_NONE && call_probes_attach(probes)) {
        uint64_t changes = probes->changes;
        int64_t until_ns = now_ns() + CALL_WATCH_NS;
        while (session->ending == END_NONE && now_ns() < until_ns && changes == probes->changes)
            session_wait(session, now_ns() + CALL_WATCH_STEP_NS);
        while (session->ending == END_NONE && changes != probes->changes && prober_backlog(session->prober))
            session_wait(session, now_ns() + CALL_REMOVAL_STEP_NS);
    }
}

static bool is_wanted(const struct trials *trials, const struct location *location)
{
    guint count = trials->shortlist ? trials->shortlist->len : 0;
    bool wanted = !count || location->gpu;
    for (guint i = 0; i < count; i++)
        wanted |= g_array_index(trials->shortlist, uint32_t, i) == location->id;
    return wanted;
}

static void offer_locations(struct trials *trials)
{
    /* Trials hold threads back, so how many are busy is told by the baselines, once there are some. */
    const struct baseline_totals *baseline = &trials->findings.baseline;
    double threads = baseline->real_ns ? (double)baseline->counts.sampled_ns / (double)baseline->real_ns
                                       : (double)tracer_counts(trials->session->tracer).sampled_ns /
                                             (double)session_elapsed_ns(trials->session);
    /* A request's latency may be all in code that is seldom busy. */
    for (size_t i = 0; i < trials->progress->count; i++)
        threads = trials->progress->points[i].kind->latency ? MAX(threads, 1) : threads;
    double samples = (double)MAX(trials->locations->sample_count, 1);
    ptr_array_foreach(const struct location, location, trials->locations->list) {
        double busy = location->kind->busy(location, threads / samples);
        if (location->name && !location->kind->waits && !location->managed && is_wanted(trials, location) &&
            (busy > 0 || trials->session->job->options.only[0]))
            planner_offer(trials->planner, location->id, busy, 100 * (double)location->samples / samples);
    }
}

bool trials_plan(struct trials *trials)
{
    if (trials->next < trials->block.count)
        return true;
    trials_settle_calls(trials);
    if (trials->session->ending != END_NONE)
        return false;
    locations_digest(trials->locations);
    progress_review(trials->progress, trials->writer);
    offer_locations(trials);
    trials->next = 0;
    trials->nothing_to_try = !planner_next(trials->planner, &trials->block);
    if (trials->nothing_to_try) {
        session_wait(trials->session, now_ns() + NOTHING_TO_TRY_NS);
        return false;
    }
    choose_period(trials->session);
    trials->cgroup_stats = trials->cgroup_stats ?: cgroups_stat_files(&trials->session->targets);
    trials->probe_changes = trials->call_probes.changes;
    trials->blocks++;
    return true;
}

/* How long the baselines took for so many events of the lead point. */
static int64_t time_for_ns(const struct trials *trials, int64_t events)
{
    const struct baseline_totals *baseline = &trials->findings.baseline;
    return events * baseline->real_ns / (int64_t)MAX(baseline->events[trials->progress->lead], 1);
}

/* Waits for all probes to be in and for room in the budget for harm, and sizes the trial to it. False if the
 * session ends first. */
static bool pace(struct trials *trials, unsigned speedup_pct, struct trial *trial)
{
    struct session *session = trials->session;
    /* The standing cost may change during the wait. */
    for (int64_t start_ns = now_ns(); session_wait(session, start_ns);) {
        int64_t now = now_ns(), longest_ns = pacer_longest_ns(&trials->pacer, speedup_pct);
        trial->length_ns = MIN(planner_trial_ns(trials->planner), longest_ns / 2);
        int64_t needed_ns =
            MIN(MAX(trial->length_ns, time_for_ns(trials, 2L * TRIAL_MIN_EVENTS)), longest_ns);
        start_ns = longest_ns < PACER_MIN_ROOM_NS || prober_outages(session->prober).ongoing
                       ? now + NO_ROOM_STEP_NS
                       : pacer_start_ns(&trials->pacer, speedup_pct, needed_ns, now);
        if (start_ns == now)
            break;
    }
    int64_t most_ns =
        session->job->options.end_to_end ? session->deadline_ns - now_ns() + NS_PER_S : TRIAL_LIMIT_NS;
    trial->limit_ns = now_ns() + MIN(pacer_allowed_ns(&trials->pacer, speedup_pct, now_ns()), most_ns);
    if (now_ns() + trial->length_ns > session->deadline_ns)
        session_end(session, END_TIME);
    return session->ending == END_NONE;
}

static void note_pace(struct trials *trials, const struct trial *trial, unsigned speedup_pct)
{
    struct pace *pace = &trials->paces[trials->progress->lead];
    struct pace_sums *sums = speedup_pct ? &pace->sped_up : &pace->baseline;
    trials->paused_ns += trial->paused_ns;
    if (!trial->lead_stalled) {
        sums->count += (double)trial->whole.events;
        sums->real_ns += (double)(trial->whole.real_ns - trial->still_ns);
    }
    if (trial->paused_ns)
        writer_warn(
            trials->writer, "paused",
            "the target was stopped or frozen, or the machine stood still, for %.1f s, %.0f s into the "
            "experiment; trials with such a pause do not count",
            (double)trial->paused_ns / NS_PER_S,
            (double)(trial->whole.start_ns - trials->session->start_ns) / NS_PER_S);
}

static enum void_reason judge(struct trials *trials, const struct trial *trial, const struct plan_trial *plan,
                              uint64_t throttled)
{
    const struct cpu_counts *counts = &trial->counted.counts;
    if (plan->location != PLAN_BASELINE && trial->word.table == TABLE_NONE)
        return VOID_SYMBOLS_FAILED;
    if (trial->paused_ns)
        return VOID_PAUSED;
    if (counts->lost_threads)
        return VOID_TOO_MANY_THREADS;
    if (counts->refused_cap)
        return VOID_STALL_CAP;
    if (counts->refused_outsider)
        return VOID_OUTSIDERS_WAITING;
    if (counts->refused_other)
        return VOID_BRAKE_REFUSED;
    if (cgroups_throttled(trials->cgroup_stats) != throttled)
        return VOID_THROTTLED;
    if (theft_is_unusual(&trials->theft, counts->stolen_ns, counts->sampled_ns, trial->counted.real_ns))
        return VOID_CPU_STOLEN;
    return trials->call_probes.changes != trials->probe_changes ? VOID_PROBES_CHANGED : VOID_NONE;
}

/* Gives the trial to the profile, the diagnosis and the planner. */
static void enter(struct trials *trials, const struct trial *trial, struct plan_trial *plan,
                  enum void_reason reason)
{
    json_t *record =
        json_pack("{ss sI so si}", "type", "trial", "block", (json_int_t)trials->blocks, "location",
                  plan->location == PLAN_BASELINE ? json_null() : json_integer(plan->location), "speedup",
                  plan->speedup_pct);
    json_object_update_new(record, trial_to_json(trial, trials->progress));
    json_object_update_new(record, json_pack("{ss*}", "void", void_kinds[reason].code));
    writer_add(trials->writer, record);

    const struct stretch *counted = &trial->counted;
    struct findings *findings = &trials->findings;
    findings->trials++;
    if (!plan->speedup_pct && reason != VOID_PAUSED && reason != VOID_DEBUGGER &&
        reason != VOID_CHANGE_MISSED) {
        findings->baseline.trials++;
        for (size_t i = 0; i < trials->progress->count; i++)
            findings->baseline.events[i] += counted->points[i].count;
        findings->baseline.real_ns += counted->real_ns;
        findings->baseline.counts = counts_sum(findings->baseline.counts, counted->counts);
    }
    voids_add(&trials->voids, reason, plan->speedup_pct, findings->trials);
    /* While no trial counts, the reason may yet be that of the experiment's failure. */
    if (findings->trials > trials->voids.count)
        voids_warn(&trials->voids, trials->writer);
    if (voids_hopeless(&trials->voids))
        session_end(trials->session, END_ALL_VOID);
    if (reason != VOID_NONE)
        return;
    size_t lead = trials->progress->lead;
    const struct point_span *span = &counted->points[lead];
    findings->thin_trials += span->count < TRIAL_MIN_EVENTS && !trials->session->job->options.end_to_end;
    findings->unpaired_trials += span->unpaired;
    const struct location *location =
        plan->location == PLAN_BASELINE ? NULL : trials->locations->list->pdata[plan->location];
    plan->measured = (struct measurement){.point = (unsigned)lead,
                                          .on_gpu = location && location->gpu,
                                          .latency = trials->progress->points[lead].kind->latency,
                                          .count = (double)span->count,
                                          .virtual_ns = (double)span->virtual_ns,
                                          .real_ns = (float)counted->real_ns,
                                          .delay_ns = (float)counted->delay_ns,
                                          .samples = (float)counted->counts.samples,
                                          .hits = (float)counted->counts.hits};
}

static void try_once(struct trials *trials, struct plan_trial *plan)
{
    struct trial trial = {0};
    if (plan->location != PLAN_BASELINE)
        trial.word = locations_prepare(trials->locations, plan->location, plan->speedup_pct);
    if (!pace(trials, plan->speedup_pct, &trial))
        return;
    uint64_t throttled = cgroups_throttled(trials->cgroup_stats);
    trials->session->tracer->control->lately_ns = MAX(LATELY_MIN_NS, time_for_ns(trials, LATELY_EVENTS));
    struct outages before = prober_outages(trials->session->prober);
    uint64_t missed_changes = trials->session->missed_changes;
    bool whole = trial_run(&trial, trials->progress);
    pacer_spend(&trials->pacer, trial.whole.delay_ns, now_ns());
    trials->delay_ns += plan->speedup_pct ? trial.whole.delay_ns : 0;
    bool unprobed = before.ongoing || prober_outages(trials->session->prober).count != before.count;
    session_recover(trials->session);
    bool missed = trials->session->missed_changes != missed_changes;
    if (!unprobed && !missed)
        note_pace(trials, &trial, plan->speedup_pct);
    if (whole)
        enter(trials, &trial, plan,
              unprobed ? VOID_DEBUGGER
              : missed ? VOID_CHANGE_MISSED
                       : judge(trials, &trial, plan, throttled));
}

/* Once probes have been dropped, the rest of the block would not compare with its baseline. */
static bool block_holds(const struct trials *trials)
{
    return trials->session->ending == END_NONE && trials->probe_changes == trials->call_probes.changes;
}

bool trials_run(struct trials *trials)
{
    struct plan_trial *plan = &trials->block.trials[trials->next];
    for (int tries = 0; tries < TRIAL_TRIES && plan->measured.virtual_ns <= 0 && block_holds(trials); tries++)
        try_once(trials, plan);
    locations_digest(trials->locations);
    if (++trials->next < trials->block.count && block_holds(trials))
        return false;
    planner_record(trials->planner, &trials->block);
    trials->block.count = 0;
    locations_write_samples(trials->locations);
    bool sure;
    planner_leader(trials->planner, &sure);
    if (sure && trials->session->job->options.until_sure)
        session_end(trials->session, END_SURE);
    return true;
}

void trials_on_call(struct trials *trials, const struct call_record *record)
{
    if (trials->started)
        ledger_enter(&trials->ledger, record);
}

void trials_serve(struct trials *trials)
{
    if (!trials->started)
        return;
    call_probes_check_budget(&trials->call_probes);
    harm_read(&trials->harm, &trials->call_probes, &trials->pacer);
    if (trials->pacer.overdrawn)
        session_end(trials->session, END_OVERDRAWN);
}

void trials_write_waits(struct trials *trials)
{
    if (trials->started)
        waits_write(&trials->ledger, &trials->locations->samples->sites, trials->writer);
}

static json_t *location_name(const struct locations *locations, uint32_t id)
{
    return json_text(id == PLAN_BASELINE ? NULL : ((struct location *)locations->list->pdata[id])->name);
}

json_t *trials_status(const struct trials *trials)
{
    struct plan_trial trying = {.location = PLAN_BASELINE};
    if (trials->next < trials->block.count)
        trying = trials->block.trials[trials->next];
    bool sure = false;
    uint32_t leader = trials->started ? planner_leader(trials->planner, &sure) : PLAN_BASELINE;
    return json_pack("{sI sI so si so sb}", "trials", (json_int_t)trials->findings.trials, "void_trials",
                     (json_int_t)trials->voids.count, "location",
                     location_name(trials->locations, trying.location), "speedup", trying.speedup_pct,
                     "leader", location_name(trials->locations, leader), "sure", sure);
}

/* The time's worth of progress that the target lost to trials. */
static double lost_ns(const struct pace *totals, const struct cpu_counts *baseline)
{
    if (totals->baseline.count == 0)
        return 0;
    /* Baselines stall too, for what sampling and probes took from other threads. */
    double stalled = (double)baseline->brake_ns / (double)MAX(baseline->brake_ns + baseline->sampled_ns, 1);
    double unslowed_ns = totals->sped_up.count * totals->baseline.real_ns / totals->baseline.count;
    double kept_ns = MIN(unslowed_ns, totals->sped_up.real_ns) * (1 - stalled);
    return stalled * totals->baseline.real_ns + totals->sped_up.real_ns - kept_ns;
}

json_t *trials_cost(const struct trials *trials, double recorder_ns)
{
    int64_t elapsed_ns = session_elapsed_ns(trials->session);
    double running_ns = (double)(elapsed_ns - trials->paused_ns), trials_ns = 0;
    for (size_t i = 0; i < trials->progress->count; i++)
        trials_ns += lost_ns(&trials->paces[i], &trials->findings.baseline.counts);
    const struct effort *effort = &trials->session->effort;
    double own_pct = 100 * effort->taken_ns / (double)MAX(effort->read_ns - effort->start_ns, 1);
    double probing_pct = MIN(100 * ((double)trials->harm.lost_ns + recorder_ns) / running_ns + own_pct, 100);
    double trials_pct = trials_ns / running_ns * (100 - probing_pct);
    return json_pack("{sI sI sf sf sf}", "elapsed_ns", (json_int_t)elapsed_ns, "held_ns",
                     (json_int_t)trials->delay_ns, "slowdown_pct", trials_pct + probing_pct, "probing_pct",
                     probing_pct, "own_pct", own_pct);
}
