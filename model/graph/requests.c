/* Pairs each END of a latency with its BEGIN. Both events have a *key*, the first argument of the probed
 * function. Where that tells the requests apart, as a pointer or a number does, those that were in flight
 * when the slice began cannot be taken for later ones. */
#include "model/graph/stages.h"
#include "model/keys.h"

static void add_request(struct graph_slice *slice, uint32_t point, uint32_t begin, const struct pass *end)
{
    table_add(&slice->script.requests, point, begin, end->step, piece_at(slice, end->at_ns));
}

/* Returns whether the keys fit, judged once the longest request has had time to end. */
static bool pair_by_keys(struct graph_slice *slice, uint32_t point, uint32_t counter)
{
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL); /* struct pass by key */
    auto_free TABLE(int64_t) lone_ns = {0};
    double paired = 0, late = 0;
    int64_t longest_ns = 0;
    const struct pass *first = NULL;
    bool shared = false, differ = false;
    table_foreach(pass, &slice->passes) {
        void *key = GUINT_TO_POINTER(pass->key), *begin;
        if (pass->counter == counter) {
            first = first ?: pass;
            differ |= pass->key != first->key;
            shared |= !g_hash_table_insert(open, key, pass);
        } else if (pass->counter == counter + 1 && g_hash_table_steal_extended(open, key, NULL, &begin)) {
            add_request(slice, point, ((struct pass *)begin)->step, pass);
            longest_ns = MAX(longest_ns, pass->at_ns - ((struct pass *)begin)->at_ns);
            paired++;
        } else if (pass->counter == counter + 1) {
            table_add(&lone_ns, pass->at_ns);
        }
    }
    table_foreach(at_ns, &lone_ns)
        late += *at_ns > longest_ns;
    return differ && keys_fit(paired, late, shared);
}

/* An END takes its thread's own latest BEGIN, or else the oldest. Before its thread's first BEGIN, it ends
 * what began before the slice. */
static void pair_by_order(struct graph_slice *slice, uint32_t point, uint32_t counter)
{
    auto_free uint32_t *latest = zeroed(uint32_t, slice->lanes.count); /* the pass plus 1 */
    auto_free bool *paired = zeroed(bool, slice->passes.count);
    auto_free bool *begins = zeroed(bool, slice->lanes.count);
    table_foreach(pass, &slice->passes)
        if (pass->counter == counter)
            begins[step_at(slice, pass->step)->lane] = true;
    for (uint32_t i = 0, oldest = 0; i < slice->passes.count; i++) {
        const struct pass *pass = &slice->passes.rows[i];
        if (pass->counter == counter)
            latest[step_at(slice, pass->step)->lane] = i + 1;
        if (pass->counter != counter + 1)
            continue;
        while (oldest < i && (slice->passes.rows[oldest].counter != counter || paired[oldest]))
            oldest++;
        uint32_t own = latest[step_at(slice, pass->step)->lane],
                 begin = own && !paired[own - 1] ? own - 1 : oldest;
        if (begin == i || (!own && begins[step_at(slice, pass->step)->lane]))
            continue;
        paired[begin] = true;
        add_request(slice, point, slice->passes.rows[begin].step, pass);
    }
}

/* A request that was queued while the last one was served must still arrive before a faster server takes it.
 */
static void await_begins(struct graph_slice *slice, uint32_t first)
{
    auto_free uint32_t *last_ends = zeroed(uint32_t, slice->lanes.count);
    for (uint32_t i = first; i < slice->script.requests.count; i++) {
        const struct request *request = &slice->script.requests.rows[i];
        slice_note_step(slice, request->begin);
        slice_note_step(slice, request->end);
        uint32_t lane = step_at(slice, request->end)->lane, after = last_ends[lane];
        if (after && request->begin < after && step_at(slice, request->begin)->lane != lane) {
            step_at(slice, after)->action = STEP_WAIT;
            step_at(slice, after)->link = request->begin;
        }
        uint32_t next = step_at(slice, request->end)->next;
        last_ends[lane] = next == request->end + 1 ? next : 0;
    }
}

void requests_pair(const struct graph *graph, struct graph_slice *slice)
{
    const GArray *points = graph->recording->points;
    for (guint i = 0; i < points->len; i++) {
        const struct recorded_point *point = &g_array_index(points, struct recorded_point, i);
        uint32_t first = slice->script.requests.count;
        if (!point->latency || point->uncounted)
            continue;
        if (!pair_by_keys(slice, i, point->counter)) {
            slice->script.requests.count = first;
            pair_by_order(slice, i, point->counter);
        }
        await_begins(slice, first);
    }
}
