#include "daemon/worker/experiment/experiment.h"

#include "daemon/worker/experiment/forecasting.h"
#include "daemon/worker/experiment/holding.h"
#include "daemon/worker/experiment/runtimes.h"
#include "daemon/worker/experiment/survey.h"
#include "daemon/worker/experiment/trials.h"
#include "daemon/worker/target/load.h"

#define STATUS_NS (250 * NS_PER_MS)
#define COST_NS NS_PER_S
#define REMOVAL_STEP_NS (10 * NS_PER_MS)
#define CHECKPOINT_NS (5 * NS_PER_S)

enum state {
    STATE_QUEUED,        /* until it is the trials' turn */
    STATE_ATTACHING,     /* loads BPF and finds the processes */
    STATE_ARMING,        /* starts all that only trials need */
    STATE_HOOKING,       /* starts what the recorder needs */
    STATE_RESOLVING,     /* finds the progress points and the named locations */
    STATE_UNWINDING,     /* gives the sampler the tables for whole stacks */
    STATE_PROBING_CALLS, /* until the probes that can stay are known */
    STATE_SURVEYING,     /* samples, until there is progress and something to try */
    STATE_RECORDING,     /* a moment in each step */
    STATE_CHOOSING,      /* makes the forecast, to see what trials should check */
    STATE_TRIALS,        /* one trial in each step */
    STATE_ENDED,
};

/* The states in order. A reason to end leads from any of them to the last. */
static const enum state trials_course[] = {STATE_QUEUED,    STATE_ATTACHING, STATE_ARMING,
                                           STATE_RESOLVING, STATE_UNWINDING, STATE_PROBING_CALLS,
                                           STATE_SURVEYING, STATE_TRIALS,    STATE_ENDED};
/* It ends after the recording, unless trials are to follow. */
static const enum state forecast_course[] = {
    STATE_ATTACHING, STATE_UNWINDING, STATE_HOOKING,       STATE_RESOLVING, STATE_SURVEYING, STATE_RECORDING,
    STATE_CHOOSING,  STATE_ARMING,    STATE_PROBING_CALLS, STATE_TRIALS,    STATE_ENDED};

struct experiment {
    const enum state *state; /* within a course */
    struct session session;
    struct writer writer;
    struct progress progress;
    struct samples samples;
    struct locations locations;
    struct gpu_side gpu;
    struct forecasting forecasting;
    struct trials trials;
    int failure; /* with END_FAILED, its negative errno */
    bool forecasts;
    bool attached, announced;                  /* the second: the client knows that it has started */
    int64_t unwound_ns;                        /* since when samples count */
    int64_t status_ns, checkpoint_ns, cost_ns; /* when each was last written */
};

static void on_record(void *owner, const struct record *record)
{
    struct experiment *experiment = owner;
    if (record->type == RECORD_SAMPLE)
        recorder_on_sample(&experiment->forecasting.recorder, (const struct sample_record *)record);
    else if (record->type == RECORD_SOCKET)
        recorder_on_socket(&experiment->forecasting.recorder, (const struct socket_record *)record);
    else if (record->type == RECORD_REPLY)
        recorder_on_reply(&experiment->forecasting.recorder, (const struct reply_record *)record);
    else if (record->type == RECORD_COMMAND)
        recorder_on_command(&experiment->forecasting.recorder, (const struct command_record *)record);
    else if (record->type == RECORD_CALL)
        trials_on_call(&experiment->trials, (const struct call_record *)record);
    else if (record->type == RECORD_GPU_CALL || record->type == RECORD_GPU_NAME)
        gpu_watch_on_record(experiment->gpu.watch, record);
}

static void emit_status(struct experiment *experiment)
{
    const struct session *session = &experiment->session;
    json_t *status = json_pack("{ss ss sI sI}", "type", "status", "phase",
                               experiment->trials.blocks                  ? "trials"
                               : experiment->forecasting.recorder.started ? "recording"
                                                                          : "survey",
                               "elapsed_ns", (json_int_t)session_clock_ns(session), "duration_ns",
                               (json_int_t)session->job->options.duration_ns);
    json_object_update_new(status, trials_status(&experiment->trials));
    job_emit(session->job, status);
    experiment->status_ns = now_ns();
}

static void on_wake(void *owner)
{
    struct experiment *experiment = owner;
    progress_serve(&experiment->progress);
    if (experiment->session.tracer->hooks & HOOKS_STACKS && experiment->announced)
        sites_unwind(&experiment->samples.sites);
    if (experiment->trials.started || experiment->forecasting.recorder.session)
        gpu_watch_serve(experiment->gpu.watch);
    trials_serve(&experiment->trials);
    struct outages outages = prober_outages(experiment->session.prober);
    if (outages.count && experiment->announced)
        writer_warn(&experiment->writer, "debugger",
                    "%s; its probes are out, and trials wait, until the tracer detaches",
                    outages.reason.text);
    if (experiment->announced)
        runtimes_warn(&experiment->session, &experiment->writer);
    if (experiment->announced && now_ns() - experiment->status_ns > 4 * STATUS_NS)
        emit_status(experiment);
}

static void announce(struct experiment *experiment)
{
    g_autofree char *target = targets_describe(&experiment->session.targets);
    if (!experiment->announced)
        job_emit(experiment->session.job,
                 json_pack("{ss so}", "type", "started", "target", json_text(target)));
    experiment->announced = true;
}

/* A record of what the experiment has cost the target so far. */
static json_t *cost_record(struct experiment *experiment, const char *type)
{
    json_t *record = json_pack("{ss}", "type", type);
    effort_read(&experiment->session.effort, experiment->session.tracer);
    json_object_update_new(record,
                           trials_cost(&experiment->trials, experiment->forecasting.recorder.cost_ns));
    experiment->cost_ns = now_ns();
    return record;
}

static void checkpoint(struct experiment *experiment)
{
    experiment->checkpoint_ns = now_ns();
    stacks_write(&experiment->locations.stacks);
    trials_write_waits(&experiment->trials);
    gpu_side_checkpoint(&experiment->gpu);
    diagnose(&experiment->trials.findings, &experiment->progress, experiment->gpu.wait_ns,
             &experiment->writer);
}

static int attach(struct experiment *experiment, struct error *error)
{
    struct session *session = &experiment->session;
    int result = session_open(
        session, HOOKS_LIFECYCLE | (experiment->forecasts ? HOOKS_STACKS : HOOKS_SAMPLER), error);
    if (result < 0)
        return result;
    g_autofree char *target = targets_describe(&session->targets);
    writer_header(&experiment->writer, target);
    experiment->attached = true;
    result = locations_init(&experiment->locations, &experiment->samples, &experiment->writer, error);
    result =
        gpu_side_init(&experiment->gpu, &experiment->locations, &experiment->samples.sites, error) ?: result;
    result = result ?: progress_init(&experiment->progress, session, error);
    /* Until the recorder's hooks are there, no debugger would be noticed. */
    experiment->progress.triggers.paused = experiment->forecasts;
    return result ?: writer_flush(&experiment->writer, error);
}

static int resolve(struct experiment *experiment, struct error *error)
{
    /* That starts the command. */
    if (session_launched(&experiment->session)) {
        sites_unwind(&experiment->samples.sites);
        session_start_clock(&experiment->session);
        announce(experiment);
    }
    int result =
        runtimes_check(&experiment->session, error)
            ?: survey_resolve(&experiment->progress, &experiment->locations, experiment->forecasts, error);
    if (result < 0)
        return result;
    progress_declare(&experiment->progress, &experiment->writer);
    announce(experiment);
    return 0;
}

static void unwind(struct experiment *experiment)
{
    struct session *session = &experiment->session;
    /* A launched command does not wait. A recording needs no samples from before it. */
    if (experiment->forecasts && session_launched(session))
        return;
    survey_unwind(&experiment->samples);
    experiment->unwound_ns = experiment->forecasts ? 0 : now_ns();
}

/* Ends the experiment if something speaks against holding its target. */
static bool spares(struct experiment *experiment)
{
    const char **objection = &experiment->forecasting.objection;
    *objection = *objection ?: holding_objection(&experiment->session);
    if (*objection)
        session_end(&experiment->session, END_SPARED);
    return *objection;
}

static void choose(struct experiment *experiment)
{
    struct session *session = &experiment->session;
    /* The hook on switches notices a debugger, until the probes are gone. */
    while (prober_backlog(session->prober) && session_wait(session, now_ns() + REMOVAL_STEP_NS))
        continue;
    if (session->ending != END_NONE)
        return;
    session->tracer->recorder->between = true;
    tracer_detach(session->tracer, HOOKS_STACKS | HOOKS_SWITCHES);
    GArray *shortlist = experiment->trials.shortlist = forecasting_shortlist(&experiment->forecasting);
    if (!runtimes_cut_shortlist(&experiment->locations, shortlist) || !shortlist)
        session_end(session, experiment->forecasting.objection ? END_SPARED : END_TIME);
    forecasting_tell(&experiment->forecasting);
}

static int arm(struct experiment *experiment, struct error *error)
{
    if (!trials_await_turn(&experiment->trials) || spares(experiment))
        return 0;
    int result = trials_start(&experiment->trials, error);
    if (result == 0 && experiment->forecasts) {
        triggers_pause(&experiment->progress.triggers, false);
        recorder_probe_gpus(&experiment->forecasting.recorder);
    }
    return result;
}

static int try_next(struct experiment *experiment, struct error *error)
{
    if (!trials_plan(&experiment->trials) || (!experiment->trials.next && spares(experiment)))
        return 0;
    if (now_ns() - experiment->status_ns > STATUS_NS)
        emit_status(experiment);
    bool block_over = trials_run(&experiment->trials);
    gpu_side_sample(&experiment->gpu);
    if (now_ns() - experiment->cost_ns > COST_NS)
        writer_add(&experiment->writer, cost_record(experiment, "cost"));
    if (block_over && now_ns() - experiment->checkpoint_ns > CHECKPOINT_NS)
        checkpoint(experiment);
    return writer_flush(&experiment->writer, error);
}

/* Does the state's work, and moves on. */
static void step(struct experiment *experiment, struct error *error)
{
    int result = 0;
    bool again = false;
    switch (*experiment->state) {
    case STATE_QUEUED:
        trials_await_turn(&experiment->trials);
        break;
    case STATE_ATTACHING:
        result = attach(experiment, error);
        break;
    case STATE_ARMING:
        result = arm(experiment, error);
        break;
    case STATE_HOOKING:
        result = recorder_prepare(&experiment->forecasting.recorder, error);
        break;
    case STATE_RESOLVING:
        result = resolve(experiment, error);
        break;
    case STATE_UNWINDING:
        unwind(experiment);
        break;
    case STATE_PROBING_CALLS:
        session_start_clock(&experiment->session);
        trials_settle_calls(&experiment->trials);
        break;
    case STATE_SURVEYING:
        result = survey_run(&experiment->progress, &experiment->gpu, experiment->unwound_ns, error);
        experiment->checkpoint_ns = now_ns();
        experiment->session.measuring = true;
        break;
    case STATE_RECORDING:
        result = forecasting_step(&experiment->forecasting, error);
        again = result != FORECASTING_ENDED;
        while (result == FORECASTING_FOUND_MARKS && *experiment->state != STATE_HOOKING)
            experiment->state--;
        break;
    case STATE_CHOOSING:
        choose(experiment);
        break;
    case STATE_TRIALS:
        result = try_next(experiment, error);
        again = true;
        break;
    case STATE_ENDED:
        g_assert_not_reached();
    }

    /* A failure says more than that the time was up or the target gone. */
    enum ending *ending = &experiment->session.ending;
    if (result < 0 && *ending != END_STOPPED && *ending != END_OVERDRAWN && *ending != END_MAP_REFUSED)
        *ending = END_FAILED;
    experiment->failure = result < 0 ? result : experiment->failure;
    experiment->state += !again;
    while (*ending != END_NONE && *experiment->state != STATE_ENDED)
        experiment->state++;
}

static const char *const end_reasons[] = {
    [END_TIME] = "its time was up",
    [END_SURE] = "the leader was sure",
    [END_SPARED] = "its forecast was made",
    [END_ALL_VOID] = "its trials kept being void",
    [END_STOPPED] = "it was stopped",
    [END_TARGET_GONE] = "the target ended",
    [END_REPLACED] = "the target replaced itself with another program",
    [END_POINT_GONE] = "the target replaced itself with a program that lacks the progress point",
};

/* Words the reason for the end. An experiment with nothing to show fails, unless the user stopped it. */
static int conclude_run(struct experiment *experiment, struct error *error)
{
    struct session *session = &experiment->session;
    const struct trials *trials = &experiment->trials;
    enum ending ending = session->ending;
    if (ending == END_FAILED)
        return experiment->failure;
    if (ending == END_MAP_REFUSED)
        return session_check(session, error);
    if (ending == END_OVERDRAWN)
        return error_set(error, -ERANGE,
                         "sampling and probes alone cost about %.1f%%; raise --max-slowdown above that, or "
                         "choose a rarer point",
                         trials->pacer.standing_pct +
                             100 * (double)trials->pacer.work_ns / (double)trials->pacer.window_ns);
    if (!experiment->attached)
        return error_set(error, -EINTR, "it was stopped before its turn came");
    if (ending == END_SPARED && !experiment->forecasts)
        return error_set(error, -EPERM, "%s, so it is not held unasked; use --method trials",
                         experiment->forecasting.objection);
    const char *reason = end_reasons[ending];
    if (ending == END_POINT_GONE || ending == END_REPLACED ||
        (ending == END_TARGET_GONE && !session_launched(session)))
        writer_warn(&experiment->writer, "target-ended",
                    "%s after %.1f s; what was measured is kept, and a longer run would sharpen it", reason,
                    (double)session_elapsed_ns(session) / NS_PER_S);
    if (ending == END_STOPPED || trials->findings.trials > trials->voids.count ||
        (experiment->forecasting.done && !trials->voids.count))
        return error_set(error, 0, "%s", reason);
    struct outages outages = prober_outages(session->prober);
    if (outages.count)
        return error_set(error, -EBUSY, "no trial could finish: %s", outages.reason.text);
    if (symbols_failure(session->symbols))
        return error_set(error, -EIO, "%s", symbols_failure(session->symbols));
    if (trials->voids.count)
        return error_set(error, -ENODATA, "every trial was void because %s",
                         voids_cause(void_kinds[trials->voids.last].code));
    if (runtimes_check(session, error) < 0)
        return -ENOTSUP;
    bool had_time = ending != END_TARGET_GONE || experiment->locations.sample_count;
    if (trials->nothing_to_try || (experiment->forecasting.recorder.replayed_ns && had_time))
        return error_set(
            error, -ENODATA, "no sample fell in code that is in scope; %s",
            load_lacking(session)
                ?: "the target's time goes to other binaries, to code that is filtered out or made at "
                   "run time, or to excluded threads; see `causalctl top`, and widen --scope");
    if (experiment->forecasting.recorder.lossy && !trials->blocks)
        return error_set(error, -ENODATA,
                         "events kept coming faster than they could be read, or the target outgrew the room "
                         "for threads; narrow the target, or use --method trials");
    if (experiment->forecasts && !trials->blocks)
        return error_set(error, -ENODATA, "nothing had been recorded when %s; run for longer%s", reason,
                         session_launched(session) ? ", or repeat a short command with --end-to-end" : "");
    return error_set(
        error, -ENODATA,
        "no trial had finished when %s; run for longer, or choose a more frequent progress point", reason);
}

/* A forecast stands even if the trials that were to check it fail. */
static int conclude(struct experiment *experiment, struct error *error)
{
    struct session *session = &experiment->session;
    const char *objection = experiment->forecasting.objection;
    if (session->ending == END_OVERDRAWN && holding_is_limited(session) && experiment->forecasting.done) {
        objection = "the probes and hooks of trials alone would slow the target too much";
        session->ending = END_SPARED;
    }
    int result = conclude_run(experiment, error);
    if (result == 0 && objection && experiment->forecasting.done) {
        const char *trials = experiment->trials.findings.trials ? "trials ended early" : "no trials ran";
        writer_warn(&experiment->writer, "not-held",
                    "%s, since %s; where that does no harm, ask for them with --method trials", trials,
                    objection);
        error_set(error, 0, "%s; %s, since %s", end_reasons[session->ending], trials, objection);
    }
    if (result == 0 || !experiment->forecasting.done)
        return result;
    writer_warn(&experiment->writer, "unchecked-forecast", "trials could not check the forecast: %s",
                error->text);
    return error_set(error, 0, "its forecast was made");
}

static int finish(struct experiment *experiment, struct error *error)
{
    struct error later;
    enum ending *ending = &experiment->session.ending;
    int result = forecasting_stop(&experiment->forecasting, *ending == END_FAILED ? &later : error);
    if (result < 0 && *ending != END_STOPPED && *ending != END_FAILED) {
        *ending = END_FAILED;
        experiment->failure = result;
    }
    forecasting_tell(&experiment->forecasting);
    trials_stop(&experiment->trials);
    if (experiment->attached) {
        locations_digest(&experiment->locations);
        locations_write_samples(&experiment->locations);
        checkpoint(experiment);
    } else {
        writer_header(&experiment->writer, "none");
    }
    result = conclude(experiment, error);
    /* The client learns the reason from the failure. */
    experiment->writer.muted = result < 0;
    voids_warn(&experiment->trials.voids, &experiment->writer);
    const char *state = experiment->session.ending == END_STOPPED ? "stopped"
                        : result < 0                              ? "failed"
                                                                  : "finished";
    json_t *end = experiment->attached ? cost_record(experiment, "end") : json_pack("{ss}", "type", "end");
    json_object_update_new(end, json_pack("{ss so}", "state", state, "reason", json_text(error->text)));
    writer_add(&experiment->writer, end);
    return writer_flush(&experiment->writer, error) ?: result;
}

int experiment_run(struct job *job, struct error *error)
{
    bool forecasts = forecasting_is_wanted(&job->options);
    struct experiment experiment = {
        .state = forecasts ? forecast_course : trials_course,
        .forecasts = forecasts,
        .trials = {&experiment.session, &experiment.progress, &experiment.locations,
                   .writer = &experiment.writer},
        .session = {.job = job, .owner = &experiment, .on_record = on_record, .on_wake = on_wake}};
    if (holding_is_limited(&experiment.session))
        job->options.max_slowdown_pct = MIN(job->options.max_slowdown_pct, OPTIONS_USUAL_SLOWDOWN_PCT);
    writer_init(&experiment.writer, job);
    samples_init(&experiment.samples, &experiment.session);
    recorder_init(&experiment.forecasting.recorder, &experiment.progress, &experiment.locations);
    while (*experiment.state != STATE_ENDED)
        step(&experiment, error);
    int result = finish(&experiment, error);

    if (experiment.attached) {
        progress_clear(&experiment.progress);
        gpu_side_clear(&experiment.gpu);
        locations_clear(&experiment.locations);
    }
    g_clear_pointer(&experiment.trials.shortlist, g_array_unref);
    samples_clear(&experiment.samples);
    session_close(&experiment.session);
    writer_clear(&experiment.writer);
    return result;
}
