#include "daemon/worker/recorder/recorder.h"

#include "daemon/worker/target/listeners.h"
#include "daemon/worker/target/threads.h"

#define FIRST_STEP_NS (5 * NS_PER_MS) /* of a slice, whose rate is not known yet */
#define LONGEST_STEP_NS (100 * NS_PER_MS)
#define WRITE_NS (500 * NS_PER_MS)
#define IN_FLIGHT_NS NS_PER_MS /* a younger event may still be on its way */
#define FIRST_WRITE_NS (20 * NS_PER_MS)
#define POINTS_SHARE 0.01 /* of the busiest CPU, on average, for the probes on progress points */
/* A hot point is counted in windows that cost about so much, and are about so far apart. */
#define WINDOW_COST_NS 1500000
#define WINDOW_EVENTS 4000
#define WINDOW_LEAST_NS NS_PER_MS
#define WINDOW_MOST_NS (20 * NS_PER_MS)
#define WINDOWS_APART_NS (400 * NS_PER_MS)
#define WINDOWS_THIN_OUT 50 /* in a long recording, they are one part in this many of its age apart */
#define REMOVAL_STEP_NS (20 * NS_PER_MS)
#define METERED_RUNS 1000 /* fewer runs of the hooks do not tell their cost */
#define MOST_EARLY_COMMANDS 1000
#define PERIOD_JITTER 0.1
#define BETWEEN_SLICES 5              /* so much rarer are the samples that belong to no request */
#define WORK_POINT OPTIONS_MAX_POINTS /* the id of the point `work` */

void recorder_init(struct recorder *recorder, struct progress *progress, struct locations *locations)
{
    *recorder = (struct recorder){.progress = progress, .locations = locations};
}

void recorder_probe_gpus(struct recorder *recorder)
{
    if (!recorder->gpus_rest)
        return;
    recorder->gpus_rest = false;
    prober_resume(recorder->session->prober, PROGRAM_GPU);
    recorder->session->tracer->recorder->probed_since_ns = now_ns();
}

int recorder_prepare(struct recorder *recorder, struct error *error)
{
    recorder->session = recorder->locations->session;
    struct tracer *tracer = recorder->session->tracer;
    tracer->recorder->between = false;
    tracer->recorder->commands = true;
    tracer->recorder->uid = recorder->session->job->uid;
    tracer->recorder->gid = recorder->session->job->gid;
    int result = tracer->hooks & HOOKS_RECORDER ? 0 : tracks_time(tracer, error);
    recorder->entry_ns = recorder->entry_ns ?: tracer->recorder->event_ns;
    if (result < 0)
        return result;
    triggers_pause(&recorder->progress->triggers, false);
    recorder_probe_gpus(recorder);
    return 0;
}

/* Its requests are the progress. */
static bool is_service(const struct recorder *recorder)
{
    return recorder->tape.demand.serves && !recorder->progress->count;
}

bool recorder_lacks_requests(const struct recorder *recorder)
{
    return is_service(recorder) && demand_supply(&recorder->tape.demand) == SUPPLY_SHORT;
}

bool recorder_may_rest(const struct recorder *recorder)
{
    return !is_service(recorder) || !recorder->open || recorder->continues;
}

/* A fixed period could keep step with the target's rounds. */
static void choose_period(const struct recorder *recorder)
{
    struct session *session = recorder->session;
    const struct options *options = &session->job->options;
    double share = MIN(options->only[0] ? RECORDER_NAMED_SHARE : RECORDER_SEARCH_SHARE,
                       options->max_slowdown_pct / 100 / 3);
    double least_ns =
        MAX(RECORDER_MIN_PERIOD_NS, session->tracer->sampled_cpus * NS_PER_S / RECORDER_MOST_SAMPLES);
    double period_ns =
        MAX(MIN((double)tracer_sample_ns(session->tracer) / share, RECORDER_MAX_PERIOD_NS), least_ns);
    if (is_service(recorder) && !session->tracer->recorder->recording)
        period_ns *= BETWEEN_SLICES;
    tracer_set_period(session->tracer,
                      (int64_t)(period_ns * g_random_double_range(1 - PERIOD_JITTER, 1 + PERIOD_JITTER)));
}

/* Threads come and go, so this is the most that were seen, at ever longer intervals. But a command may choose
 * its CPUs as it starts, or be given them by one like taskset. */
static void count_cpus(struct recorder *recorder)
{
    struct targets *targets = &recorder->session->targets;
    int64_t age_ns = recorder->counted_cpus_ns - recorder->start_ns;
    bool anew = age_ns < FIRST_WRITE_NS || targets->executed_ns > recorder->counted_cpus_ns;
    if (!anew && now_ns() - recorder->counted_cpus_ns < age_ns)
        return;
    cpu_set_t cpus = threads_cpus(targets, recorder->tape.writer);
    if (CPU_COUNT(&cpus) > (anew ? 0 : CPU_COUNT(&recorder->cpus)))
        recorder->cpus = cpus;
    recorder->counted_cpus_ns = now_ns();
}

/* The marks of coz.h have no events. The work stands for a throughput of theirs, and a latency is left to
 * trials. */
static void declare(struct recorder *recorder)
{
    json_t *points = json_array();
    for (size_t i = 0; i < recorder->progress->count; i++) {
        const struct point *point = &recorder->progress->points[i];
        recorder->timed_latency |= point->kind->timed && point->kind->latency;
        if (point->kind->timed || !point->kind->latency)
            json_array_append_new(points,
                                  json_pack("{si so}", "id", (int)i, "counter",
                                            point->kind->timed ? json_integer(point->counter) : json_null()));
    }
    if (!json_array_size(points)) {
        tape_record(&recorder->tape, json_pack("{ss si ss ss}", "type", "point", "id", WORK_POINT, "name",
                                               "work", "kind", "throughput"));
        json_array_append_new(points, json_pack("{si sn}", "id", WORK_POINT, "counter"));
    }
    count_cpus(recorder);
    tape_record(&recorder->tape, json_pack("{ss si so}", "type", "recording", "cpus",
                                           CPU_COUNT(&recorder->cpus) ?: 1, "points", points));
}

struct spent {
    double hooks_ns, points_ns;
};

/* What the hooks and probes have cost the busiest CPU since the last call. BPF meters its programs where they
 * run, with caches as cold as the target leaves them. The kernel's way to them is timed on the worker. */
static struct spent take_cost(struct recorder *recorder)
{
    const struct tracer *tracer = recorder->session->tracer;
    struct spent most = {0};
    double most_ns = 0;
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
        const struct track_head *track = &tracer->tracks[cpu];
        struct track_marks now = {track->hook_runs,
                                  tracer->cpus[cpu].counts.hooks_ns,
                                  track->progress_ns,
                                  track->syscalls_ns,
                                  tracer->cpus[cpu].counts.gpu_probes_ns,
                                  recorder->marks[cpu].others_ns},
                           *before = &recorder->marks[cpu];
        double runs = (double)(now.hook_runs - before->hook_runs),
               syscalls_ns = (double)(now.syscalls_ns - before->syscalls_ns);
        double points_ns = (double)(now.progress_ns - before->progress_ns) + syscalls_ns;
        double hooks_ns = (double)(now.hooks_ns - before->hooks_ns) - syscalls_ns + runs * recorder->entry_ns;
        recorder->hook_runs += recorder->open ? runs : 0;
        recorder->hooks_ns += recorder->open ? hooks_ns : 0;
        recorder->syscalls_ns += syscalls_ns;
        hooks_ns += (double)(now.gpu_ns - before->gpu_ns);
        most = (struct spent){MAX(most.hooks_ns, hooks_ns), MAX(most.points_ns, points_ns)};
        most_ns = MAX(most_ns, hooks_ns + points_ns);
        *before = now;
    }
    if (recorder->hook_runs >= METERED_RUNS)
        recorder->event_ns = recorder->hooks_ns / recorder->hook_runs;
    recorder->cost_ns += most_ns;
    return most;
}

/* Returns how long a slice could go on at that rate. */
static int64_t spend(struct recorder *recorder, struct spent spent, double events)
{
    int64_t now = now_ns(), hooks_ns = allowance_spend(&recorder->allowance, now, spent.hooks_ns, events),
            points_ns = allowance_spend(&recorder->points_allowance, now, spent.points_ns, 0);
    return MIN(hooks_ns, points_ns);
}

static int64_t wait_for_slice_ns(const struct recorder *recorder)
{
    int64_t hooks_ns = allowance_wait_ns(&recorder->allowance),
            points_ns = allowance_wait_ns(&recorder->points_allowance);
    return MAX(hooks_ns, points_ns);
}

/* A slice has one cost for all its events, and counting a system call is far cheaper than a hook. */
static void price_events(struct recorder *recorder)
{
    const GArray *events = recorder->tape.events;
    double others = 0;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        others += event->type != EVENT_PROGRESS || event->detail != TRAP_NONE;
    }
    recorder->session->tracer->recorder->event_ns =
        (uint32_t)(others < events->len ? (others * recorder->event_ns + recorder->syscalls_ns) / events->len
                                        : recorder->event_ns);
    recorder->syscalls_ns = 0;
}

static uint64_t losses(const struct tracer *tracer)
{
    struct cpu_counts counts = tracer_counts(tracer);
    return counts.lost_records + counts.lost_threads;
}

static double hook_share(const struct session *session)
{
    return MIN(RECORDER_HOOK_SHARE, session->job->options.max_slowdown_pct / 100 / 3);
}

void recorder_start(struct recorder *recorder, bool hold)
{
    struct session *session = recorder->session;
    tracer_drain(session->tracer);
    g_hash_table_remove_all(recorder->locations->samples->fresh);
    *recorder = (struct recorder){.session = session,
                                  .early = recorder->early,
                                  .progress = recorder->progress,
                                  .locations = recorder->locations,
                                  .started = true,
                                  .entry_ns = recorder->entry_ns,
                                  .event_ns = recorder->entry_ns,
                                  .marks = g_new0(struct track_marks, session->tracer->cpu_count),
                                  .start_ns = now_ns()};
    session->tracer->recorder->number++;
    tape_init(&recorder->tape, recorder->locations, hold);
    session->tracer->recorder->reads_bytes = !session->job->options.plain_endpoints;
    for (struct command_record *record; (record = g_queue_pop_head(&recorder->early)); g_free(record))
        tape_add_command(&recorder->tape, record);
    tape_collect(&recorder->tape);
    tape_discard(&recorder->tape);
    take_cost(recorder);
    recorder->cost_ns = recorder->hooks_ns = recorder->hook_runs = 0;
    allowance_init(&recorder->allowance, hook_share(session), recorder->start_ns);
    replies_init(&recorder->replies, hook_share(session) / 2, recorder->start_ns);
    allowance_init(&recorder->points_allowance,
                   MIN(POINTS_SHARE, session->job->options.max_slowdown_pct / 100 / 6), recorder->start_ns);
    choose_period(recorder);
    declare(recorder);
}

void recorder_release(struct recorder *recorder)
{
    tape_release(&recorder->tape);
}

void recorder_on_command(struct recorder *recorder, const struct command_record *record)
{
    if (recorder->started)
        tape_add_command(&recorder->tape, record);
    else if (recorder->early.length < MOST_EARLY_COMMANDS)
        g_queue_push_tail(&recorder->early, g_memdup2(record, offsetof(struct command_record, arguments) +
                                                                  record->arguments_size));
}

void recorder_on_reply(struct recorder *recorder, const struct reply_record *record)
{
    if (recorder->started)
        g_array_append_vals(recorder->replies.unwritten, record, 1);
}

void recorder_on_sample(struct recorder *recorder, const struct sample_record *record)
{
    if (recorder->started)
        tape_add_stack(&recorder->tape, record);
    else
        g_bytes_unref(samples_add(recorder->locations->samples, record));
}

void recorder_on_socket(struct recorder *recorder, const struct socket_record *record)
{
    if (recorder->started)
        sockets_describe(&recorder->tape.sockets, record);
}

/* What outsiders and interrupts have taken of the target's CPUs since the last call. */
static int64_t take_others(struct recorder *recorder, int64_t end_ns)
{
    const struct tracer *tracer = recorder->session->tracer;
    int64_t sum_ns = 0;
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
        struct track_head track = tracer->tracks[cpu];
        bool runs = recorder->open && track.other_runs && track.counted_ns >= recorder->opened_ns;
        int64_t total_ns =
            track.others_ns + tracer->cpus[cpu].idle_work_ns + (runs ? end_ns - track.counted_ns : 0);
        sum_ns += CPU_ISSET(cpu, &recorder->cpus) ? total_ns - recorder->marks[cpu].others_ns : 0;
        recorder->marks[cpu].others_ns = total_ns;
    }
    return recorder->open ? MAX(sum_ns, 0) : 0;
}

static void write_until(struct recorder *recorder, enum slice_use use, int64_t end_ns)
{
    struct session *session = recorder->session;
    struct tape *tape = &recorder->tape;
    if (end_ns <= tape->written_ns)
        return;
    recorder->cost_ns += (double)(end_ns - tape->written_ns) * (double)tracer_sample_ns(session->tracer) /
                         (double)samples_period_ns(recorder->locations->samples);
    recorder->replayed_ns += use == SLICE_REPLAYED ? end_ns - tape->written_ns : 0;
    /* While a debugger kept the probes out, no progress was seen. */
    struct outages outages = prober_outages(session->prober);
    bool probed =
        recorder->open && recorder->probed && !outages.ongoing && outages.count == recorder->outages;
    recorder->outages = outages.count;
    price_events(recorder);
    /* Naming can take long, and requests should not queue behind that. */
    effort_yield(&session->effort, session->tracer, is_service(recorder));
    tape_write(tape, (struct cut){use, probed,
                                  use == SLICE_REPLAYED && probed == recorder->probed && recorder->continues,
                                  end_ns, take_others(recorder, end_ns)});
    for (json_t *record; (record = replies_record(&recorder->replies, &tape->sockets, session->start_ns));)
        tape_record(tape, record);
    recorder->continues = use == SLICE_REPLAYED && probed == recorder->probed;
    count_cpus(recorder);
    effort_yield(&session->effort, session->tracer, false);
    choose_period(recorder);
}

static int slice_opens(struct recorder *recorder, struct error *error)
{
    struct tracer *tracer = recorder->session->tracer;
    /* A fork or an exec that was lost would leave the slice without progress. */
    session_recover(recorder->session);
    tracer_drain(tracer);
    if (recorder->opened_ns) /* the first does not wait for names */
        write_until(recorder, SLICE_SAMPLED, now_ns() - IN_FLIGHT_NS);
    int result = tracer_attach(tracer, HOOKS_OF_SLICES, error);
    if (result < 0)
        return result;
    tracer->recorder->between = false;
    recorder->probed = now_ns() >= recorder->count_again_ns;
    costs_update_probes(recorder->session->costs);
    triggers_pause(&recorder->progress->triggers, !recorder->probed);
    recorder_probe_gpus(recorder);
    recorder->continues = false;
    recorder->losses = losses(tracer);
    recorder->outages = prober_outages(recorder->session->prober).count;
    recorder->hot = false;
    recorder->step_ns = recorder->probed ? recorder->window_ns ?: 2 * WINDOW_LEAST_NS : FIRST_STEP_NS;
    /* The few samples since the last write are moved to the slice's start, where they would seem to cost
     * time. */
    tracer_drain(tracer);
    tape_discard(&recorder->tape);
    take_others(recorder, 0);
    spend(recorder, take_cost(recorder), 0);
    recorder->syscalls_ns = 0;
    recorder->tape.written_ns = recorder->opened_ns = recorder->stepped_ns = now_ns();
    recorder->open = true;
    demand_slice_opens(&recorder->tape.demand, recorder->opened_ns);
    replies_slice_opens(&recorder->replies, tracer);
    tracer->recorder->opened_ns = recorder->opened_ns;
    tracer->recorder->slice++;
    __atomic_store_n(&tracer->recorder->recording, true, __ATOMIC_SEQ_CST);
    if (is_service(recorder))
        choose_period(recorder);
    return 0;
}

/* The hook on switches stays until the probes are gone, since it notices a debugger. Returns whether it went.
 */
static bool unhook(struct recorder *recorder)
{
    struct session *session = recorder->session;
    triggers_pause(&recorder->progress->triggers, true);
    prober_rest(session->prober, PROGRAM_GPU);
    recorder->gpus_rest = true;
    session->tracer->recorder->between = !prober_backlog(session->prober);
    tracer_detach(session->tracer, HOOKS_RECORDER |
                                       (session->tracer->recorder->between ? HOOKS_SWITCHES : 0) |
                                       (recorder->replies.following ? 0 : HOOKS_TRANSFERS));
    return session->tracer->recorder->between;
}

/* Returns whether the slice is still whole. */
static bool collect(struct recorder *recorder)
{
    struct tracer *tracer = recorder->session->tracer;
    tracer_drain(tracer);
    if (tape_collect(&recorder->tape) && losses(tracer) == recorder->losses)
        return true;
    recorder->lossy = true;
    writer_warn(
        recorder->tape.writer, "lost-events",
        "events came faster than they could be read, or the target outgrew the room for threads; those "
        "stretches are left out of the forecast, which may miss what happens under the highest load");
    return false;
}

/* The next window's length is settled beforehand, and its time by chance, so that neither follows the load.
 */
static void plan_window(struct recorder *recorder, double length_ns, double cost_ns, double events)
{
    double fitting_ns = length_ns * MIN(WINDOW_COST_NS / cost_ns, WINDOW_EVENTS / (events + 1));
    recorder->window_ns = (int64_t)CLAMP(fitting_ns, WINDOW_LEAST_NS, WINDOW_MOST_NS);
    int64_t age_ns = now_ns() - recorder->start_ns;
    double apart_ns = (double)MAX(MIN(age_ns / 2, WINDOWS_APART_NS), age_ns / WINDOWS_THIN_OUT);
    /* What a window overran by is made up for, but never by leaving seconds uncounted. */
    double earned_ns = MIN(cost_ns, 4 * WINDOW_COST_NS) / recorder->points_allowance.share;
    double chance = g_random_double_range(0.5, 1.5);
    recorder->count_again_ns = now_ns() + (int64_t)(MAX(apart_ns, earned_ns) * chance);
}

static void fit_slices(struct recorder *recorder)
{
    const struct demand *demand = &recorder->tape.demand;
    allowance_stretch(&recorder->allowance, demand->stretch, recorder->session->job->options.duration_ns);
    recorder->allowance.share =
        hook_share(recorder->session) / (demand_supply(demand) == SUPPLY_PLENTY ? 2 : 1);
}

/* Hooks that were detached take the kernel tens of milliseconds to attach, so they stay if a slice `follows`.
 */
static void slice_closes(struct recorder *recorder, bool whole, bool follows)
{
    int64_t end_ns = now_ns();
    __atomic_store_n(&recorder->session->tracer->recorder->recording, false, __ATOMIC_SEQ_CST);
    bool hot = recorder->hot;
    if (follows)
        triggers_pause(&recorder->progress->triggers, true);
    else
        unhook(recorder);
    whole = collect(recorder) && whole;
    struct samples *samples = recorder->locations->samples;
    samples->former_period_ns = samples_period_ns(samples);
    if (is_service(recorder))
        choose_period(recorder);
    write_until(recorder, !whole ? SLICE_SAMPLED : hot ? SLICE_COUNTED : SLICE_REPLAYED, end_ns);
    samples->former_period_ns = 0;
    recorder->open = false;
    demand_slice_closes(&recorder->tape.demand, end_ns);
    if (is_service(recorder))
        fit_slices(recorder);
    int64_t wall_ns = g_get_real_time() * NS_PER_US - (now_ns() - end_ns);
    double chance = g_random_double();
    recorder->rest_until_ns = end_ns + MAX(allowance_rest_ns(&recorder->allowance, wall_ns, chance),
                                           allowance_rest_ns(&recorder->points_allowance, wall_ns, chance));
}

/* At first, each write gives the sampler the unwind tables that it still lacks. */
static bool write_is_due(const struct recorder *recorder)
{
    int64_t written_ns = recorder->tape.written_ns;
    return now_ns() - written_ns >= CLAMP(written_ns - recorder->start_ns, FIRST_WRITE_NS, WRITE_NS);
}

static void wait_until(struct recorder *recorder, int64_t until_ns)
{
    for (int64_t due_ns = 0; due_ns < until_ns;) {
        due_ns = looks_take(&recorder->tape.looks);
        if (!session_wait(recorder->session, MIN(due_ns, until_ns)))
            return;
    }
}

static void slice_goes_on(struct recorder *recorder, int64_t until_ns)
{
    struct tracer *tracer = recorder->session->tracer;
    int64_t before_ns = now_ns();
    guint before = recorder->tape.events->len, bytes_before = recorder->tape.messages.bytes->len;
    wait_until(recorder, MIN(before_ns + recorder->step_ns, until_ns));
    int64_t now = now_ns();
    bool whole = collect(recorder);
    /* What ran since the exec made no progress, and would dilute every gain. */
    if (recorder->probed && recorder->session->targets.exec_seen && !session_launched(recorder->session) &&
        !triggers_alive(&recorder->progress->triggers)) {
        session_end(recorder->session, END_POINT_GONE);
        whole = false;
    }
    double events = recorder->tape.events->len - before;
    double bytes = recorder->tape.messages.bytes->len - bytes_before;
    struct spent spent = take_cost(recorder);
    /* Outside a window, a burst of a few passes does not make a point hot. */
    bool window = recorder->window_ns && recorder->stepped_ns == recorder->opened_ns;
    double length_ns = (double)(now - recorder->stepped_ns);
    recorder->stepped_ns = now;
    recorder->hot = recorder->probed && !recorder->timed_latency &&
                    spent.points_ns > TRIGGERS_HOT_SHARE * MAX(length_ns, window ? 0 : WINDOW_MOST_NS);
    if (recorder->hot)
        plan_window(recorder, length_ns, spent.points_ns, events);
    int64_t lasts_ns = recorder->hot ? 0 : spend(recorder, spent, events);
    /* A slice that will soon end anyway is not cut for a window. */
    bool window_due = !recorder->probed && now >= recorder->count_again_ns && lasts_ns > WINDOWS_APART_NS / 2;
    if (!whole || lasts_ns < FIRST_STEP_NS || window_due) {
        slice_closes(recorder, whole,
                     whole && (window_due || (recorder->hot && !wait_for_slice_ns(recorder))));
        return;
    }
    /* Even if all of them came from one CPU, its track and its bytes are read before they are half full. */
    double track_ns = (double)(now - before_ns) * (1U << tracer->recorder->track_bits) / 2 /
                      (MAX(events, bytes / TRACK_BYTES_PER_EVENT) + 1);
    recorder->step_ns = MIN(MIN(3 * recorder->step_ns, LONGEST_STEP_NS),
                            MIN(MAX(lasts_ns, FIRST_STEP_NS), (int64_t)track_ns + 1));
    /* A point that has been hot may be so again at any moment. */
    if (recorder->window_ns)
        recorder->step_ns =
            MIN(recorder->step_ns,
                recorder->probed ? WINDOW_MOST_NS / 2 : MAX(recorder->count_again_ns - now, FIRST_STEP_NS));
    /* Writing in a short slice would disturb it. */
    if (write_is_due(recorder) && lasts_ns > MAX(WRITE_NS, recorder->allowance.cycle_ns))
        write_until(recorder, SLICE_REPLAYED, now - IN_FLIGHT_NS);
}

int recorder_step(struct recorder *recorder, int64_t until_ns, struct error *error)
{
    if (recorder->open) {
        slice_goes_on(recorder, until_ns);
        return 0;
    }
    struct spent spent = take_cost(recorder);
    bool follows =
        is_service(recorder) && replies_follow(&recorder->replies, recorder->session->tracer, spent.hooks_ns);
    recorder->replies.following = follows;
    spend(recorder, spent, 0);
    int64_t now = now_ns(), wait_ns = wait_for_slice_ns(recorder),
            window_in_ns = MAX(recorder->count_again_ns - now, 0);
    wait_ns = MAX(wait_ns, recorder->rest_until_ns - now);
    /* Windows keep their own times, and no slice opens just before one. */
    if (recorder->hot || (!recorder->probed && recorder->window_ns))
        wait_ns = window_in_ns < WINDOW_MOST_NS ? window_in_ns : MIN(wait_ns, window_in_ns);
    if (!wait_ns && prober_can_resume(recorder->session->prober))
        return slice_opens(recorder, error);
    wait_ns = wait_ns ?: FIRST_STEP_NS;
    /* Most requests that a slice cuts short are answered at once. */
    wait_ns = follows ? MIN(wait_ns, MAX(now - recorder->stepped_ns, FIRST_STEP_NS)) : wait_ns;
    wait_until(recorder,
               MIN(now_ns() + MIN(wait_ns, unhook(recorder) ? WRITE_NS : REMOVAL_STEP_NS), until_ns));
    if (write_is_due(recorder))
        write_until(recorder, SLICE_SAMPLED, now_ns() - IN_FLIGHT_NS);
    return 0;
}

void recorder_rest(struct recorder *recorder, int64_t until_ns)
{
    struct session *session = recorder->session;
    recorder->replies.following = false;
    if (recorder->open)
        slice_closes(recorder, true, false);
    write_until(recorder, SLICE_SAMPLED, now_ns());
    session->tracer->control->resting = true;
    tracer_set_period(session->tracer, NS_PER_S);
    while (now_ns() < until_ns &&
           session_wait(session, unhook(recorder) ? until_ns : MIN(now_ns() + REMOVAL_STEP_NS, until_ns)))
        continue;
    session->tracer->control->resting = false;
    choose_period(recorder);
    session_wait(session, 0);
    recorder->tape.written_ns = now_ns();
}

void recorder_stop(struct recorder *recorder, bool keep)
{
    struct session *session = recorder->session;
    if (!session)
        return;
    recorder->replies.following = false;
    if (recorder->started && recorder->open)
        slice_closes(recorder, true, false);
    else if (session->tracer->hooks & (HOOKS_RECORDER | HOOKS_TRANSFERS))
        unhook(recorder);
    g_queue_clear_full(&recorder->early, g_free);
    if (!recorder->started)
        return;
    tracer_drain(session->tracer);
    write_until(recorder, SLICE_SAMPLED, now_ns());
    tape_write_commands(&recorder->tape, true);
    bool whole = session_launched(session) && session->ending == END_TARGET_GONE;
    g_autofree char *listener =
        recorder->progress->count || demand_supply(&recorder->tape.demand) == SUPPLY_PLENTY
            ? NULL
            : listeners_first(&session->targets);
    tape_record(&recorder->tape, json_pack("{ss sb si so*}", "type", "recorded", "whole", whole, "cpus",
                                           CPU_COUNT(&recorder->cpus) ?: 1, "listener",
                                           listener ? json_text(listener) : NULL));
    if (keep)
        tape_release(&recorder->tape);
    else
        recorder->replayed_ns = 0;
    tape_clear(&recorder->tape);
    replies_clear(&recorder->replies);
    g_clear_pointer(&recorder->marks, g_free);
    recorder->started = false;
}
