#include "daemon/worker/experiment/survey.h"

#include "daemon/worker/progress/offers.h"
#include "daemon/worker/target/load.h"

#define STEP_NS (10 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S) /* then it says what it is waiting for */
#define SURVEY_NS (300 * NS_PER_MS)
#define NAMED_SURVEY_NS (30 * NS_PER_MS)
#define GLIMPSE_PARTS 200
#define MAX_UNWIND_ROUNDS 8

/* Each round shows the next module on the stacks. Until all have their tables, samples are cut short. */
void survey_unwind(struct samples *samples)
{
    /* Symbols that are first read during a recording would keep a running target's requests waiting. */
    if (samples->session->effort.bound_pct < 100 && samples->session->use == TRACER_RECORDING)
        session_wait(samples->session,
                     now_ns() + MIN(SURVEY_NS, samples->session->job->options.duration_ns / GLIMPSE_PARTS));
    bool more = true;
    for (int round = 0; more && round < MAX_UNWIND_ROUNDS; round++) {
        more = session_wait(samples->session, now_ns() + STEP_NS);
        /* Reading a table may be slow, and samples meanwhile are of no use. */
        struct tracer *tracer = samples->session->tracer;
        int64_t period_ns = (int64_t)tracer->control->period_ns;
        tracer_set_period(tracer, samples->session->effort.bound_pct < 100 ? STEP_NS : period_ns);
        more &= sites_describe(&samples->sites);
        tracer_drain(tracer);
        sites_describe(&samples->sites);
        tracer_set_period(tracer, period_ns);
        g_hash_table_remove_all(samples->fresh);
    }
}

static int resolve_once(struct progress *progress, struct locations *locations, bool work_will_do,
                        struct error *error)
{
    session_rescan(progress->session);
    sites_describe(&locations->samples->sites);
    int result = progress_resolve(progress, error);
    if (result == -ENODATA && !progress->count)
        result = work_will_do ? 0 : offers_suggest(progress->session, locations->samples, error);
    return result ?: locations_resolve(locations, error);
}

/* A command that was just launched may yet exec, load a library or pass its first coz.h mark. */
int survey_resolve(struct progress *progress, struct locations *locations, bool work_will_do,
                   struct error *error)
{
    struct session *session = progress->session;
    if (work_will_do && !progress->count && session_launched(session))
        return 0;
    /* Samples let a failure suggest some points, and all of a program's coz.h marks get time to show. */
    if (!progress->count && !work_will_do) {
        survey_unwind(locations->samples);
        session_wait(session, now_ns() + SURVEY_NS / 3);
    }
    int result;
    while ((result = resolve_once(progress, locations, work_will_do, error)) < 0 &&
           session_launched(session)) {
        if (session_clock_ns(session) > PATIENCE_NS)
            writer_warn(locations->writer, "waiting-for-code",
                        "waiting for the command to load more code: %s", error->text);
        /* Once the command is gone, the last reason is the best. */
        if (!session_wait(session, now_ns() + 5 * STEP_NS))
            break;
    }
    return result;
}

static int await_progress(struct progress *progress, struct locations *locations, struct error *error)
{
    struct session *session = progress->session;
    const struct triggers *triggers = &progress->triggers;
    const char *name = progress->points[0].name;
    /* A point that turns out to be hot is not left probed for a whole step. */
    for (int64_t step_ns = NS_PER_MS;
         !progress_was_made(progress) && session_wait(session, now_ns() + step_ns);
         step_ns = MIN(2 * step_ns, STEP_NS)) {
        /* A recording has no use for these samples, and must not begin late for their names. */
        if (session->use == TRACER_RECORDING)
            session_rescan(session);
        else
            locations_digest(locations);
        if (session_clock_ns(session) > PATIENCE_NS && triggers->refusal.text[0])
            break;
        if (session_clock_ns(session) > PATIENCE_NS && !session->job->options.end_to_end)
            writer_warn(
                locations->writer, "no-progress-yet",
                "'%s' had no progress event in the first seconds; the experiment begins with the first",
                name);
        int result = writer_flush(locations->writer, error);
        if (result < 0)
            return result;
    }
    struct outages outages = prober_outages(session->prober);
    if (outages.ongoing && !progress_was_made(progress))
        return error_set(error, -EBUSY, "no progress could be counted: %s", outages.reason.text);
    if (triggers->refusal.text[0] && !progress_was_made(progress))
        return error_set(error, -ENOTSUP, "no progress could be counted: %s", triggers->refusal.text);
    bool late = session->ending == END_TIME;
    if ((late || session->ending == END_TARGET_GONE) && !progress_was_made(progress))
        return error_set(error, -ENODATA, "no progress event: the target %s '%s'; %s",
                         late ? "never reached" : "ended without reaching", name,
                         (late ? load_lacking(session) : NULL)
                             ?: "choose a point that it passes, from `causalctl points`");
    return 0;
}

/* A kernel is known only once it is launched, and a launched command may take long to get there. */
static int await_kernels(struct session *session, const struct gpu_side *gpu, struct error *error)
{
    int64_t until_ns = session_launched(session) ? INT64_MAX : now_ns() + PATIENCE_NS;
    int result;
    while ((result = gpu_side_resolve(gpu, error)) < 0 && session->ending == END_NONE && now_ns() < until_ns)
        session_wait(session, now_ns() + STEP_NS);
    return result;
}

int survey_run(struct progress *progress, const struct gpu_side *gpu, int64_t since_ns, struct error *error)
{
    struct session *session = progress->session;
    session_start_clock(session);
    if (!session_wait(session, since_ns + (session->job->options.only[0] ? NAMED_SURVEY_NS : SURVEY_NS)))
        return 0;
    int result = progress->count ? await_progress(progress, gpu->locations, error) : 0;
    if (result < 0 || session->ending != END_NONE)
        return result;
    /* Debug information may take long to read, and a running target can wait for that. */
    if (!session_launched(session))
        sites_describe(&gpu->locations->samples->sites);
    return await_kernels(session, gpu, error);
}
