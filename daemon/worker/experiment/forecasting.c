#include "daemon/worker/experiment/forecasting.h"

#include "base/child.h"
#include "daemon/worker/experiment/holding.h"
#include "daemon/worker/experiment/runtimes.h"
#include "daemon/worker/target/threads.h"

#include <fcntl.h>
#include <poll.h>

#define USUAL_NS (10 * NS_PER_S)
#define MARKS_PATIENCE_NS (10 * NS_PER_S)
#define PART_BEFORE_TRIALS (2.0 / 3) /* of a short experiment */
#define ANALYST_STEP_MS 20

static bool none_can_be_tried(char *const *names)
{
    for (char *const *name = names; *name; name++)
        if (!g_str_has_prefix(*name, "wait:") && !g_str_has_prefix(*name, "process:"))
            return false;
    return names[0] != NULL;
}

bool forecasting_is_wanted(const struct options *options)
{
    return options->method == METHOD_FORECAST || (options->method == METHOD_AUTO && !options->gpu_debug);
}

static bool wants_trials(const struct forecasting *forecasting)
{
    const struct progress *progress = forecasting->recorder.progress;
    const struct options *options = &progress->session->job->options;
    return options->method == METHOD_AUTO && progress->count && !none_can_be_tried(options->only) &&
           runtimes_leave_trials(forecasting->recorder.locations);
}

/* By what is known now. If no trials will follow, the recording gets all the time that the user gave. */
static void choose_length(struct forecasting *forecasting)
{
    const struct session *session = forecasting->recorder.session;
    const struct options *options = &session->job->options;
    auto_options usual;
    options_init(&usual);
    int64_t start_ns = forecasting->recorder.start_ns, length_ns = RECORDER_LONGEST_NS;
    if (wants_trials(forecasting) && !forecasting->objection)
        forecasting->objection = holding_objection(session);
    if (wants_trials(forecasting) && !forecasting->objection)
        length_ns = MIN(USUAL_NS, (int64_t)(PART_BEFORE_TRIALS * (double)(session->deadline_ns - start_ns)));
    else if (!session_launched(session) && options->method == METHOD_AUTO &&
             options->duration_ns == usual.duration_ns)
        length_ns = recorder_lacks_requests(&forecasting->recorder)
                        ? MAX(now_ns() - start_ns + NS_PER_S, USUAL_NS)
                        : USUAL_NS;
    forecasting->until_ns = start_ns + length_ns;
}

static void start(struct forecasting *forecasting)
{
    struct recorder *recorder = &forecasting->recorder;
    bool may_load_marks = session_launched(recorder->session) && !recorder->progress->count;
    forecasting->marks_until_ns = may_load_marks ? now_ns() + MARKS_PATIENCE_NS : 0;
    recorder_start(recorder, may_load_marks);
    choose_length(forecasting);
    effort_forgive(&recorder->session->effort, recorder->session->tracer);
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
    int64_t rest_ns = recorder_may_rest(recorder) ? effort_rest_ns(&recorder->session->effort) : 0;
    if (rest_ns)
        recorder_rest(recorder, MIN(now_ns() + rest_ns, forecasting->until_ns));
    int result =
        recorder_step(recorder, forecasting->until_ns, error) ?: writer_flush(recorder->tape.writer, error);
    if (now_ns() >= forecasting->until_ns)
        choose_length(forecasting);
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
    forecasting->done = recorder->replayed_ns && recorder->tape.paths.waits_in_scope;
    for (guint i = 0; recorder->replayed_ns && i < locations->list->len; i++)
        forecasting->done |= ((struct location *)locations->list->pdata[i])->name != NULL;
    if (forecasting->done && !session->tracer->socket_events)
        writer_warn(locations->writer, "no-socket-events",
                    "this kernel has no tracepoints on sockets, so no requests, endpoints or capacity can be "
                    "found. The forecast sees only the messages that woke a "
                    "thread, and the gains of a busy server can be far off; Linux 6.3 has them");
    if (forecasting->done && !runtimes_leave_trials(locations))
        runtimes_warn_of_no_trials(locations);
    threads_cpus(&session->targets, locations->writer); /* some may have moved to isolated ones */
    locations_write_samples(locations);
    stacks_write(&locations->stacks);
    return writer_flush(locations->writer, error);
}

/* Names come from the target, so root does not read the profile back. NULL if there is no answer. */
static json_t *ask_analyst(struct session *session)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", session->job->profile_fd);
    auto_fd profile = open(path, O_RDONLY | O_CLOEXEC);
    auto_child analyst = NULL;
    if (profile < 0 || child_spawn("causald-analyst", "leaders", NULL, &analyst, &(struct error){0}) < 0 ||
        wire_tell(analyst->wire, json_object(), profile, WIRE_NO_DEADLINE) < 0)
        return NULL;
    json_t *answer = NULL;
    effort_yield(&session->effort, session->tracer, true);
    while (wire_receive(analyst->wire, &answer, NULL) == -EAGAIN &&
           session_wait(session, MIN(now_ns(), session->deadline_ns + 1)))
        poll(&(struct pollfd){.fd = wire_fd(analyst->wire), .events = POLLIN}, 1, ANALYST_STEP_MS);
    effort_yield(&session->effort, session->tracer, false);
    return answer;
}

GArray *forecasting_shortlist(struct forecasting *forecasting)
{
    struct session *session = forecasting->recorder.session;
    const GPtrArray *locations = forecasting->recorder.locations->list;
    if (!wants_trials(forecasting) || forecasting->objection)
        return NULL;
    auto_json answer = ask_analyst(session);
    const json_t *leaders = json_object_get(answer, "leaders");
    if (holding_is_limited(session) && (!leaders || json_member_true(answer, "open_load"))) {
        forecasting->objection = leaders ? "the target's work arrives at its own pace"
                                         : "the recording does not tell what sets the target's pace";
        return NULL;
    }
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    forecasting->leaders = json_array();
    json_foreach(leader, leaders) {
        uint32_t id = json_member_integer(leader, "id");
        if (id >= locations->len)
            continue;
        json_array_append_new(forecasting->leaders,
                              json_pack("{so sf}", "location",
                                        json_text(((struct location *)locations->pdata[id])->name), "gain",
                                        json_member_number(leader, "gain")));
        g_array_append_vals(ids, &id, !session->job->options.only[0]);
    }
    return ids;
}

void forecasting_tell(struct forecasting *forecasting)
{
    struct session *session = forecasting->recorder.session;
    auto_json leaders = g_steal_pointer(&forecasting->leaders);
    if (forecasting->done && !forecasting->told)
        job_emit(session->job, json_pack("{ss sb sO*}", "type", "forecast", "trials_follow",
                                         session->ending == END_NONE, "leaders", leaders));
    forecasting->told = true;
}
