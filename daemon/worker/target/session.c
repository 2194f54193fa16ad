#include "daemon/worker/target/session.h"

#include <poll.h>

#define RESCAN_NS NS_PER_S
/* A target that forks without pause must not keep the worker running without pause. */
#define URGENT_PAUSE_NS NS_PER_MS
#define EFFORT_NS (25 * NS_PER_MS)
#define NAMING_NS (25 * NS_PER_MS) /* managed code must be named before it, or its process, is gone */
#define HASTY_NAMING_NS (2 * NS_PER_MS)
#define HASTE_NS (200 * NS_PER_MS) /* after a new process took a name with it */

static void route(void *owner, const struct record *record)
{
    struct session *session = owner;
    if (record->type == RECORD_FORK || record->type == RECORD_EXEC || record->type == RECORD_REMAP ||
        record->type == RECORD_EXIT)
        targets_on_record(&session->targets, record);
    else if (!session->tracer->control->resting || record->type != RECORD_SAMPLE ||
             ((const struct sample_record *)record)->place)
        session->on_record(session->owner, record);
}

static bool open_ended(const struct job *job)
{
    return job->comms[0] || job->cgroups[0];
}

static double bound_pct(const struct session *session)
{
    const struct options *options = &session->job->options;
    bool asks_for_trials = session->job->id && options->method == METHOD_TRIALS;
    bool as_given = options->max_slowdown_pct < 100 || asks_for_trials || session_launched(session) ||
                    session->use == TRACER_SURVEY;
    return as_given ? options->max_slowdown_pct : OPTIONS_USUAL_SLOWDOWN_PCT;
}

/* A launched command has not begun yet, and later might not wait for a program to load. */
static unsigned hooks_to_load(const struct session *session, unsigned hooks)
{
    if (hooks & HOOKS_STACKS)
        hooks |= session->job->id ? HOOKS_OF_RECORDINGS : HOOKS_SWITCHES;
    else if (session->job->id)
        hooks |= HOOKS_OF_TRIALS;
    return session_launched(session) ? hooks | HOOKS_GPU : hooks;
}

int session_load(struct session *session, unsigned hooks, struct error *error)
{
    effort_yield(&session->effort, session->tracer, true);
    int result = tracer_load(session->tracer, hooks, error);
    effort_yield(&session->effort, session->tracer, false);
    return result;
}

int session_open(struct session *session, unsigned hooks, struct error *error)
{
    const struct job *job = session->job;
    session->use = hooks == HOOKS_SURVEY  ? TRACER_SURVEY
                   : hooks & HOOKS_STACKS ? TRACER_RECORDING
                                          : TRACER_FULL;
    effort_init(&session->effort, bound_pct(session));
    effort_yield(&session->effort, NULL, true);
    int result = tracer_new(hooks_to_load(session, hooks), route, session, &session->tracer, error);
    /* Costs are timed, and probes placed, at full weight. */
    effort_yield(&session->effort, session->tracer, false);
    if (result < 0)
        return result;
    session->symbols = symbols_new(&job->options);
    result = prober_new(session->tracer, session->symbols, &session->prober, error);
    if (result == 0)
        result = tracer_attach(session->tracer, hooks, error);
    if (result == 0 && session->use != TRACER_SURVEY)
        result = costs_new(session->tracer, session->prober, session->symbols, &session->costs, error);
    if (result < 0)
        return result;
    targets_init(&session->targets, job, session->tracer, session->symbols);
    session->tracer->control->whole_host = !job->roots->len && !open_ended(job);
    if (session->tracer->control->whole_host)
        return 0;

    /* The second scan finds children that were forked during the first, before BPF knew their parent. */
    effort_yield(&session->effort, session->tracer, true);
    targets_scan(&session->targets);
    targets_scan(&session->targets);
    effort_yield(&session->effort, session->tracer, false);
    /* A command does not wait until its code is read, and its threads may outnumber ours by far. */
    if (session_launched(session))
        effort_hurry(&session->effort);
    session->start_ns = session->scanned_ns = now_ns();
    targets_refresh(&session->targets);
    if (targets_count(&session->targets, ROLE_TARGET) || targets_count(&session->targets, ROLE_LAUNCHER))
        return 0;
    if (session->targets.refusal.text[0])
        return error_set(error, -EPERM, "%s", session->targets.refusal.text);
    if (session_launched(session))
        return error_set(
            error, -ESRCH,
            "the command ended before it could be profiled; for a short command, use --end-to-end");
    return error_set(error, -ESRCH, "no running process matches the target; `causalctl top` shows what runs");
}

void session_close(struct session *session)
{
    targets_clear(&session->targets);
    g_clear_pointer(&session->costs, costs_free);
    g_clear_pointer(&session->prober, prober_free);
    g_clear_pointer(&session->symbols, symbols_free);
    g_clear_pointer(&session->tracer, tracer_free);
}

bool session_launched(const struct session *session)
{
    for (guint i = 0; i < session->job->roots->len; i++)
        if (g_array_index(session->job->roots, struct job_root, i).role == ROOT_LAUNCHER)
            return true;
    return false;
}

static bool target_gone(struct session *session)
{
    struct targets *targets = &session->targets;
    if (session->tracer->control->whole_host || targets_count(targets, ROLE_TARGET) ||
        targets_count(targets, ROLE_LAUNCHER))
        return false;
    targets_scan(targets);
    return !targets_count(targets, ROLE_TARGET);
}

void session_allow_brakes(struct session *session, int64_t until_ns)
{
    session->brakes_until_ns = until_ns;
    session->tracer->control->lease_ns = MIN(session->job->heartbeat_ns + BRAKE_LEASE_NS, until_ns);
}

void session_end(struct session *session, enum ending ending)
{
    if (session->ending == END_NONE || (session->ending == END_REPLACED && ending == END_POINT_GONE))
        session->ending = ending;
}

int64_t session_elapsed_ns(const struct session *session)
{
    return now_ns() - session->start_ns;
}

void session_start_clock(struct session *session)
{
    session->deadline_ns = session->deadline_ns ?: now_ns() + session->job->options.duration_ns;
}

int64_t session_clock_ns(const struct session *session)
{
    return session->deadline_ns ? now_ns() - (session->deadline_ns - session->job->options.duration_ns) : 0;
}

int session_check(const struct session *session, struct error *error)
{
    int code = session->tracer ? session->tracer->write_failure : 0;
    if (!code)
        return 0;
    return error_set(error, code,
                     "the kernel refused an entry in a BPF map (%s), so code or processes would go unseen; "
                     "give causald more memory, or narrow the target or --scope",
                     g_strerror(-code));
}

void session_recover(struct session *session)
{
    uint64_t losses = tracer_counts(session->tracer).lost_records;
    if (losses != session->recovered_losses) {
        tracer_drain(session->tracer);
        targets_refresh(&session->targets);
        session->missed_changes += targets_recover(&session->targets);
    }
    session->recovered_losses = losses;
    session->recovered_ns = now_ns();
}

static void serve(struct session *session)
{
    job_poll(session->job);
    if (session->job->stopping)
        session_end(session, END_STOPPED);
    if (!session->tracer)
        return;
    session_allow_brakes(session, session->brakes_until_ns);
    tracer_drain(session->tracer);
    if (!session->tracer->control->resting)
        targets_refresh(&session->targets);
    if (session->use != TRACER_SURVEY && now_ns() - session->recovered_ns >= RESCAN_NS)
        session_recover(session);
    prober_mend(session->prober);
    if (now_ns() - session->effort.read_ns >= EFFORT_NS)
        effort_read(&session->effort, session->tracer);
    if (session->on_wake)
        session->on_wake(session->owner);
    if (session->use != TRACER_SURVEY && session->tracer->write_failure)
        session_end(session, END_MAP_REFUSED);
    if (target_gone(session))
        session_end(session, END_TARGET_GONE);
}

static int64_t longest_sleep_ns(const struct session *session)
{
    const struct runtimes *runtimes = &session->targets.runtimes;
    if (!runtimes->named)
        return 2 * JOB_HEARTBEAT_NS;
    return now_ns() - runtimes->missed_ns < HASTE_NS ? HASTY_NAMING_NS : NAMING_NS;
}

bool session_wait(struct session *session, int64_t until_ns)
{
    struct pollfd watched[] = {
        {.fd = session->job->channel_fd, .events = POLLIN},
        {.fd = session->wake_fd ?: -1, .events = POLLIN},
        {.fd = session->tracer && !session->tracer->control->resting ? session->tracer->fd : -1,
         .events = POLLIN}};
    int64_t end_ns = MIN(until_ns, session->deadline_ns ?: INT64_MAX);
    for (;;) {
        serve(session);
        int64_t left_ns = end_ns - now_ns();
        left_ns = MIN(left_ns, session->poll_ns ?: longest_sleep_ns(session));
        if (left_ns <= 0 && end_ns < until_ns)
            session_end(session, END_TIME);
        if (left_ns <= 0 || session->ending != END_NONE)
            return session->ending == END_NONE;
        /* The ring buffer polls as readable whenever it holds anything, so it is watched only when empty. */
        bool pause = watched[2].revents;
        watched[2].revents = 0;
        ppoll(watched, G_N_ELEMENTS(watched) - pause,
              &(struct timespec){.tv_nsec = pause ? MIN(left_ns, URGENT_PAUSE_NS) : left_ns}, NULL);
    }
}

void session_rescan(struct session *session)
{
    if (!session->targets.unscanned &&
        (!open_ended(session->job) || now_ns() - session->scanned_ns < RESCAN_NS))
        return;
    targets_scan(&session->targets);
    session->scanned_ns = now_ns();
}
