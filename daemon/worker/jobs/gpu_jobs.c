/* The jobs behind `causalctl gpu events` and `gpu objects`. */
#include "base/gpu/decode.h"
#include "daemon/gpu/loader.h"
#include "daemon/gpu/watch.h"
#include "daemon/worker/experiment/harm.h"
#include "daemon/worker/experiment/turn.h"
#include "daemon/worker/jobs/jobs.h"
#include "daemon/worker/target/session.h"

#include <inttypes.h>

#define STEP_NS (20 * NS_PER_MS)
#define BATCH_EVENTS 256
#define PATIENCE_NS (2 * NS_PER_S)

struct follower {
    struct session session;
    struct gpu_watch *watch;
    struct harm harm;
    struct pacer pacer;
    json_t *batch;
    GHashTable *warned;
    bool any;
};

static void on_warning(void *owner, const char *code, const char *message)
{
    struct follower *follower = owner;
    if (g_hash_table_add(follower->warned, (void *)code))
        job_warn(follower->session.job, code, message);
}

static void send_batch(struct follower *follower)
{
    if (!json_array_size(follower->batch))
        return;
    job_emit(follower->session.job, json_pack("{ss so}", "type", "gpu-events", "events", follower->batch));
    follower->batch = json_array();
}

static void on_event(void *owner, const struct gpu_event *event)
{
    struct follower *follower = owner;
    follower->any = true;
    json_array_append_new(follower->batch, gpu_event_to_json(event));
    if (json_array_size(follower->batch) == BATCH_EVENTS)
        send_batch(follower);
}

static void on_record(void *owner, const struct record *record)
{
    if (record->type == RECORD_GPU_CALL || record->type == RECORD_GPU_NAME)
        gpu_watch_on_record(((struct follower *)owner)->watch, record);
}

static void on_wake(void *owner)
{
    struct follower *follower = owner;
    gpu_watch_serve(follower->watch);
    send_batch(follower);
    harm_read(&follower->harm, &(struct call_probes){.session = &follower->session}, &follower->pacer);
    if (follower->pacer.overdrawn)
        session_end(&follower->session, END_OVERDRAWN);
}

static int follow_events(struct follower *follower, struct error *error)
{
    struct session *session = &follower->session;
    session->wake_fd = gpu_watch_fd(follower->watch);
    harm_init(&follower->harm, session->tracer);
    pacer_init(&follower->pacer, session->job->options.max_slowdown_pct);
    job_emit(session->job, json_pack("{ss}", "type", "started"));
    int64_t start_ns = now_ns(), end_ns = start_ns + session->job->options.duration_ns;
    while (now_ns() < end_ns && session_wait(session, MIN(now_ns() + STEP_NS, end_ns)))
        if (!follower->any && now_ns() > MIN(start_ns + PATIENCE_NS, end_ns))
            on_warning(follower, "no-gpu-runtime", "the target has not loaded HIP, CUDA or OpenCL so far");

    uint64_t lost = gpu_watch_dropped(follower->watch) + tracer_counts(session->tracer).lost_records;
    g_autofree char *message = g_strdup_printf(
        "up to %" PRIu64
        " events were dropped, since they came faster than they were read; write them to a file",
        lost);
    if (lost)
        on_warning(follower, "gpu-events-dropped", message);
    if (!follower->pacer.overdrawn)
        return session_check(session, error);
    return error_set(error, -ERANGE,
                     "following its calls slows the target by about %.1f%%, more than the %g%% that "
                     "--max-slowdown allows; ask for a higher ceiling on the daemon",
                     follower->pacer.standing_pct, follower->pacer.budget_pct);
}

int gpu_events_run(struct job *job, struct error *error)
{
    G_GNUC_UNUSED auto_fd turn = turn_await(&(struct session){.job = job});
    if (job->stopping)
        return 0;
    g_autoptr(GHashTable) warned = g_hash_table_new(g_str_hash, g_str_equal);
    struct follower follower = {
        .session = {.job = job, .owner = &follower, .on_record = on_record, .on_wake = on_wake},
        .batch = json_array(),
        .warned = warned,
    };
    struct session *session = &follower.session;
    struct gpu_listener listener = {on_event, on_warning, &follower, true,
                                    json_member_true(job->parameters, "gpu_debug")};
    int result = session_open(session, HOOKS_LIFECYCLE | HOOKS_SCHEDULER | HOOKS_SAMPLER, error);
    if (result == 0)
        result = gpu_watch_new((struct gpu_prober){&session->targets, session->prober}, listener,
                               &follower.watch, error);
    if (result == 0)
        result = follow_events(&follower, error);
    harm_clear(&follower.harm);
    pacer_clear(&follower.pacer);
    gpu_watch_free(follower.watch);
    json_decref(follower.batch);
    session_close(session);
    return result;
}

static int emit_object(struct job *job, pid_t pid, json_t *loaded, struct error *error)
{
    auto_gpu_image image = {0};
    auto_json objects = NULL;
    int opened = gpu_image_open_in(pid, json_member_text(loaded, "uri"), &image, error);
    /* If it has executed another user's program by now, even a failure would tell too much. */
    int result = job_may_profile(job, pid, error) ?: opened ?: gpu_decode_all("objects", &image, NULL, "object", &objects, error);
    json_foreach(object, objects) {
        json_object_del(object, "type");
        json_object_update(object, loaded);
        json_object_set_new(object, "pid", json_integer(pid));
        job_emit(job, json_pack("{ss sO}", "type", "gpu-object", "object", object));
    }
    return result;
}

static int emit_objects(struct job *job, pid_t pid, const struct mapping *mapping, struct error *error)
{
    uint64_t debug;
    auto_json loaded = NULL;
    int result = gpu_find_loader(mapping, &debug, error);
    if (result < 0)
        return result;
    result = gpu_loader_objects(pid, debug, &loaded);
    if (result < 0)
        return error_set(error, result,
                         "the list of code objects in process %d is changing or garbled; try again", pid);
    for (size_t i = 0; i < json_array_size(loaded) && !job->stopping; i++) {
        result = emit_object(job, pid, json_array_get(loaded, i), error) ?: result;
        job_poll(job);
    }
    if (!json_array_size(loaded))
        job_warn(job, "no-code-objects", "a process has the ROCm runtime, but has loaded no code object yet");
    return result;
}

static int list_objects(struct session *session, struct error *error)
{
    int result = 0;
    bool any = false;
    TARGETS_FOR_EACH(&session->targets, process) {
        if (!process->space)
            continue;
        SPACE_FOR_EACH_MODULE(process->space, mapping) {
            if (gpu_runtime_of(mapping->module->path) != GPU_ROCR)
                continue;
            any = true;
            result = emit_objects(session->job, process->pid, mapping, error) ?: result;
            break;
        }
    }
    return any ? result
               : error_set(error, -ENOENT,
                           "the target has not loaded the ROCm runtime, so it has no AMD code "
                           "objects; name its program or library as a FILE to see what that holds");
}

int gpu_objects_run(struct job *job, struct error *error)
{
    struct session session = {.job = job};
    int result = session_open(&session, HOOKS_SURVEY, error) ?: list_objects(&session, error);
    session_close(&session);
    return result;
}
