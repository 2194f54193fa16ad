#include "analysis/excerpt.h"

#include <math.h>

#define MOST_SPANS 240
#define MOST_SLEEPS 8 /* of the location's thread, and of an average one: a few rounds show the pattern */
#define MOST_JOB_SPANS 2400 /* a job has no rounds, so all of it is worth showing */
#define FIRST_REACH_NS 1000
#define GROWTH 1.2
#define MUCH_OF_PATH 0.1

struct anchor {
    const struct timeline *timeline;
    uint32_t lane;
    int64_t at_ns;
};

/* How much of the location a span has, on the path if it matters there, or else wherever most of it is. If it
 * has no time of its own, any part of the path will do. */
static double weight_of(const struct presence *presence, const struct span *span)
{
    if (!(presence->usage.all_ns > 0))
        return span->limiting_ns;
    bool on = presence->usage.path_share >= MUCH_OF_PATH ||
              2 * presence->usage.limiting_ns >= presence->usage.all_ns;
    double on_ns = span->followed ? span_length_ns(span) : span->limiting_ns;
    return presence_in(presence, span) * (on ? on_ns : span_length_ns(span) - on_ns);
}

/* Returns the sum of the weights, and leaves the anchor where it passes `wanted`. */
static double weigh(const struct limiting *limiting, const struct presence *presence, double wanted,
                    struct anchor *anchor)
{
    double sum = 0;
    for (guint i = 0; i < limiting->timelines->len; i++) {
        const struct timeline *timeline = &g_array_index(limiting->timelines, struct timeline, i);
        for (uint32_t lane = 0; lane < timeline->lanes->len; lane++) {
            for (const struct span *span = timeline_first(timeline, lane),
                                   *end = timeline_end(timeline, lane);
                 span < end; span++) {
                sum += weight_of(presence, span);
                if (sum < wanted)
                    continue;
                /* What tells most about a wait is who ends it. */
                *anchor = (struct anchor){timeline, lane,
                                          span->followed ? span[1].start_ns
                                                         : (span->start_ns + span[1].start_ns) / 2};
                return sum;
            }
        }
    }
    return sum;
}

struct claim {
    uint32_t lane, spans, sleeps;
    double merit; /* its time on the path, and a little for running at all */
};

static struct claim claim_of(const struct excerpt *excerpt, uint32_t lane)
{
    struct claim claim = {.lane = lane};
    for (const struct span *span = timeline_before(excerpt->timeline, lane, excerpt->start_ns + 1);
         span->start_ns < excerpt->end_ns; span++) {
        double start_ns = fmax((double)span->start_ns, (double)excerpt->start_ns),
               end_ns = (double)excerpt->end_ns;
        claim.merit += fmax(fmin((double)span->start_ns + span->limiting_ns, end_ns) - start_ns, 0);
        claim.merit +=
            span->state == SPAN_RUNS ? (fmin((double)span[1].start_ns, end_ns) - start_ns) / 100 : 0;
        claim.sleeps += span->state == SPAN_ASLEEP;
        claim.spans++;
    }
    return claim;
}

COMPARATOR(by_merit, struct claim, ORDER(b.merit, a.merit));
COMPARATOR(rising, uint32_t, ORDER(a, b));

/* Returns whether it is still short enough. */
static bool choose_lanes(struct excerpt *excerpt, uint32_t own_lane, bool job)
{
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim));
    for (uint32_t lane = 0; lane < excerpt->timeline->lanes->len; lane++) {
        struct claim claim = claim_of(excerpt, lane);
        claim.merit = lane == own_lane ? INFINITY : claim.merit;
        if (claim.merit > 0)
            g_array_append_val(claims, claim);
    }
    g_array_sort(claims, by_merit);
    excerpt->lane_count = MIN(claims->len, EXCERPT_LANES);
    excerpt->lanes_left_out = claims->len - excerpt->lane_count;
    uint32_t spans = 0, sleeps = 0;
    for (uint32_t i = 0; i < excerpt->lane_count; i++) {
        excerpt->lanes[i] = g_array_index(claims, struct claim, i).lane;
        spans += g_array_index(claims, struct claim, i).spans;
        sleeps += g_array_index(claims, struct claim, i).sleeps;
    }
    qsort(excerpt->lanes, excerpt->lane_count, sizeof(uint32_t), rising);
    if (job)
        return spans <= MOST_JOB_SPANS;
    return spans <= MOST_SPANS && sleeps <= MOST_SLEEPS * excerpt->lane_count &&
           claim_of(excerpt, own_lane).sleeps <= MOST_SLEEPS;
}

struct excerpt excerpt_choose(const struct limiting *limiting, const struct presence *presence)
{
    struct anchor anchor = {.timeline = &g_array_index(limiting->timelines, struct timeline, 0)};
    /* Not the half: with two threads alike, that is where the first one's spans end. */
    weigh(limiting, presence, weigh(limiting, presence, INFINITY, &anchor) / M_E, &anchor);
    struct excerpt chosen = {0};
    for (int64_t reach_ns = FIRST_REACH_NS;; reach_ns = (int64_t)((double)reach_ns * GROWTH)) {
        struct excerpt wider = {.timeline = anchor.timeline,
                                .start_ns = MAX(anchor.at_ns - reach_ns, 0),
                                .end_ns = MIN(anchor.at_ns + reach_ns, anchor.timeline->length_ns)};
        if (!choose_lanes(&wider, anchor.lane, limiting->forecaster->job) && chosen.timeline)
            return chosen;
        chosen = wider;
        if (reach_ns >= anchor.timeline->length_ns)
            return chosen;
    }
}
