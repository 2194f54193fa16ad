#include "analysis/forecaster.h"

#include "analysis/callers.h"
#include "analysis/initiators.h"
#include "analysis/loops.h"
#include "analysis/processes.h"
#include "analysis/served.h"
#include "analysis/task_gains.h"
#include "analysis/timers.h"
#include "base/json.h"
#include "model/replay/tunables.h"
#include "model/spin.h"

#include <math.h>

#define FEW_SAMPLES 200 /* then a location with 2% of the time has four */
#define SHORT_RECORDING_NS 2e8
#define MOST_SUBJECTS 1000  /* the others have under 0.1% of the samples each */
#define MOST_WAITS 30       /* each takes whole replays */
#define LEAST_WAITED_NS 1e5 /* of each second */
#define LEAST_STEP_NS 2e6   /* of each second */
#define IDLE_CPUS 0.05
#define MOST_THREADS 8 /* each holds a replay's memory */

static void replayable_clear(void *run)
{
    forecast_free(((struct replayable *)run)->forecast);
    graph_free(((struct replayable *)run)->graph);
}

static void add_run(struct forecaster *forecaster, const struct profile_run *run)
{
    struct graph *graph = graph_new(run->recording->model);
    initiators_find(forecaster->profile, run, graph);
    timers_share_out(run->recording, graph);
    struct replayable replayable = {run, graph, forecast_new(&graph->script), forecaster->paths->len};
    const struct forecast_facts *facts = forecast_facts(replayable.forecast);
    if (!isfinite(facts->fidelity) || graph->script.facts.replayed_ns <= 0) {
        replayable_clear(&replayable);
        return;
    }
    g_array_append_val(forecaster->runs, replayable);
    g_ptr_array_extend(forecaster->paths, run->recording->paths, NULL, NULL);
    forecaster->samples += run->recording->samples;
    forecaster->replayed_ns += graph->script.facts.replayed_ns;
}

static void find_waited(struct forecaster *forecaster)
{
    forecaster->waited = g_new0(struct waited, forecaster->paths->len + 1);
    double seconds = forecaster->replayed_ns / NS_PER_S;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        const GPtrArray *paths = run->run->recording->paths;
        for (guint j = 0; j < paths->len; j++) {
            const struct profile_path *path = paths->pdata[j];
            const struct stack_facts *facts = &run->graph->script.stacks.rows[path->id];
            if (path->sleep.location || path->command)
                forecaster->waited[run->first_path + j] =
                    (struct waited){facts->waits / seconds, facts->waited_ns / seconds,
                                    2 * facts->for_peers_ns > facts->waited_ns};
        }
    }
}

static void pool_runs(struct forecaster *forecaster)
{
    struct runs *runs = &forecaster->pooled;
    *runs = (struct runs){.members = g_new0(struct runs_member, forecaster->runs->len),
                          .member_count = forecaster->runs->len,
                          .path_count = forecaster->paths->len,
                          .point_count = forecaster->profile->points.rows->len};
    for (guint i = 0; i < runs->member_count; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        const GPtrArray *points = run->run->recording->points;
        runs->members[i] = (struct runs_member){.forecast = run->forecast, .first_path = run->first_path};
        for (guint j = 0; j < points->len; j++)
            runs->members[i].points[j] = ((const struct profile_point *)points->pdata[j])->index;
    }
    forecaster->service = runs->member_count ? service_new(forecaster) : NULL;
    runs_prepare(runs);
    for (uint32_t i = 0; i < runs->member_count; i++) {
        const struct runs_member *member = &runs->members[i];
        forecaster->steps +=
            (member->silent ? 0 : forecast_facts(member->forecast)->steps) +
            (member->answering ? 3 * (size_t)answering_traffic(member->answering)->legs.count : 0);
    }
}

static bool names_locations(const struct profile_run *run)
{
    return json_array_size(json_object_get(json_object_get(run->header, "options"), "only")) > 0;
}

/* Whether the user named it, so that it has a result even if it never ran. */
static bool was_named(const struct forecaster *forecaster, const struct profile_location *location)
{
    for (guint i = 0; i < forecaster->runs->len && !g_str_equal(location->kind, "gpu"); i++) {
        const struct profile_run *run = g_array_index(forecaster->runs, struct replayable, i).run;
        if (names_locations(run) && g_hash_table_contains(run->location_ids, location))
            return true;
    }
    return false;
}

static bool is_search(const struct forecaster *forecaster)
{
    return forecaster->runs->len &&
           !names_locations(g_array_index(forecaster->runs, struct replayable, 0).run);
}

static void find_subjects(struct forecaster *forecaster)
{
    const GPtrArray *all = forecaster->profile->locations.rows;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        g_ptr_array_add(known, subject_new(all->pdata[i]));
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const GPtrArray *locations = ((const struct profile_path *)forecaster->paths->pdata[i])->locations;
        for (guint j = 0; j < locations->len; j++)
            subject_add_path(known->pdata[((const struct profile_location *)locations->pdata[j])->index],
                             forecaster, i);
    }
    g_ptr_array_sort(known, subject_most_sampled_first);
    for (guint i = 0, waits = 0; i < known->len; i++) {
        struct subject *subject = known->pdata[i];
        subject->declared = true;
        bool found = subject_is_wait(subject) ? subject->waited_ns >= LEAST_WAITED_NS && waits++ < MOST_WAITS
                                              : i < MOST_SUBJECTS && subject->samples > 0;
        found |= subject->paths->len && g_str_equal(subject->location->kind, "gpu");
        if (subject_is_process(subject))
            found = subject->waited_ns >= LEAST_STEP_NS;
        if (found || (subject_is_quota(subject) && is_search(forecaster)) ||
            (forecaster->paths->len && was_named(forecaster, subject->location)))
            g_ptr_array_add(forecaster->subjects, subject);
        else
            subject_free(subject);
    }
}

struct forecaster *forecaster_new(struct profile *profile)
{
    struct forecaster *forecaster = g_new(struct forecaster, 1);
    *forecaster = (struct forecaster){.profile = profile,
                                      .runs = g_array_new(false, false, sizeof(struct replayable)),
                                      .paths = g_ptr_array_new(),
                                      .subjects = g_ptr_array_new_with_free_func(subject_free)};
    g_array_set_clear_func(forecaster->runs, replayable_clear);
    for (guint i = 0; i < profile->runs->len; i++)
        if (((const struct profile_run *)profile->runs->pdata[i])->recording)
            add_run(forecaster, profile->runs->pdata[i]);
    find_waited(forecaster);
    forecaster->cut = callers_find_cut(forecaster);
    pool_runs(forecaster);
    forecaster->tasks = tasks_new(forecaster);
    forecaster->task_gains = task_gains_new(forecaster);
    forecaster->loops = loops_new(forecaster);
    forecaster->job = processes_declare(forecaster);
    find_subjects(forecaster);
    if (!forecaster->runs->len)
        g_clear_pointer(&forecaster, forecaster_free);
    return forecaster;
}

void forecaster_free(struct forecaster *forecaster)
{
    if (!forecaster)
        return;
    service_free(forecaster->service);
    g_array_unref(forecaster->runs);
    g_ptr_array_unref(forecaster->paths);
    g_ptr_array_unref(forecaster->subjects);
    g_free(forecaster->waited);
    task_gains_free(forecaster->task_gains);
    tasks_free(forecaster->tasks);
    loops_free(forecaster->loops);
    g_array_unref(forecaster->cut);
    g_free(forecaster->pooled.members);
    g_free(forecaster);
}

void forecaster_cleanup(struct forecaster **forecaster)
{
    forecaster_free(*forecaster);
}

static bool fidelity_is_poor(const struct forecast_facts *facts)
{
    return fabs(1 - facts->fidelity) > FIDELITY_POOR;
}

/* A run that lacks a location never sampled it, and so gains nothing by it, unless it was not looking. */
bool subject_is_known(const struct subject *subject, const struct profile_run *run)
{
    const json_t *options = json_object_get(run->header, "options");
    return !subject->declared || subject_is_wait(subject) || subject_is_process(subject) ||
           g_hash_table_contains(run->location_ids, subject->location) ||
           (!names_locations(run) && g_str_equal(json_member_text(options, "mode"), subject->location->kind));
}

static void answer(const struct forecaster *forecaster, struct inquiry *inquiry)
{
    g_autofree struct runs_change *changes = g_new(struct runs_change, inquiry->count);
    g_autofree bool *excused = g_new0(bool, forecaster->runs->len);
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct subject *subject = inquiry->changes[i].subject;
        changes[i] = (struct runs_change){subject_effect(subject), (const void *)subject->paths->data,
                                          subject->paths->len, inquiry->changes[i].speedup};
        for (guint j = 0; j < forecaster->runs->len; j++)
            excused[j] |=
                !subject_is_known(subject, g_array_index(forecaster->runs, struct replayable, j).run);
    }
    g_autofree uint32_t *threads = resources_resized(forecaster, inquiry);
    struct runs_headroom found;
    struct runs_question question = {changes, inquiry->count, inquiry->cpus, inquiry->unthrottled,
                                     excused, inquiry->load,  threads,       &found};
    inquiry->answers = g_new(struct answer, forecaster->pooled.point_count);
    inquiry->cpu_saved = runs_ask(&forecaster->pooled, &question, inquiry->answers);
    loops_answer(forecaster, inquiry);
    if (forecaster->service) {
        inquiry->headroom = resources_headroom(forecaster, &found, inquiry);
        inquiry->overloaded = found.overloaded;
    }
}

struct batch {
    const struct forecaster *forecaster;
    struct inquiry *inquiries;
    gint count, next;
};

static void *work_on(void *data)
{
    struct batch *batch = data;
    for (gint i; (i = g_atomic_int_add(&batch->next, 1)) < batch->count;)
        answer(batch->forecaster, &batch->inquiries[i]);
    return NULL;
}

/* No thread outlasts the call, since callers fork, and wait for signals. */
static void ask_all(const struct forecaster *forecaster, struct inquiry *inquiries, size_t count)
{
    struct batch batch = {forecaster, inquiries, (gint)count, 0};
    GThread *helpers[MOST_THREADS] = {0};
    for (size_t i = 1; i < MIN(count, MIN(g_get_num_processors(), MOST_THREADS)); i++)
        helpers[i] = g_thread_try_new("replay", work_on, &batch, NULL);
    work_on(&batch);
    for (size_t i = 0; i < MOST_THREADS; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
}

void forecaster_ask(const struct forecaster *forecaster, struct inquiry *inquiries, size_t count)
{
    ask_all(forecaster, inquiries, count);
    callers_widen(forecaster, inquiries, count, ask_all);
    for (size_t i = 0; i < count; i++)
        task_gains_answer(forecaster->task_gains, &inquiries[i]);
}

struct answer **forecaster_ask_each(const struct forecaster *forecaster, const GPtrArray *subjects,
                                    double speedup)
{
    g_autofree struct faster *changes = g_new(struct faster, subjects->len);
    g_autofree struct inquiry *inquiries = g_new(struct inquiry, subjects->len);
    for (guint i = 0; i < subjects->len; i++) {
        changes[i] = (struct faster){subjects->pdata[i], speedup};
        inquiries[i] = (struct inquiry){.changes = &changes[i], .count = 1};
    }
    forecaster_ask(forecaster, inquiries, subjects->len);
    struct answer **answers = g_new(struct answer *, subjects->len + 1);
    for (guint i = 0; i < subjects->len; i++)
        answers[i] = inquiries[i].answers;
    return answers;
}

bool forecaster_is_poor(const struct forecaster *forecaster)
{
    double balance_ns = 0;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = forecaster_run(forecaster, i);
        balance_ns +=
            (fidelity_is_poor(forecast_facts(run->forecast)) ? 1 : -1) * replayable_facts(run)->replayed_ns;
    }
    return balance_ns >= 0;
}

double forecaster_fidelity(const struct forecaster *forecaster, const struct profile_run *run)
{
    for (guint i = 0; forecaster && i < forecaster->runs->len; i++) {
        const struct runs_member *member = &forecaster->pooled.members[i];
        if (forecaster_run(forecaster, i)->run == run && (!member->silent || member->answering))
            return member->silent ? answering_fidelity(member->answering)
                                  : forecast_facts(member->forecast)->fidelity;
    }
    return NAN;
}

char *forecaster_idleness(const struct forecaster *forecaster)
{
    const char *listener = NULL;
    for (guint i = 0; !forecaster->service && i < forecaster->runs->len; i++) {
        const struct replayable *run = forecaster_run(forecaster, i);
        if (replayable_facts(run)->busy_cpus >= IDLE_CPUS)
            return NULL;
        listener = listener ?: run->run->recording->listener;
    }
    if (!(listener || forecaster->only_held) || profile_has_warning(forecaster->profile, "no-socket-events"))
        return NULL;
    g_autofree char *few = forecaster->few_requests
                               ? g_strdup_printf("Only %u %s", forecaster->few_requests,
                                                 forecaster->few_requests == 1 ? "request" : "requests")
                               : NULL;
    return g_strdup_printf(
        "%s came%s%s while the target was recorded%s, and it was nearly idle. Record it under load.",
        few ?: "No request", listener ? " to " : "", listener ?: "",
        forecaster->only_held ? ", but for long polls and streams" : "");
}

void forecaster_warn(const struct forecaster *forecaster)
{
    struct profile *profile = forecaster->profile;
    double replayed_ns = 0;
    bool whole = true;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        const struct forecast_facts *facts = forecast_facts(run->forecast);
        replayed_ns += replayable_facts(run)->replayed_ns;
        whole &= run->run->recording->model->whole;
        if (forecaster->pooled.members[i].silent)
            continue;
        if (fidelity_is_poor(facts))
            profile_warn(
                profile, "poor-fidelity",
                "Replayed with nothing changed, %s takes %.2f times as long as it did, so its forecasts "
                "are rough. Check them by a real change, or for native code with --method trials.",
                run->run->source, facts->fidelity);
        if (facts->unclear_load && !loops_set_pace(forecaster))
            profile_warn(
                profile, "unclear-load",
                "%s cannot tell whether a faster program would get its next work sooner, or would only "
                "wait longer for it. The intervals cover both. Clients that wait for each reply give the "
                "high end, and a fixed schedule the low one.",
                run->run->source);
        const struct spinning *spinning = &run->graph->script.spinning;
        if (spinning->doubt > SPIN_DOUBT_WARNED)
            profile_warn(profile, "spinning",
                         "In %s, threads waited by spinning for %.0f%% of their CPU time, and the samples do "
                         "not show what for. The intervals are wider for it. Let them sleep instead, as with "
                         "OMP_WAIT_POLICY=passive, and record again.",
                         run->run->source, 100 * spinning->share);
    }
    if (forecaster->service)
        service_warn(forecaster);
    callers_warn(forecaster);
    g_autofree char *idleness = forecaster_idleness(forecaster);
    if (idleness)
        profile_warn(profile, "no-requests", "%s The ranking is of what it does by itself.", idleness);
    else if (forecaster->samples < FEW_SAMPLES)
        profile_warn(
            profile, "few-samples",
            "The recording has only %.0f samples, so it finds only large gains. Give the target more "
            "work, or a longer --duration.",
            forecaster->samples);
    if (!whole && replayed_ns < SHORT_RECORDING_NS)
        profile_warn(profile, "short-recording",
                     "Only %.0f ms were recorded, which may not be typical. Give a longer --duration.",
                     replayed_ns / NS_PER_MS);
}
