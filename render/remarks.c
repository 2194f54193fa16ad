#include "render/remarks.h"

#include "analysis/nameless.h"
#include "render/service_words.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>

#define LEAST_GAIN 0.5  /* a smaller one is not worth a figure */
#define LEAST_SHARE 5.0 /* of those who hold a lock, or wait for it */
#define MOST_SHARES 3

/* "raise throughput by 35% (31 to 39)" */
static void append_effect(GString *text, const struct profile_point *point, const struct answer *answer)
{
    if (!(answer->gain.low > 0 && answer->gain.gain >= LEAST_GAIN)) {
        g_string_append_printf(text, "bring no certain gain (%s)", words_interval(answer->gain).text);
        return;
    }
    g_autofree char *effect = words_effect(point, answer->gain);
    g_string_append(text, effect);
    if (isfinite(answer->p99.gain))
        g_string_append_printf(text, ", and gain %s at the 99th percentile",
                               words_gain(answer->p99.gain).text);
}

static char *quota_name(const struct profile_recording *recording)
{
    return g_strdup_printf("%s %s, in the cgroup %s", words_count(recording->quota_cpus).text,
                           recording->quota_cpus > 1 ? "CPUs" : "CPU", recording->cgroup ?: "?");
}

char *remarks_awaited(const struct analysis *analysis, const struct result *result)
{
    if (!result->subject || !subject_is_wait(result->subject))
        return NULL;
    if (subject_is_quota(result->subject))
        return g_strdup("its cgroup's CPU quota");
    struct wait_summary summary = waiting_summary(analysis->waiting, result->subject);
    const struct profile_sleep *sleep = summary.sleep;
    if (!sleep)
        return NULL;
    GString *text = g_string_new(NULL);
    if (sleep->call == WAIT_LOCK && sleep->variable)
        g_string_printf(text, "the lock %s", sleep->variable);
    else if (sleep->call == WAIT_LOCK && !sleep->named && g_strcmp0(sleep->syscall, "flock") &&
             g_strcmp0(sleep->syscall, "fcntl"))
        g_string_printf(text, "a lock");
    else
        g_string_append(text, sleep->awaited ?: "the kernel");
    if (sleep->syscall)
        g_string_append_printf(text, ", in %s", sleep->syscall);
    if (summary.peer)
        g_string_append_printf(text, ", woken by the process '%s'", summary.peer);
    if (summary.share < 100 - LEAST_SHARE)
        g_string_append(text, ", and for other things");
    if (summary.lock_share >= LEAST_SHARE)
        g_string_append_printf(text, "; %.0f%% of the time it is a lock", summary.lock_share);
    return g_string_free(text, false);
}

static void append_pace(GString *text, double waits, double waited_ns)
{
    if (waits == 0)
        g_string_append_printf(text, "by %s tasks at a time", words_count(waited_ns / NS_PER_S).text);
    else
        g_string_append_printf(text, "%s times a second, for %s each", words_count(waits).text,
                               words_duration(waited_ns / waits).text);
}

char *remarks_wait(const struct analysis *analysis, const struct result *result)
{
    if (!result->subject || !subject_is_wait(result->subject))
        return NULL;
    if (subject_is_quota(result->subject))
        return g_strdup_printf("is the time lost to a cgroup's CPU quota: %.1f%% of the CPU time asked for.",
                               analysis->limits.throttled);
    struct call_cost call = breakdowns_call(analysis->breakdowns, result->point, result->location);
    g_autofree char *awaited = call.expense ? service_words_call(&call, result->point) : NULL;
    if (awaited)
        return g_strdup_printf("is %s.", awaited);
    awaited = remarks_awaited(analysis, result);
    if (!awaited)
        return g_strdup("only waits for work, for the target's other threads, or not at all.");
    struct wait_summary summary = waiting_summary(analysis->waiting, result->subject);
    GString *text = g_string_new(NULL);
    g_string_printf(
        text, summary.waits > 0 ? "waits for %s. Threads fall asleep there " : "waits for %s. That is done ",
        awaited);
    append_pace(text, summary.waits, summary.waited_ns);
    g_autofree char *file = summary.sleep->file ? g_path_get_basename(summary.sleep->file) : NULL;
    if (file && summary.sleep->line)
        g_string_append_printf(text, ", at %s:%" PRId64, file, summary.sleep->line);
    return g_string_free(g_string_append_c(text, '.'), false);
}

char *remarks_repeated_call(const struct analysis *analysis, const struct result *result)
{
    struct call_cost call = breakdowns_call(analysis->breakdowns, result->point, result->location);
    g_autofree char *called = call.expense ? service_words_call(&call, result->point) : NULL;
    return called ? g_strdup_printf("makes %s.", called) : NULL;
}

char *remarks_nameless(const struct analysis *analysis, const struct profile_location *location)
{
    struct neighbours near = nameless_neighbours(analysis->profile, location);
    if (near.caller && near.callee)
        return g_strdup_printf("runs under %s, and spends most of its time in %s.", near.caller, near.callee);
    if (near.callee)
        return g_strdup_printf("spends most of its time in %s.", near.callee);
    return near.caller ? g_strdup_printf("runs under %s.", near.caller) : NULL;
}

char *remarks_naming(const struct profile_location *location)
{
    if (location->debug_package)
        return g_strdup_printf("For names, install %s and profile again.", location->debug_package);
    g_autofree char *binary =
        g_strndup(location->function, g_strrstr(location->function, "+0x") - location->function);
    return g_strdup_printf(
        "For names, install the debug symbols of %s, or do not strip it, and profile again.", binary);
}

static void append_shares(GString *text, const GArray *shares)
{
    for (guint i = 0; i < MIN(shares->len, MOST_SHARES); i++) {
        const struct portion *share = &g_array_index(shares, struct portion, i);
        if (i && share->percent < LEAST_SHARE)
            break;
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)share->key);
        if (shares->len > 1)
            g_string_append_printf(text, " (%.0f%%)", share->percent);
    }
}

char *remarks_lock_name(const struct lock *lock)
{
    return lock->name || lock->calls ? g_strdup(lock->name ?: lock->calls->call)
                                     : g_strconcat("The lock in ", lock->subject->location->function, NULL);
}

char *remarks_lock(const struct lock *lock, const struct profile_point *point)
{
    const struct profile_wait *calls = lock->calls;
    if (calls)
        return g_strdup_printf("is %s%s by %s: %s %s took %s during trials.",
                               lock->name ? "waited for in " : "called", lock->name ? calls->call : "",
                               calls->site, words_count(calls->count).text,
                               calls->count == 1 ? "call" : "calls", words_duration(calls->wait_ns).text);
    GString *text = g_string_new("is waited for ");
    append_pace(text, lock->waits, lock->waited_ns);
    if (lock->name && !words_is_runtime_lock(lock->subject->location)) {
        g_string_append(text, ", by ");
        append_shares(text, lock->waiters);
    }
    if (lock->holders->len) {
        g_string_append(text, ". Meanwhile its holder is in ");
        append_shares(text, lock->holders);
    }
    if (isfinite(lock->answers[point->index].gain.gain)) {
        g_string_append(text, ". If nobody had to wait for it, that would ");
        append_effect(text, point, &lock->answers[point->index]);
    }
    return g_string_free(g_string_append_c(text, '.'), false);
}

/* This and an open load come before any other answer. */
static char *remarks_quota(const struct analysis *analysis, const struct profile_point *point)
{
    const struct limits *limits = &analysis->limits;
    if (!limits->quota || isnan(limits->unthrottled[point->index].gain.gain))
        return NULL;
    g_autofree char *name = quota_name(limits->quota);
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "The target is throttled by a quota of %s. It is denied %.0f%% of the CPU time that it "
                    "asks for. Lifting the quota would ",
                    name, limits->throttled);
    append_effect(text, point, &limits->unthrottled[point->index]);
    return g_string_free(g_string_append_c(text, '.'), false);
}

static const struct result *latency_leader(const struct analysis *analysis)
{
    ptr_array_foreach(const struct result, result, analysis->results)
        if (result->point->latency)
            return result;
    return NULL;
}

static char *remarks_open_load(const struct analysis *analysis, const struct profile_point *point)
{
    const struct result *leader = analysis_leader(analysis, point);
    if (!leader || !leader->open_load)
        return NULL;
    GString *text =
        g_string_new("The load sets the throughput: work arrives at its own pace, so no change here "
                     "can raise it.");
    if (leader->cpu_saved.gain >= LEAST_GAIN)
        g_string_append_printf(text, " Making %s %u%% faster would save %.0f%% of the CPU time.",
                               leader->location->label, leader->common_speedup, leader->cpu_saved.gain);
    const struct result *latency = latency_leader(analysis);
    g_autofree char *promise = latency && latency->verdict == VERDICT_GAIN ? words_promise(latency) : NULL;
    if (promise)
        g_string_append_printf(text, " %s", promise);
    else if (!latency)
        g_string_append_printf(text, " To see what would cut latency, give %sBEGIN,END.",
                               profile_is_from_watch(analysis->profile) ? "Latency=" : "--latency ");
    return g_string_free(text, false);
}

char *remarks_cpus(const struct analysis *analysis, const struct profile_point *point)
{
    const struct limits *limits = &analysis->limits;
    if (!limits->doubled || isnan(limits->doubled[point->index].gain.gain))
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Twice the CPUs, %u for %u, would ", 2 * limits->cpus, limits->cpus);
    append_effect(text, point, &limits->doubled[point->index]);
    g_string_append(text, limits->quota ? ", under the same quota. " : ". ");
    return g_string_free(g_string_append(text, REMARKS_CPUS_CAVEAT), false);
}

char *remarks_about(const struct analysis *analysis, const struct result *result)
{
    struct call_cost call = breakdowns_call(analysis->breakdowns, result->point, result->location);
    g_autofree char *called = call.expense ? service_words_call(&call, result->point) : NULL;
    g_autofree char *awaited = remarks_awaited(analysis, result);
    g_autofree char *nameless = remarks_nameless(analysis, result->location);
    if (called)
        return g_strdup_printf("%s %s.", awaited ? "That is" : "It makes", called);
    if (nameless)
        return g_strdup_printf("That nameless function %s", nameless);
    return awaited ? g_strdup_printf("It waits for %s.", awaited) : NULL;
}

char *remarks_stretch(const struct stretch *stretch)
{
    return stretch->steps == 1 ? g_strdup(stretch->longest->label)
                               : g_strdup_printf("%u short steps, such as %s", stretch->steps,
                                                 stretch->longest->label + strlen(PROFILE_PROCESS));
}

/* Many short steps may matter more than the longest. */
static char *with_program(const struct analysis *analysis, const struct result *leader, char *answer)
{
    const struct result *program = analysis->route && analysis->trees->len ? analysis->trees->pdata[0] : NULL;
    if (!program || program->verdict != VERDICT_GAIN || program->common.low <= leader->common.high)
        return answer;
    g_autofree char *first = answer, *effect = words_effect(program->point, program->common);
    return g_strdup_printf("%s Making all of %s %u%% faster would %s.", first, program->location->label,
                           program->common_speedup, effect);
}

char *remarks_answer(const struct analysis *analysis, const struct profile_point *point)
{
    const struct result *leader = analysis_leader(analysis, point), *hopeful = NULL;
    char *limit = (analysis->forecaster ? forecaster_idleness(analysis->forecaster) : NULL) ?: remarks_quota(analysis, point) ?: remarks_open_load(analysis, point);
    if (limit)
        return limit;
    if (!leader && point->endpoint)
        return g_strdup_printf(
            "The recording does not show what the requests for %s did, only their latency.", point->label);
    if (!leader)
        return g_strdup_printf("There is no result for %s.", point->label);
    if (leader->verdict == VERDICT_GAIN) {
        g_autofree char *promise = words_promise(leader), *about = remarks_about(analysis, leader);
        return with_program(analysis, leader, g_strjoin(" ", promise, about, NULL));
    }

    for (size_t i = 0; i < analysis->results->len && !hopeful; i++) {
        const struct result *result = analysis->results->pdata[i];
        if (result->point == point && result->verdict == VERDICT_UNCLEAR && result->common.gain > 0 &&
            (result == leader || result->common.gain > leader->common.gain))
            hopeful = result;
    }
    g_autofree char *measure = point->capacity && !point->throughput ? g_strdup("capacity")
                               : point->one_of_several || point->endpoint
                                   ? g_strdup_printf("the %s of %s", words_kind(point), point->label)
                                   : g_strdup(words_kind(point));
    if (hopeful)
        return with_program(analysis, hopeful,
                            g_strdup_printf("No gain in %s is certain yet. The likeliest is in %s.", measure,
                                            hopeful->location->label));
    if (leader->forecast->len)
        return g_strdup_printf("No location alone shows a gain in %s when made %u%% faster. `causalctl plan` "
                               "looks for several that do together.",
                               measure, leader->common_speedup);
    return g_strdup_printf("None of the code that was tried shows a gain in %s when made %u%% faster.",
                           measure, leader->common_speedup);
}
