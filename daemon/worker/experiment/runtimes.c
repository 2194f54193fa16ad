#include "daemon/worker/experiment/runtimes.h"

#include "daemon/gpu/calls.h"

#define NO_TRIALS "trials cannot test %s code, only a forecast can; use --method forecast"

static bool maps_any(const struct session *session, bool (*fits)(const struct mapping *))
{
    TARGETS_FOR_EACH(&session->targets, process) {
        if (process->role != ROLE_TARGET || !process->space)
            continue;
        SPACE_FOR_EACH_MODULE(process->space, mapping)
            if (fits(mapping))
                return true;
    }
    return false;
}

static bool is_gpu_runtime(const struct mapping *mapping)
{
    return gpu_runtime_of(mapping->module->path) != GPU_RUNTIMES;
}

static bool can_be_tried(const struct mapping *mapping)
{
    return mapping->in_scope || is_gpu_runtime(mapping);
}

void runtimes_warn(const struct session *session, struct writer *writer)
{
    const struct options *options = &session->job->options;
    if (session->targets.runtimes.refusal.text[0])
        writer_warn(writer, "unsupported-runtime", "%s", session->targets.runtimes.refusal.text);
    const struct language *language = session->targets.runtimes.named;
    if (language && options->method == METHOD_TRIALS && !options->only[0])
        writer_warn(writer, "managed-code-untried", NO_TRIALS, language->name);
}

int runtimes_check(const struct session *session, struct error *error)
{
    const struct options *options = &session->job->options;
    const struct runtimes *runtimes = &session->targets.runtimes;
    /* A command that was just launched may yet start other programs, or load a GPU's runtime. */
    if (options->only[0] || (session_launched(session) && session->ending == END_NONE) ||
        maps_any(session, can_be_tried))
        return 0;
    if (runtimes->named && options->method == METHOD_TRIALS)
        return error_set(error, -ENOTSUP, NO_TRIALS, runtimes->named->name);
    if (!runtimes->named && runtimes->refusal.text[0])
        return error_set(error, -ENOTSUP, "%s", runtimes->refusal.text);
    return 0;
}

bool runtimes_leave_trials(const struct locations *locations)
{
    uint64_t samples[2] = {0};
    ptr_array_foreach(const struct location, location, locations->list)
        samples[location->managed] += location->samples + 1;
    bool named = locations->session->job->options.only[0];
    return !samples[true] || samples[false] >= (named ? 1 : samples[true]) ||
           maps_any(locations->session, is_gpu_runtime);
}

void runtimes_warn_of_no_trials(const struct locations *locations)
{
    const struct session *session = locations->session;
    if (session->job->options.method == METHOD_AUTO && session->job->options.progress[0] &&
        session->targets.runtimes.named)
        writer_warn(
            locations->writer, "managed-code-untried",
            "trials cannot test %s code, so the forecast stands alone; to confirm it, make the change and "
            "compare two runs with `causalctl diff`",
            session->targets.runtimes.named->name);
}

bool runtimes_cut_shortlist(const struct locations *locations, GArray *shortlist)
{
    const struct session *session = locations->session;
    guint before = shortlist ? shortlist->len : 0;
    for (guint i = before; i-- > 0;) {
        uint32_t id = g_array_index(shortlist, uint32_t, i);
        if (id < locations->list->len && ((const struct location *)locations->list->pdata[id])->managed)
            g_array_remove_index(shortlist, i);
    }
    if (runtimes_leave_trials(locations) && (!before || shortlist->len || maps_any(session, is_gpu_runtime)))
        return true;
    runtimes_warn_of_no_trials(locations);
    return false;
}
