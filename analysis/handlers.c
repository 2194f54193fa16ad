/* Names requests whose bytes say nothing, as under TLS, by the stacks that were seen while they were served.
 *
 * It goes down the call tree. A function *keeps* its requests if two stacks of one request mostly agree on
 * being within it. One that keeps them is a handler if far more requests lack it than that explains. */
#include "analysis/served.h"

#include "model/graph/tunables.h"

#define MOST_DEPTH 128

/* A stack of a request, read from the outside in. */
struct sighting {
    uint32_t request;
    const GPtrArray *frames;
    guint left; /* of those */
};

struct child {
    const char *function;
    double agreeing, pairs, requests;
    double here; /* in the request at hand */
};

/* The next function in scope, or NULL. */
static const char *next_function(struct sighting *sighting)
{
    for (; sighting->left; sighting->left--) {
        const struct profile_frame *frame = sighting->frames->pdata[sighting->left - 1];
        if (frame_is_own(frame))
            return frame->function;
    }
    return NULL;
}

static struct child *child_of(GHashTable *children, struct sighting *sighting)
{
    const char *function = next_function(sighting);
    struct child *child = g_hash_table_lookup(children, function);
    if (!child)
        g_hash_table_insert(children, (char *)function,
                            child = g_memdup2(&(struct child){.function = function}, sizeof(*child)));
    return child;
}

/* Returns how many requests were seen. */
static double count_children(GArray *sightings, GHashTable *children)
{
    struct sighting *all = (struct sighting *)(void *)sightings->data;
    double requests = 0;
    for (guint first = 0, end = 0; first < sightings->len; first = end, requests++) {
        for (; end < sightings->len && all[end].request == all[first].request; end++)
            child_of(children, &all[end])->here++;
        for (guint i = first; i < end; i++) {
            struct child *child = child_of(children, &all[i]);
            child->requests += child->here > 0;
            child->agreeing += child->here > 0 && end - first > 1
                                   ? child->here * (child->here - 1) / (end - first - 1) / (end - first)
                                   : 0;
            child->pairs += child->here > 0 && end - first > 1 ? child->here / (end - first) : 0;
            child->here = 0;
        }
    }
    return requests;
}

static void descend(GArray *sightings, unsigned depth, const char **handlers)
{
    g_autoptr(GHashTable) children = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double requests = count_children(sightings, children);
    HASH_FOR_EACH(children, function, value) {
        const struct child *child = value;
        double agreement = child->agreeing / (child->pairs + 1), lacking = requests - child->requests;
        if (!function || agreement <= 0.5 || depth == MOST_DEPTH)
            continue;
        bool handles = lacking >= MIN_CASES && lacking > 2 * (1 - agreement) * requests;
        g_autoptr(GArray) within = g_array_new(false, false, sizeof(struct sighting));
        array_foreach(struct sighting, sighting, sightings) {
            if (next_function(sighting) != function)
                continue;
            handlers[sighting->request] = handles ? child->function : handlers[sighting->request];
            g_array_append_val(within,
                               ((struct sighting){sighting->request, sighting->frames, sighting->left - 1}));
        }
        descend(within, depth + 1, handlers);
    }
}

static void add_sighting(GArray *sightings, const struct replayable *run, uint32_t request, uint32_t stack)
{
    const struct profile_path *path = stack ? run->run->recording->paths->pdata[stack - 1] : NULL;
    struct sighting sighting = {request, path ? path->frames : NULL, path ? path->frames->len : 0};
    if (next_function(&sighting) && path->sleep.call != WAIT_LOCK)
        g_array_append_val(sightings, sighting);
}

const char **handlers_find(const struct replayable *run, const GArray *visits)
{
    const struct visits *all = &run->graph->visits;
    g_autoptr(GArray) sightings = g_array_new(false, false, sizeof(struct sighting));
    for (guint i = 0; i < visits->len; i++) {
        const struct visit *visit = &all->visits.rows[g_array_index(visits, uint32_t, i)];
        for (uint32_t j = 0; j < visit->leg_count && j <= visit->reply_legs[REPLY_LAST]; j++) {
            const struct visit_leg *leg = &all->legs.rows[visit->first_leg + j];
            add_sighting(sightings, run, i,
                         leg->call == NONE ? leg->stack : all->calls.rows[leg->call].stack);
            for (uint32_t k = leg->first_sample; k < leg->first_sample + leg->sample_count; k++)
                add_sighting(sightings, run, i, run->graph->samples.rows[all->samples.rows[k]].stack);
        }
    }
    const char **handlers = g_new0(const char *, visits->len + 1);
    descend(sightings, 0, handlers);
    return handlers;
}
