#include "analysis/limiting.h"

#include <math.h>

#define MOST_VISITS 3e7 /* of spans. Where paths overlap beyond that, only some are followed. */

/* How far back a path has been put down to the sleeps at one stack. */
struct credit {
    uint32_t walk;
    int64_t from_ns;
};

struct walker {
    struct limiting *limiting;
    struct timeline *timeline;
    double length_ns; /* of all paths, each by its weight */
    double visits;
    uint32_t walk;
    struct credit *credits; /* by stack */
    GHashTable *tallies;    /* the limiting's, as a set */
};

static struct usage *usage_of(const struct limiting *limiting, const struct span *span)
{
    return span->state == SPAN_RUNS     ? &limiting->sorts[span->what]
           : span->state == SPAN_ASLEEP ? &limiting->sleeps[span->what]
                                        : NULL;
}

/* While a thread on the path waits for another, the path runs through that one, and yet is the wait's too.
 * Such waits may lie within each other. */
static void credit_sleep(struct walker *walker, const struct span *sleep, int64_t until_ns, double weight)
{
    struct credit *credit = &walker->credits[sleep->what];
    int64_t end_ns =
        credit->walk == walker->walk ? MIN(credit->from_ns, sleep[1].start_ns) : sleep[1].start_ns;
    *credit = (struct credit){walker->walk, MIN(MAX(sleep->start_ns, until_ns), end_ns)};
    walker->limiting->sleeps[sleep->what].path_share += weight * (double)(end_ns - credit->from_ns);
}

static void walk_back(struct walker *walker, uint32_t lane, int64_t at_ns, int64_t until_ns, double weight)
{
    walker->walk++;
    /* Never two hops in a row, so that it gets on even if events are missing. */
    for (bool hopped = true; at_ns > until_ns; walker->visits++) {
        struct span *span = timeline_before(walker->timeline, lane, at_ns);
        /* In a job, whoever took a step's CPU for a moment is not what the step came from. */
        hopped = !hopped && span->cause != NO_LANE &&
                 (span->state != SPAN_READY || !walker->limiting->forecaster->job);
        if (hopped) {
            span->followed = true;
            if (span->state == SPAN_ASLEEP)
                credit_sleep(walker, span, until_ns, weight);
            lane = span->cause;
            continue;
        }
        if (span->state == SPAN_ABSENT && span == timeline_first(walker->timeline, lane))
            return;
        double length_ns = (double)(at_ns - MAX(span->start_ns, until_ns));
        struct usage *usage = usage_of(walker->limiting, span);
        if (usage)
            usage->path_share += weight * length_ns;
        if (span->process)
            walker->limiting->sleeps[span->process].path_share += weight * length_ns;
        walker->length_ns += weight * length_ns;
        span->limiting_ns = fmaxf(span->limiting_ns, (float)(at_ns - span->start_ns));
        at_ns = span->start_ns;
    }
}

static int64_t last_ran_ns(const struct timeline *timeline, uint32_t lane)
{
    const struct span *span = timeline_end(timeline, lane);
    while (span > timeline_first(timeline, lane) && span[-1].state != SPAN_RUNS)
        span--;
    return span->start_ns;
}

/* The thread of a team that has most of this is where its work gets done. A job is done by its last one. */
static double doing_of(const struct walker *walker, uint32_t lane, guint point)
{
    const struct graph *graph = walker->limiting->graph;
    const struct graph_slice *slice = walker->timeline->slice;
    if (graph->recording->whole &&
        g_array_index(graph->recording->points, struct recorded_point, point).uncounted)
        return slice->lanes.rows[lane].candidate &&
                       graph_executor(graph, slice, lane)->part != PART_BACKGROUND
                   ? (double)last_ran_ns(walker->timeline, lane)
                   : 0;
    return graph_progress(graph, slice, lane, point);
}

static void walk_teams(struct walker *walker, guint point, double budget)
{
    const struct script_slice *slice = &walker->timeline->slice->script;
    uint32_t points = walker->limiting->graph->script.points.count;
    g_autofree double *most = g_new0(double, slice->teams.count);
    g_autofree uint32_t *doers = g_new0(uint32_t, slice->teams.count);
    double progress = 0;
    for (uint32_t lane = 0; lane < slice->lanes.count; lane++) {
        uint32_t team = slice->lanes.rows[lane].team;
        double doing = doing_of(walker, lane, point);
        doers[team] = doing > most[team] ? lane : doers[team];
        most[team] = fmax(most[team], doing);
    }
    for (uint32_t team = 0; team < slice->teams.count; team++)
        progress += slice->weights.rows[team * points + point];
    for (uint32_t team = 0; team < slice->teams.count && walker->visits < budget; team++) {
        double weight = slice->weights.rows[team * points + point];
        if (weight > 0 && most[team] > 0)
            walk_back(walker, doers[team], last_ran_ns(walker->timeline, doers[team]), 0, weight / progress);
    }
}

static void walk_requests(struct walker *walker, guint point, double budget)
{
    const struct graph_slice *slice = walker->timeline->slice;
    double before = walker->visits;
    for (uint32_t i = 0; i < slice->script.requests.count; i++) {
        const struct request *request = &slice->script.requests.rows[i];
        bool affordable =
            walker->visits - before <= (budget - before) * (i + 1) / slice->script.requests.count;
        if (request->point == point && affordable)
            walk_back(walker, slice->script.steps.rows[request->end].lane,
                      slice->facts.rows[request->end].at_ns, slice->facts.rows[request->begin].at_ns, 1);
    }
}

static guint tally_hash(const void *key)
{
    const struct span_tally *tally = key;
    return ((tally->like.what * 31 + tally->like.cause) * 31 + tally->kind) * 4 + tally->like.state;
}

static gboolean tally_equal(const void *left, const void *right)
{
    const struct span_tally *a = left, *b = right;
    return a->like.state == b->like.state && a->like.what == b->like.what && a->like.cause == b->like.cause &&
           a->kind == b->kind;
}

static uint32_t kind_of(const struct graph *graph, const struct graph_slice *slice, uint32_t lane)
{
    uint32_t thread = lane == NO_LANE ? 0 : slice->lanes.rows[lane].thread;
    return thread ? graph->threads.rows[thread].kind : NO_LANE;
}

static void tally_span(struct walker *walker, uint32_t lane, const struct span *span)
{
    const struct graph *graph = walker->limiting->graph;
    const struct graph_slice *slice = walker->timeline->slice;
    /* It holds up nothing that the background waits. */
    uint32_t cause = graph_executor(graph, slice, lane)->part == PART_BACKGROUND ? NO_LANE : span->cause;
    struct span_tally key = {
        {.what = span->what, .cause = kind_of(graph, slice, cause), .state = span->state},
        kind_of(graph, slice, lane),
        0};
    struct span_tally *tally = g_hash_table_lookup(walker->tallies, &key);
    if (!tally) {
        g_hash_table_add(walker->tallies, tally = g_memdup2(&key, sizeof(key)));
        g_ptr_array_add(walker->limiting->tallies, tally);
    }
    tally->ns += span_length_ns(span);
    walker->limiting->followed_ns[span->state] += span->followed * span_length_ns(span);
}

static void add_up(struct walker *walker)
{
    struct limiting *limiting = walker->limiting;
    const struct timeline *timeline = walker->timeline;
    for (uint32_t lane = 0; lane < timeline->lanes->len; lane++) {
        for (const struct span *span = timeline_first(timeline, lane); span < timeline_end(timeline, lane);
             span++) {
            if (span->state != SPAN_ABSENT)
                tally_span(walker, lane, span);
            struct usage *usage = usage_of(limiting, span);
            if (span->process) {
                limiting->sleeps[span->process].all_ns += span_length_ns(span);
                limiting->sleeps[span->process].limiting_ns += span->limiting_ns;
            }
            if (usage) {
                usage->all_ns += span_length_ns(span);
                usage->limiting_ns += span->followed ? span_length_ns(span) : span->limiting_ns;
            } else if (span->state == SPAN_READY && span->cause != NO_LANE) {
                limiting->queued += span_length_ns(span) / replayable_facts(limiting->run)->replayed_ns;
            }
        }
    }
}

/* Returns whether there is any path. */
static bool walk_slices(struct limiting *limiting, guint point)
{
    const graph_slices *slices = &limiting->graph->slices;
    const struct recording *recording = limiting->graph->recording;
    const struct recorded_point *rule = &g_array_index(recording->points, struct recorded_point, point);
    g_autofree struct credit *credits = g_new0(struct credit, recording->stacks->len);
    g_autoptr(GHashTable) tallies = g_hash_table_new(tally_hash, tally_equal);
    struct walker walker = {.limiting = limiting, .credits = credits, .tallies = tallies};
    for (guint i = 0; i < slices->count; i++) {
        struct timeline timeline = timeline_new(limiting->graph, &slices->rows[i]);
        double budget = MOST_VISITS * (i + 1) / slices->count;
        walker.timeline = &timeline;
        if (rule->latency)
            walk_requests(&walker, point, budget);
        else
            walk_teams(&walker, point, budget);
        add_up(&walker);
        g_array_append_val(limiting->timelines, timeline);
    }
    for (guint i = 0; i < limiting->graph->script.sorts.count; i++)
        limiting->sorts[i].path_share /= walker.length_ns;
    for (guint i = 0; i < recording->stacks->len; i++)
        limiting->sleeps[i].path_share /= walker.length_ns;
    return walker.length_ns > 0;
}

static void find_owners(struct limiting *limiting)
{
    const GPtrArray *subjects = limiting->forecaster->subjects;
    double most = 0;
    for (guint i = 0; i < subjects->len; i++) {
        const struct subject *subject = subjects->pdata[i];
        if (g_str_equal(subject->location->kind, "tree") ||
            (limiting->forecaster->job && !subject_is_process(subject)))
            continue;
        auto_presence presence = limiting_presence(limiting, subject);
        for (guint j = 0; j < limiting->graph->script.sorts.count; j++)
            limiting->owners[j] = presence.sorts[j] > 0.5 ? subject : limiting->owners[j];
        limiting->leader = presence.usage.path_share > most ? subject : limiting->leader;
        most = fmax(most, presence.usage.path_share);
    }
}

struct limiting *limiting_new(const struct forecaster *forecaster, const struct profile_point *point)
{
    const struct replayable *longest = NULL;
    guint own_point = 0;
    for (guint i = 0, index; i < forecaster->runs->len; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        if (g_ptr_array_find(run->run->recording->points, point, &index) &&
            (!longest || replayable_facts(run)->replayed_ns > replayable_facts(longest)->replayed_ns)) {
            longest = run;
            own_point = index;
        }
    }
    if (!longest)
        return NULL;
    const struct graph *graph = longest->graph;
    struct limiting *limiting = g_new(struct limiting, 1);
    *limiting = (struct limiting){.forecaster = forecaster,
                                  .run = longest,
                                  .graph = graph,
                                  .timelines = g_array_new(false, false, sizeof(struct timeline)),
                                  .tallies = g_ptr_array_new_with_free_func(g_free),
                                  .sorts = g_new0(struct usage, graph->script.sorts.count + 1),
                                  .sleeps = g_new0(struct usage, graph->recording->stacks->len),
                                  .owners = g_new0(const struct subject *, graph->script.sorts.count + 1)};
    g_array_set_clear_func(limiting->timelines, timeline_clear);
    if (walk_slices(limiting, own_point))
        find_owners(limiting);
    else
        g_clear_pointer(&limiting, limiting_free);
    return limiting;
}

void limiting_free(struct limiting *limiting)
{
    if (!limiting)
        return;
    g_array_unref(limiting->timelines);
    g_ptr_array_unref(limiting->tallies);
    g_free(limiting->sorts);
    g_free(limiting->sleeps);
    g_free(limiting->owners);
    g_free(limiting);
}

void limiting_cleanup(struct limiting **limiting)
{
    limiting_free(*limiting);
}

static void usage_add(struct usage *sum, const struct usage *usage, double part)
{
    sum->all_ns += part * usage->all_ns;
    sum->limiting_ns += part * usage->limiting_ns;
    sum->path_share += part * usage->path_share;
}

struct presence limiting_presence(const struct limiting *limiting, const struct subject *subject)
{
    const struct script *script = &limiting->graph->script;
    guint stacks = limiting->graph->recording->stacks->len;
    struct presence presence = {.sorts = g_new(float, script->sorts.count + 1),
                                .sleeps = g_new0(float, stacks)};
    g_autofree struct faster_stack *code = g_new(struct faster_stack, subject->paths->len);
    size_t count = 0;
    for (guint i = 0; i < subject->paths->len; i++) {
        uint32_t path = g_array_index(subject->paths, uint32_t, i),
                 stack = path - limiting->run->first_path + 1;
        if (path < limiting->run->first_path || stack >= stacks)
            continue;
        bool whole =
            wait_call_at(limiting->graph->recording, stack) == WAIT_KERNEL || subject_is_process(subject);
        if (!subject_is_wait(subject) && !whole)
            code[count++] = (struct faster_stack){stack, 1};
        if (whole ? !subject_is_wait(subject)
                  : subject_effect(subject) != RUNS_CODE && limiting->forecaster->waited[path].ns > 0) {
            presence.sleeps[stack] = 1;
            usage_add(&presence.usage, &limiting->sleeps[stack], 1);
        }
    }
    shares_saved(script, code, count, presence.sorts);
    for (guint i = 0; i < script->sorts.count; i++) {
        /* A replay's steps lack the cost of waking, but spans have it. */
        const struct sort *sort = &script->sorts.rows[i];
        presence.sorts[i] *= sort->sampled_ns > 0 ? (float)(sort->run_ns / sort->sampled_ns) : 0;
        usage_add(&presence.usage, &limiting->sorts[i], presence.sorts[i]);
    }
    return presence;
}

void presence_clear(struct presence *presence)
{
    g_free(presence->sorts);
    g_free(presence->sleeps);
}
