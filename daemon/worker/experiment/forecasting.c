#include "daemon/worker/experiment/forecasting.h"

#include "analysis/leaders.h"
#include "daemon/worker/experiment/runtimes.h"

#include <fcntl.h>

#define USUAL_NS (10 * NS_PER_S)
#define MARKS_PATIENCE_NS (10 * NS_PER_S)
#define PART_BEFORE_TRIALS (2.0 / 3) /* of a short experiment */
#define SHORTLIST 3

static bool all_begin_with(char *const *names, const char *prefix)
{
    for (char *const *name = names; *name; name++)
        if (!g_str_has_prefix(*name, prefix))
            return false;
    return names[0] != NULL;
}

bool forecasting_is_wanted(const struct options *options)
{
    return options->method == METHOD_FORECAST || (options->method == METHOD_AUTO && !options->gpu_debug);
}

bool forecasting_leaves_trials(const struct forecasting *forecasting)
{
    const struct progress *progress = forecasting->recorder.progress;
    const struct options *options = &progress->session->job->options;
    return options->method == METHOD_AUTO && progress->count && !all_begin_with(options->only, "wait:") &&
           runtimes_leave_trials(forecasting->recorder.locations);
}

static void start(struct forecasting *forecasting)
{
    struct recorder *recorder = &forecasting->recorder;
    const struct session *session = recorder->session;
    const struct options *options = &session->job->options;
    bool launched = session_launched(session), may_load_marks = launched && !recorder->progress->count;
    auto_options usual;
    options_init(&usual);
    int64_t now = now_ns(), length_ns = RECORDER_LONGEST_NS;
    if (forecasting_leaves_trials(forecasting))
        length_ns = MIN(USUAL_NS, (int64_t)(PART_BEFORE_TRIALS * (double)(session->deadline_ns - now)));
    else if (!launched && options->method == METHOD_AUTO && options->duration_ns == usual.duration_ns)
        length_ns = USUAL_NS;
    forecasting->until_ns = now + length_ns;
    forecasting->marks_until_ns = may_load_marks ? now + MARKS_PATIENCE_NS : 0;
    recorder_start(recorder, may_load_marks);
}

int forecasting_step(struct forecasting *forecasting, struct error *error)
{
    struct recorder *recorder = &forecasting->recorder;
    if (!recorder->started)
        start(forecasting);
    if (now_ns() >= forecasting->marks_until_ns) {
        recorder_release(recorder);
    } else if (progress_resolve(recorder->progress, &(struct error){0}) != -ENODATA) {
        recorder_stop(recorder, false);
        return FORECASTING_FOUND_MARKS;
    }
    int result =
        recorder_step(recorder, forecasting->until_ns, error) ?: writer_flush(recorder->tape.writer, error);
    if (result < 0 || now_ns() < forecasting->until_ns)
        return result;
    if (now_ns() - recorder->start_ns >= RECORDER_LONGEST_NS)
        writer_warn(
            recorder->tape.writer, "recording-limit",
            "a recording lasts ten minutes at most, so the forecast knows nothing of what came later; to see "
            "a later phase, attach then with `causalctl experiment start`");
    return forecasting_stop(forecasting, error) ?: FORECASTING_ENDED;
}

int forecasting_stop(struct forecasting *forecasting, struct error *error)
{
    struct recorder *recorder = &forecasting->recorder;
    bool started = recorder->started;
    recorder_stop(recorder, true);
    if (!started)
        return 0;
    struct locations *locations = recorder->locations;
    struct session *session = recorder->session;
    /* A launched command may have had no time to load them before the recording began. */
    int result = locations_resolve(locations, error) ?: locations_all_seen(locations, error);
    if (result < 0)
        return result;
    for (guint i = 0; recorder->replayed_ns && i < locations->list->len; i++)
        forecasting->done |= ((struct location *)locations->list->pdata[i])->name != NULL;
    if (forecasting->done && !session->tracer->socket_events)
        writer_warn(
            locations->writer, "no-socket-events",
            "this kernel has no tracepoints on sockets, so the forecast sees only the messages that woke a "
            "thread, and the gains of a busy server can be far off; Linux 6.3 has them");
    locations_write_samples(locations);
    stacks_write(&locations->stacks);
    result = writer_flush(locations->writer, error);
    if (result == 0 && forecasting->done)
        job_emit(session->job,
                 json_pack("{ss sb}", "type", "forecast", "trials_follow",
                           forecasting_leaves_trials(forecasting) && session->ending == END_NONE));
    return result;
}

GArray *forecasting_shortlist(const struct forecasting *forecasting)
{
    const struct job *job = forecasting->recorder.session->job;
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", job->profile_fd);
    auto_fd profile = job->options.only[0] ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    struct leader leaders[SHORTLIST];
    int count = profile < 0 ? 0 : leaders_read(profile, leaders, SHORTLIST, &(struct error){0});
    for (int i = 0; i < count; i++)
        g_array_append_val(ids, leaders[i].id);
    return ids;
}
