#include "analysis/limits.h"
#include "analysis/parties.h"
#include "render/why.h"
#include "render/words.h"

#include <math.h>

#define BESIDE 0.25 /* with less of its time on the path, a location lies beside it */
#define AS_DUE                                                                                               \
    0.67           /* a gain within this factor of what its part of the path stands for needs no more words */
#define QUEUED 0.5 /* threads that wait for a CPU at a time: then the CPUs are a limit */
#define LEAST_WAITING 0.01 /* of a thread's time */
#define SPINNING 0.1       /* of the CPU time */

static void append_gain(GString *text, const struct why *why, const char *how)
{
    g_string_append_printf(text, "making it %u%% %s gains %s%s", why->speedup,
                           subject_is_wait(why->subject) ? "shorter" : "faster", how,
                           words_percent(why->gain.gain).text);
}

static void append_reason(GString *text, const struct limiting *limiting, const struct why *why,
                          struct usage usage)
{
    double due = usage.path_share * why->speedup,
           doubt = isnan(why->gain.low) ? 0 : why->gain.gain - why->gain.low;
    bool less = why->gain.gain + doubt<AS_DUE * due, more = AS_DUE * (why->gain.gain - doubt)> due;
    bool beside = usage.limiting_ns < BESIDE * usage.all_ns && limiting->queued < QUEUED;
    if (beside && !less && !more) {
        g_string_append_printf(text, "spends %s of its time beside the path that limits %s",
                               words_percent(100 - 100 * usage.limiting_ns / usage.all_ns).text,
                               why->point->latency ? "latency" : "progress");
        if (limiting->leader && limiting->leader->location != why->subject->location)
            g_string_append_printf(text, ", where %s takes the most", limiting->leader->location->label);
        g_string_append(text, ", so ");
        append_gain(text, why, "");
        return;
    }
    g_string_append_printf(text, "takes %s of the path that limits %s",
                           words_percent(100 * usage.path_share).text,
                           why->point->latency ? "latency" : "progress");
    if (!less && !more && limiting->queued >= QUEUED && due >= FORECAST_LEAST_GAIN &&
        !subject_is_wait(why->subject) &&
        limiting->followed_ns[SPAN_READY] > limiting->followed_ns[SPAN_ASLEEP])
        g_string_append(text, ", which passes from thread to thread as they queue for the CPUs");
    bool follows = why->gain.gain >= AS_DUE * due && AS_DUE * why->gain.gain <= due;
    g_string_append(text, less || more ? ", but " : follows ? ", so " : ", and ");
    append_gain(text, why, less ? "only " : "");
    if (less)
        g_string_append(text, limits_load_is_open(limiting->forecaster, why->point)
                                  ? ", since work arrives at its own pace"
                                  : ", since another path is nearly as long and then takes over");
    else if (more)
        g_string_append(text, ", since it also holds up other threads that the path depends on");
}

static const char *own_name(const struct limiting *limiting, uint32_t thread)
{
    const GPtrArray *names = limiting->run->run->recording->thread_names;
    return (thread <= names->len ? names->pdata[thread - 1] : NULL) ?: "thread";
}

char *why_thread_name(const struct limiting *limiting, uint32_t thread)
{
    const struct profile_recording *recording = limiting->run->run->recording;
    uint32_t command = g_array_index(recording->model->threads, struct recorded_thread, thread).command;
    if (command && limiting->forecaster->job) {
        uint32_t stack = g_array_index(recording->model->commands, struct recorded_command, command).stack;
        const struct profile_location *step =
            ((struct profile_path *)recording->paths->pdata[stack - 1])->locations->pdata[0];
        return g_strdup(step->label + strlen(PROFILE_PROCESS));
    }
    return g_strdup_printf("%s %u", own_name(limiting, thread), thread);
}

static char *party_name(const struct limiting *limiting, struct party party)
{
    if (party.count > 1)
        return g_strdup_printf("%u threads of %s", party.count, own_name(limiting, party.thread));
    return party.count ? why_thread_name(limiting, party.thread)
                       : g_strdup("a device, a timer or something else that was not recorded");
}

static void append_parties(GString *text, const struct limiting *limiting, const struct presence *presence,
                           bool of_wait)
{
    struct parties parties = parties_find(limiting, presence, of_wait);
    g_autofree char *own = party_name(limiting, parties.own), *waiter = party_name(limiting, parties.waiter),
                    *awaited = party_name(limiting, parties.awaited);
    bool several = parties.waiter.count > 1;
    g_autofree char *waits =
        g_strdup_printf("%s %s of %s time", several ? "wait" : "waits",
                        words_percent(100 * parties.share).text, several ? "their" : "its");
    const char *whom = parties.awaited.thread == parties.waiter.thread ? "each other" : awaited;
    if (of_wait)
        g_string_append_printf(text, ". There, %s %s for %s", waiter, waits, whom);
    else if (parties.share < LEAST_WAITING)
        g_string_append_printf(text, ". It runs in %s", own);
    else if (parties.waiter.thread == parties.own.thread)
        g_string_append_printf(text, ". It runs in %s, which %s for %s", own, waits, whom);
    else
        g_string_append_printf(text, ". It runs in %s, for which %s %s", own, waiter, waits);
}

char *why_sentence(const struct limiting *limiting, const struct why *why)
{
    auto_presence presence = limiting_presence(limiting, why->subject);
    GString *text = g_string_append_c(g_string_new(why->subject->location->label), ' ');
    if (subject_is_quota(why->subject)) {
        g_string_append(text, "is time in which threads are ready but their quota is spent, and ");
        append_gain(text, why, "");
    } else if (subject_is_wait(why->subject) && why->subject->waited_ns == 0) {
        g_string_append(
            text, "only waits for work, or for the target's other threads, so any gain lies in their code");
    } else if (!(presence.usage.all_ns > 0)) {
        g_string_append(text, "takes no time in the part of the recording that is replayed, and ");
        append_gain(text, why, "");
    } else if (limiting->graph->script.spinning.share >= SPINNING) {
        g_string_append(text, "is in a program that waits by spinning, which looks like work in this "
                              "timeline; by the samples, ");
        append_gain(text, why, "");
    } else {
        append_reason(text, limiting, why, presence.usage);
        if (!subject_is_process(why->subject))
            append_parties(text, limiting, &presence, subject_is_wait(why->subject));
    }
    return g_string_free(g_string_append_c(text, '.'), false);
}
