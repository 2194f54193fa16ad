#include "daemon/worker/experiment/trial.h"

#include "model/pause.h"

#define MIN_POLL_NS (NS_PER_MS / 2)
#define LONGEST_POLL_NS (PAUSE_MIN_NS / 5)

struct instant {
    int64_t real_ns, global_ns;
    struct cpu_counts counts;
    struct reading reading;
};

static struct instant capture(const struct progress *progress, int64_t since_ns)
{
    struct instant instant;
    progress_read(progress, since_ns, &instant.reading);
    instant.real_ns = now_ns();
    instant.global_ns = tracer_global(progress->session->tracer);
    instant.counts = tracer_counts(progress->session->tracer);
    return instant;
}

static uint64_t events_between(size_t point, const struct instant *from, const struct instant *to)
{
    return to->reading.points[point].count - from->reading.points[point].count;
}

static struct stretch stretch_between(const struct progress *progress, const struct instant *from,
                                      const struct instant *to)
{
    struct stretch stretch = {.start_ns = from->real_ns,
                              .real_ns = to->real_ns - from->real_ns,
                              .delay_ns = to->global_ns - from->global_ns,
                              .events = events_between(progress->lead, from, to),
                              .counts = counts_since(to->counts, from->counts)};
    for (size_t i = 0; i < progress->count; i++)
        stretch.points[i] = progress_between(progress, i, &from->reading, &to->reading);
    return stretch;
}

/* Other points have gone on without it, so it is no use waiting. */
static bool lead_has_stalled(const struct progress *progress, const struct instant *from,
                             const struct instant *to)
{
    uint64_t most = 0;
    for (size_t i = 0; i < progress->count; i++)
        most = MAX(most, events_between(i, from, to));
    return most > (events_between(progress->lead, from, to) + TRIAL_MIN_EVENTS) * PROGRESS_LEAD_RATIO;
}

struct watch {
    struct instant last;
    struct trial *trial;
    int64_t gap_ns; /* up to the last look, in which the target has not run */
};

/* Waits, and notes the gaps on the way. A sample that comes very late shows that the machine stood still. */
static struct instant look_at(struct watch *watch, const struct progress *progress, int64_t until_ns,
                              int64_t since_ns)
{
    for (bool more = true; more;) {
        more = session_wait(progress->session, MIN(until_ns, now_ns() + LONGEST_POLL_NS));
        struct instant now = capture(progress, since_ns);
        struct cpu_counts since = counts_since(now.counts, watch->last.counts);
        int64_t step_ns = now.real_ns - watch->last.real_ns;
        bool stolen = MIN(step_ns, (int64_t)since.stolen_ns) >= PAUSE_MIN_NS;
        bool ran = !stolen && (since.samples || events_between(progress->lead, &watch->last, &now));
        watch->gap_ns = ran ? 0 : watch->gap_ns + step_ns;
        if (watch->gap_ns >= PAUSE_MIN_NS) {
            int64_t new_ns = watch->gap_ns - step_ns < PAUSE_MIN_NS ? watch->gap_ns : step_ns;
            watch->trial->still_ns += new_ns;
            watch->trial->paused_ns += stolen || (int64_t)now.counts.frozen > 0 ? new_ns : 0;
        }
        watch->last = now;
        more &= now.real_ns < until_ns;
    }
    return watch->last;
}

static void notice_exec(const struct progress *progress)
{
    struct session *session = progress->session;
    if (session->targets.exec_seen && !session_launched(session) && !triggers_alive(&progress->triggers))
        session_end(session, END_POINT_GONE);
}

/* Waits until `earliest_ns`, and on until there have been `events` since `from`. */
static struct instant await(struct watch *watch, const struct progress *progress, const struct instant *from,
                            int64_t earliest_ns, uint64_t events)
{
    struct session *session = progress->session;
    struct instant reached = look_at(watch, progress, earliest_ns, from->real_ns);
    /* Without a time for each event, the trial turns when the count is seen to move. */
    if (!progress->points[progress->lead].kind->timed)
        events = MAX(events, events_between(progress->lead, from, &reached) + 1);
    while (session->ending == END_NONE && events_between(progress->lead, from, &reached) < events &&
           reached.real_ns < watch->trial->limit_ns && !lead_has_stalled(progress, from, &reached) &&
           !prober_outages(session->prober).ongoing) {
        int64_t step_ns = CLAMP((reached.real_ns - earliest_ns) / 64, MIN_POLL_NS, 4 * NS_PER_MS);
        reached = look_at(watch, progress, now_ns() + step_ns, from->real_ns);
        notice_exec(progress);
    }
    if (session->ending == END_REPLACED)
        notice_exec(progress);
    return reached;
}

bool trial_run(struct trial *trial, const struct progress *progress)
{
    struct session *session = progress->session;
    struct control *control = session->tracer->control;
    control->floor = tracer_global(session->tracer);
    session_allow_brakes(session, trial->limit_ns);
    trial->word.braking = true;
    __atomic_store_n(&control->trial, trial->word.word, __ATOMIC_SEQ_CST);

    int64_t warm_up_ns = trial->length_ns / WARM_UP_PARTS;
    struct instant applied = capture(progress, 0);
    struct watch watch = {.trial = trial, .last = applied};
    struct instant begin = await(&watch, progress, &applied, applied.real_ns + warm_up_ns, 1);
    struct instant end =
        await(&watch, progress, &begin, MIN(begin.real_ns + trial->length_ns - warm_up_ns, trial->limit_ns),
              session->job->options.end_to_end ? 1 : TRIAL_MIN_EVENTS);
    __atomic_store_n(&control->trial, 0, __ATOMIC_SEQ_CST);
    struct instant lifted = capture(progress, 0);
    trial->lead_stalled =
        lead_has_stalled(progress, &applied, &begin) || lead_has_stalled(progress, &begin, &end);
    trial->whole = stretch_between(progress, &applied, &lifted);
    trial->counted = stretch_between(progress, &begin, &end);
    return session->ending == END_NONE;
}

json_t *trial_to_json(const struct trial *trial, const struct progress *progress)
{
    const struct stretch *counted = &trial->counted;
    json_t *points = json_array();
    for (size_t i = 0; i < progress->count; i++)
        json_array_append_new(points, json_pack("{si sI sI}", "id", (int)i, "count",
                                                (json_int_t)counted->points[i].count, "virtual_ns",
                                                (json_int_t)counted->points[i].virtual_ns));
    return json_pack("{sI sI sI sI sI sI sI so}", "start_ns",
                     (json_int_t)(counted->start_ns - progress->session->start_ns), "real_ns",
                     (json_int_t)counted->real_ns, "delay_ns", (json_int_t)counted->delay_ns, "samples",
                     (json_int_t)counted->counts.samples, "hits", (json_int_t)counted->counts.hits, "stalls",
                     (json_int_t)counted->counts.brakes, "stolen_ns", (json_int_t)counted->counts.stolen_ns,
                     "points", points);
}
