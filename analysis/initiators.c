#include "analysis/initiators.h"

#include "model/graph/stages.h"
#include "profile/sleeps.h"

#define LEAST_SAMPLES 3 /* for a median */
#define SOLE_CALLER 0.9 /* of the tasks that wait for a reply */
#define MOST_SAMPLES 64 /* of all threads, that are read before a loop's call */

/* The samples of one function, before the calls of one sort. */
struct suspect {
    uint32_t sort, stack;
    bool asks; /* they lie in a client of HTTP */
    doubles before_ns;
};

/* The calls with one label, from visits with one label. */
struct call_sort {
    uint32_t sent_at, initiator, path; /* stacks */
    double before_ns;
    bool asks;
};

struct nameless_call {
    uint32_t *stack;
    uint32_t sort;
};

struct finder {
    const struct profile_recording *recording;
    const struct graph *graph;
    GHashTable *sort_numbers, *suspect_numbers;
    TABLE(struct call_sort) sorts;
    TABLE(struct suspect) suspects;
    TABLE(struct nameless_call) nameless;
    GHashTable *callers;               /* the functions in which tasks were parked for a reply */
    const struct profile_path *parked; /* where most were, or NULL */
    double all_parked;
};

/* How many frames lie within the application's innermost, or NONE if it has none, or has only started the
 * loop. */
static uint32_t own_depth(const struct profile_recording *recording, uint32_t stack)
{
    const GPtrArray *frames = ((const struct profile_path *)recording->paths->pdata[stack - 1])->frames;
    for (guint i = 0; i < frames->len; i++) {
        const struct profile_frame *frame = frames->pdata[i];
        if (frame->in_scope)
            return frame->library ? NONE : i;
    }
    return NONE;
}

/* Returns its sort, or NONE if its own stack names it. */
static uint32_t add_call(struct finder *finder, uint32_t visit_label, uint32_t label, uint32_t *stack)
{
    if (!*stack || own_depth(finder->recording, *stack) != NONE)
        return NONE;
    struct call_sort *sort = pair_row(&finder->sorts, finder->sort_numbers, visit_label, label);
    sort->sent_at = *stack;
    table_add(&finder->nameless, stack, sort - finder->sorts.rows);
    return sort - finder->sorts.rows;
}

static void *function_at(const struct finder *finder, uint32_t stack)
{
    return GUINT_TO_POINTER(g_array_index(finder->graph->recording->stacks, uint32_t, stack));
}

/* Where looks have found tasks that wait for a reply, no other function is suspected. */
static void find_parked(struct finder *finder)
{
    const GPtrArray *paths = finder->recording->paths;
    ptr_array_foreach(const struct profile_path, path, paths) {
        if (!path->parked || path->sleep.call != WAIT_CONNECTED ||
            own_depth(finder->recording, path->id) == NONE)
            continue;
        g_hash_table_add(finder->callers, function_at(finder, path->id));
        finder->all_parked += path->parked;
        finder->parked = finder->parked && finder->parked->parked > path->parked ? finder->parked : path;
    }
}

static bool is_in_client(const struct profile_path *path, uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++) {
        const char *file = ((const struct profile_frame *)path->frames->pdata[i])->file;
        if (file && (strstr(file, "node:_http_client") || strstr(file, "undici")))
            return true;
    }
    return false;
}

static void add_suspect(struct finder *finder, uint32_t sort, const struct sample *sample, int64_t at_ns)
{
    uint32_t depth = own_depth(finder->recording, sample->stack);
    if (!depth || depth == NONE ||
        (finder->parked && !g_hash_table_contains(finder->callers, function_at(finder, sample->stack))))
        return;
    bool asks = is_in_client(finder->recording->paths->pdata[sample->stack - 1], depth);
    struct suspect *suspect =
        pair_row(&finder->suspects, finder->suspect_numbers, 2 * sort + asks,
                 g_array_index(finder->graph->recording->stacks, uint32_t, sample->stack));
    suspect->sort = sort;
    suspect->asks = asks;
    suspect->stack = sample->stack;
    table_add(&suspect->before_ns, (double)(at_ns - sample->time_ns));
}

static void add_visit(struct finder *finder, const struct visit *visit)
{
    const struct visits *visits = &finder->graph->visits;
    int64_t since_ns = 0;
    for (uint32_t i = visit->first_call; i < visit->first_call + visit->call_count; i++) {
        struct call *call = &visits->calls.rows[i];
        const struct visit_leg *first = &visits->legs.rows[visit->first_leg], *last = first + call->send_leg;
        uint32_t sort =
            add_call(finder, visits->asks.rows[visit->first_ask].label, call->label, &call->stack);
        for (uint32_t j = first->first_sample; sort != NONE && j < last->first_sample + last->sample_count;
             j++) {
            const struct sample *sample = &finder->graph->samples.rows[visits->samples.rows[j]];
            if (sample->time_ns > since_ns && sample->time_ns < call->at_ns)
                add_suspect(finder, sort, sample, call->at_ns);
        }
        since_ns = call->at_ns;
    }
}

/* Only some have their stacks walked. The others get that of the latest with their label, or else the next.
 */
static void complete_loop_calls(const struct visits *visits)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(uint32_t) stacks = {0};
    for (uint32_t i = 0; i < 2 * visits->loop_calls.count; i++) {
        struct loop_call *call = &visits->loop_calls.rows[i % visits->loop_calls.count];
        uint32_t *stack = pair_row(&stacks, numbers, 0, call->label);
        *stack = call->stack = call->stack ?: *stack;
    }
}

static void add_loop_calls(struct finder *finder)
{
    const struct graph *graph = finder->graph;
    const struct sample *samples = graph->samples.rows;
    uint32_t end = 0;
    complete_loop_calls(&graph->visits);
    table_foreach(call, &graph->visits.loop_calls) {
        uint32_t sort = add_call(finder, NONE, call->label, &call->stack);
        while (end < graph->samples.count && samples[end].time_ns < call->at_ns)
            end++;
        for (uint32_t i = end;
             sort != NONE && i-- > 0 && end - i <= MOST_SAMPLES && samples[i].time_ns > call->after_ns;)
            if (samples[i].thread == call->thread)
                add_suspect(finder, sort, &samples[i], call->at_ns);
    }
}

static void choose_initiators(struct finder *finder)
{
    table_foreach(suspect, &finder->suspects) {
        struct call_sort *sort = &finder->sorts.rows[suspect->sort];
        double before_ns = median_of(&suspect->before_ns);
        bool better =
            suspect->asks != sort->asks ? suspect->asks : !sort->initiator || before_ns < sort->before_ns;
        if (suspect->before_ns.count >= LEAST_SAMPLES && better)
            *sort = (struct call_sort){sort->sent_at, suspect->stack, 0, before_ns, suspect->asks};
        free(suspect->before_ns.rows);
    }
    table_foreach(sort, &finder->sorts)
        if (!sort->initiator && finder->parked && finder->parked->parked >= SOLE_CALLER * finder->all_parked)
            sort->initiator = finder->parked->id;
}

void initiators_find(struct profile *profile, const struct profile_run *run, struct graph *graph)
{
    g_autoptr(GHashTable) sorts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) suspects = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
    struct finder finder = {run->recording, graph, sorts, .suspect_numbers = suspects, .callers = callers};
    find_parked(&finder);
    table_foreach(visit, &graph->visits.visits)
        add_visit(&finder, visit);
    add_loop_calls(&finder);
    choose_initiators(&finder);
    table_foreach(sort, &finder.sorts) {
        if (!sort->initiator)
            continue;
        sort->path = sleeps_add_path(profile, run, sort->sent_at, sort->initiator,
                                     own_depth(run->recording, sort->initiator));
        table_add(&graph->script.stacks, .first_sample = graph->script.samples.count);
    }
    table_foreach(call, &finder.nameless)
        *call->stack = finder.sorts.rows[call->sort].path ?: *call->stack;
    free(finder.nameless.rows);
    free(finder.sorts.rows);
    free(finder.suspects.rows);
}
