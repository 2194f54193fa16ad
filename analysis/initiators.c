#include "analysis/initiators.h"

#include "model/graph/stages.h"
#include "profile/sleeps.h"

#define LEAST_SAMPLES 3 /* for a median */

/* The samples of one function, before the calls of one sort. */
struct suspect {
    uint32_t sort, stack;
    doubles before_ns;
};

/* The calls with one label, from visits with one label. */
struct call_sort {
    uint32_t sent_at, initiator, path; /* stacks */
    double before_ns;
};

struct finder {
    const struct profile_recording *recording;
    const struct graph *graph;
    GHashTable *sort_numbers, *suspect_numbers;
    TABLE(struct call_sort) sorts;
    TABLE(struct suspect) suspects;
};

/* How many frames lie within the application's innermost, or NONE if it has none. */
static uint32_t own_depth(const struct profile_recording *recording, uint32_t stack)
{
    const GPtrArray *frames = ((const struct profile_path *)recording->paths->pdata[stack - 1])->frames;
    for (guint i = 0; i < frames->len; i++) {
        const struct profile_frame *frame = frames->pdata[i];
        if (frame->in_scope && !frame->library)
            return i;
    }
    return NONE;
}

/* NULL if its own stack names it. */
static struct call_sort *sort_of(struct finder *finder, const struct visit *visit, const struct call *call)
{
    if (!call->stack || own_depth(finder->recording, call->stack) != NONE)
        return NULL;
    struct call_sort *sort = pair_row(&finder->sorts, finder->sort_numbers,
                                      finder->graph->visits.asks.rows[visit->first_ask].label, call->label);
    sort->sent_at = call->stack;
    return sort;
}

static void add_suspects(struct finder *finder, const struct visit *visit, const struct call *call,
                         uint32_t sort)
{
    const struct visits *visits = &finder->graph->visits;
    const struct visit_leg *legs = visits->legs.rows + visit->first_leg;
    int64_t since_ns = call > visits->calls.rows + visit->first_call ? call[-1].at_ns : 0;
    for (uint32_t i = legs[0].first_sample;
         i < legs[call->send_leg].first_sample + legs[call->send_leg].sample_count; i++) {
        const struct sample *sample = &finder->graph->samples.rows[visits->samples.rows[i]];
        uint32_t depth = sample->time_ns > since_ns && sample->time_ns < call->at_ns
                             ? own_depth(finder->recording, sample->stack)
                             : NONE;
        if (!depth || depth == NONE)
            continue;
        struct suspect *suspect =
            pair_row(&finder->suspects, finder->suspect_numbers, sort,
                     g_array_index(finder->graph->recording->stacks, uint32_t, sample->stack));
        suspect->sort = sort;
        suspect->stack = sample->stack;
        table_add(&suspect->before_ns, (double)(call->at_ns - sample->time_ns));
    }
}

static void choose_initiators(struct finder *finder)
{
    table_foreach(suspect, &finder->suspects) {
        struct call_sort *sort = &finder->sorts.rows[suspect->sort];
        double before_ns = median_of(&suspect->before_ns);
        if (suspect->before_ns.count >= LEAST_SAMPLES && (!sort->initiator || before_ns < sort->before_ns))
            *sort = (struct call_sort){sort->sent_at, suspect->stack, 0, before_ns};
        free(suspect->before_ns.rows);
    }
}

void initiators_find(struct profile *profile, const struct profile_run *run, struct graph *graph)
{
    g_autoptr(GHashTable) sorts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) suspects = g_hash_table_new(NULL, NULL);
    struct finder finder = {run->recording, graph, sorts, .suspect_numbers = suspects};
    struct call *calls = graph->visits.calls.rows;
    auto_free uint32_t *sort_numbers = zeroed(uint32_t, graph->visits.calls.count); /* by call, plus 1 */
    table_foreach(visit, &graph->visits.visits) {
        for (uint32_t i = visit->first_call; i < visit->first_call + visit->call_count; i++) {
            const struct call_sort *sort = sort_of(&finder, visit, &calls[i]);
            sort_numbers[i] = sort ? sort - finder.sorts.rows + 1 : 0;
            if (sort)
                add_suspects(&finder, visit, &calls[i], sort_numbers[i] - 1);
        }
    }
    choose_initiators(&finder);
    table_foreach(sort, &finder.sorts) {
        if (!sort->initiator)
            continue;
        sort->path = sleeps_add_path(profile, run, sort->sent_at, sort->initiator,
                                     own_depth(run->recording, sort->initiator));
        table_add(&graph->script.stacks, .first_sample = graph->script.samples.count);
    }
    for (uint32_t i = 0; finder.sorts.count && i < graph->visits.calls.count; i++)
        if (sort_numbers[i])
            calls[i].stack = finder.sorts.rows[sort_numbers[i] - 1].path ?: calls[i].stack;
    free(finder.sorts.rows);
    free(finder.suspects.rows);
}
