#include "model/trials/planner.h"

#include "model/trials/ranking.h"

#include <math.h>

static const unsigned default_speedups[] = {10, 20, 35, 50, 75};

struct candidate {
    uint32_t location;
    double busy, sample_share;
    unsigned planned[OPTIONS_MAX_SPEEDUPS]; /* trials handed out */
    unsigned blocks, last_block;            /* those that tried it at the search's speedup */
    struct estimate gain;                   /* as last ranked */
};

struct planner {
    GPtrArray *candidates;
    GHashTable *by_location;
    GRand *random;
    unsigned speedups[OPTIONS_MAX_SPEEDUPS];
    size_t speedup_count, search; /* search: the speedup at which candidates are compared */
    bool named;
    unsigned block; /* the number of the one being planned */
    int64_t duration_ns;
    GArray *trials;                          /* of struct measurement */
    guint ranked_trials;                     /* how many there were at the last ranking */
    struct candidate *leaders[PLAN_LEADERS]; /* best first, as far as their intervals lie above 0 */
};

static const struct estimate unknown = {NAN, NAN, NAN, 0};

struct planner *planner_new(const struct options *options, uint32_t seed)
{
    struct planner *planner = g_new0(struct planner, 1);
    planner->candidates = g_ptr_array_new_with_free_func(g_free);
    planner->by_location = g_hash_table_new(NULL, NULL);
    planner->random = g_rand_new_with_seed(seed);
    planner->named = options->only[0] != NULL;
    /* Under `run`, the duration is only a limit. */
    planner->duration_ns = MIN(options->duration_ns, PLAN_HORIZON_NS);
    planner->trials = g_array_new(false, false, sizeof(struct measurement));
    planner->speedup_count = options->speedup_count ? options->speedup_count : G_N_ELEMENTS(default_speedups);
    for (size_t i = 0; i < planner->speedup_count; i++) {
        planner->speedups[i] = options->speedup_count ? options->speedups[i] : default_speedups[i];
        if (abs((int)planner->speedups[i] - SEARCH_SPEEDUP_PCT) <=
            abs((int)planner->speedups[planner->search] - SEARCH_SPEEDUP_PCT))
            planner->search = i;
    }
    return planner;
}

void planner_free(struct planner *planner)
{
    if (!planner)
        return;
    g_ptr_array_unref(planner->candidates);
    g_hash_table_unref(planner->by_location);
    g_array_unref(planner->trials);
    g_rand_free(planner->random);
    g_free(planner);
}

static struct candidate *candidate_at(const struct planner *planner, uint32_t location)
{
    return g_hash_table_lookup(planner->by_location, GUINT_TO_POINTER(location));
}

void planner_offer(struct planner *planner, uint32_t location, double busy, double sample_share)
{
    struct candidate *candidate = candidate_at(planner, location);
    if (!candidate) {
        candidate = g_new0(struct candidate, 1);
        candidate->location = location;
        candidate->gain = unknown;
        g_hash_table_insert(planner->by_location, GUINT_TO_POINTER(location), candidate);
        g_ptr_array_add(planner->candidates, candidate);
    }
    candidate->busy = busy;
    candidate->sample_share = sample_share;
}

/* Code cannot save more of the run than it takes. */
static double ceiling_pct(const struct planner *planner, const struct candidate *candidate)
{
    return planner->speedups[planner->search] * fmin(candidate->busy, 1);
}

static double at_best_pct(const struct planner *planner, const struct candidate *candidate)
{
    return fmin(ceiling_pct(planner, candidate), candidate->gain.high);
}

/* The highest score above 0, or NULL. */
typedef double score_fn(const struct planner *planner, const struct candidate *candidate);
static struct candidate *best_by(const struct planner *planner, score_fn *score)
{
    double most = 0;
    struct candidate *best = NULL;
    for (guint i = 0; i < planner->candidates->len; i++) {
        double value = score(planner, planner->candidates->pdata[i]);
        if (value > most) {
            most = value;
            best = planner->candidates->pdata[i];
        }
    }
    return best;
}

/* Everything that could matter gets an interval, the hottest first, and hot code one narrow enough to
 * rule it out. Trials count by their blocks, since those of one block share a baseline's noise. */
static double cover_score(const struct planner *planner, const struct candidate *candidate)
{
    unsigned wanted = candidate->busy >= HOT_BUSY ? TRIALS_TO_BE_SURE : ESTIMATE_MIN_TRIALS;
    double ceiling = ceiling_pct(planner, candidate);
    bool due = candidate->blocks < wanted && candidate->last_block != planner->block;
    return due && ceiling >= NEGLIGIBLE_GAIN_PCT ? ceiling / (1 + 2 * candidate->blocks) : 0;
}

/* Trials fall to each in proportion to the square of what it may yet bring. */
static double contend_score(const struct planner *planner, const struct candidate *candidate)
{
    double at_best = at_best_pct(planner, candidate);
    return at_best >= NEGLIGIBLE_GAIN_PCT ? at_best / sqrt(1 + candidate->planned[planner->search]) : 0;
}

static double remeasure_score(const struct planner *planner, const struct candidate *candidate)
{
    return ceiling_pct(planner, candidate) / (1 + candidate->planned[planner->search]);
}

static size_t least_planned(const struct planner *planner, const struct candidate *candidate)
{
    size_t least = planner->search;
    for (size_t i = 0; i < planner->speedup_count; i++)
        if (candidate->planned[i] < candidate->planned[least])
            least = i;
    return least;
}

static double turn_score(const struct planner *planner, const struct candidate *candidate)
{
    return 1.0 / (1 + candidate->planned[least_planned(planner, candidate)]);
}

static void plan(const struct planner *planner, struct plan_block *block, struct candidate *candidate,
                 size_t speedup)
{
    candidate->planned[speedup]++;
    if (speedup == planner->search && candidate->last_block != planner->block) {
        candidate->last_block = planner->block;
        candidate->blocks++;
    }
    block->trials[block->count++] =
        (struct plan_trial){.location = candidate->location, .speedup_pct = planner->speedups[speedup]};
}

/* The leader whose curve lags most, where the first leader counts most. */
static struct candidate *leader_to_refine(const struct planner *planner)
{
    struct candidate *chosen = NULL;
    double most = 0;
    for (int rank = 1; rank <= PLAN_LEADERS && planner->leaders[rank - 1]; rank++) {
        struct candidate *leader = planner->leaders[rank - 1];
        double lag = turn_score(planner, leader) / rank;
        if (leader->gain.low > NEGLIGIBLE_GAIN_PCT && lag > most) {
            most = lag;
            chosen = leader;
        }
    }
    return chosen;
}

static void plan_search(const struct planner *planner, struct plan_block *block)
{
    enum {
        COVER,
        CONTEND,
        REFINE
    };
    static const int slots[PLAN_MAX_TRIALS - 1] = {COVER, COVER, CONTEND, CONTEND, REFINE, REFINE};
    for (size_t slot = 0; slot < G_N_ELEMENTS(slots); slot++) {
        struct candidate *uncovered = best_by(planner, cover_score);
        bool refine = slots[slot] == REFINE || (slots[slot] == COVER && !uncovered && slot == 0);
        struct candidate *candidate = refine ? leader_to_refine(planner) : NULL;
        if (candidate) {
            plan(planner, block, candidate, least_planned(planner, candidate));
            continue;
        }
        candidate = slots[slot] == CONTEND ? NULL : uncovered;
        if (!candidate)
            candidate = best_by(planner, contend_score);
        /* When nothing shows a gain, the program may yet change. */
        if (!candidate)
            candidate = best_by(planner, remeasure_score);
        if (candidate)
            plan(planner, block, candidate, planner->search);
    }
}

static size_t arm_count(const struct planner *planner)
{
    return planner->candidates->len * planner->speedup_count;
}

static void plan_named(const struct planner *planner, struct plan_block *block)
{
    while (block->count < MIN(arm_count(planner), PLAN_MAX_TRIALS - 1)) {
        struct candidate *candidate = best_by(planner, turn_score);
        plan(planner, block, candidate, least_planned(planner, candidate));
    }
}

bool planner_next(struct planner *planner, struct plan_block *block)
{
    block->count = 0;
    planner->block++;
    (planner->named ? plan_named : plan_search)(planner, block);
    if (!block->count)
        return false;
    block->trials[block->count++] = (struct plan_trial){.location = PLAN_BASELINE};
    for (size_t i = block->count - 1; i > 0; i--) {
        size_t other = (size_t)g_rand_int_range(planner->random, 0, (gint32)i + 1);
        struct plan_trial swapped = block->trials[i];
        block->trials[i] = block->trials[other];
        block->trials[other] = swapped;
    }
    return true;
}

static double share_of(const void *planner, uint32_t location)
{
    return candidate_at(planner, location)->sample_share;
}

static void rank(struct planner *planner)
{
    g_autoptr(GArray) trials = g_array_copy(planner->trials);
    unsigned point = g_array_index(trials, struct measurement, trials->len - 1).point;
    struct trial_span span = ranking_sort(trials);
    struct baselines *baselines = baselines_new(span);
    g_autoptr(GArray) ranking = ranking_new(span, baselines, share_of, planner);
    baselines_free(baselines);

    planner->ranked_trials = planner->trials->len;
    memset(planner->leaders, 0, sizeof(planner->leaders));
    for (guint i = 0; i < planner->candidates->len; i++)
        ((struct candidate *)planner->candidates->pdata[i])->gain = unknown;
    for (guint i = 0, leaders = 0; i < ranking->len; i++) {
        const struct ranked *ranked = &g_array_index(ranking, struct ranked, i);
        if (ranked->point != point)
            continue;
        struct candidate *candidate = candidate_at(planner, ranked->location);
        candidate->gain = ranked->gain;
        if (leaders < PLAN_LEADERS && ranked->gain.low > 0)
            planner->leaders[leaders++] = candidate;
    }
}

void planner_record(struct planner *planner, const struct plan_block *block)
{
    for (const struct plan_trial *trial = block->trials; trial < block->trials + block->count; trial++) {
        struct measurement measured = trial->measured;
        measured.location = trial->location;
        measured.speedup = trial->speedup_pct;
        measured.block = planner->block;
        if (measured.virtual_ns > 0)
            g_array_append_val(planner->trials, measured);
    }
    if (planner->trials->len > planner->ranked_trials + planner->ranked_trials / RANK_AFTER_ONE_IN)
        rank(planner);
}

int64_t planner_trial_ns(const struct planner *planner)
{
    size_t trials = ROUNDS_WANTED * (1 + (planner->named ? arm_count(planner) : planner->candidates->len));
    return CLAMP(planner->duration_ns / (int64_t)trials, PLAN_SHORTEST_NS, PLAN_LONGEST_NS);
}

uint32_t planner_leader(const struct planner *planner, bool *sure)
{
    const struct candidate *leader = planner->leaders[0];
    *sure = leader && leader->gain.trials >= TRIALS_TO_BE_SURE &&
            leader->planned[least_planned(planner, leader)] >= ESTIMATE_MIN_TRIALS;
    for (guint i = 0; *sure && i < planner->candidates->len; i++) {
        const struct candidate *other = planner->candidates->pdata[i];
        *sure = other == leader || at_best_pct(planner, other) < leader->gain.low;
    }
    return leader ? leader->location : PLAN_BASELINE;
}
