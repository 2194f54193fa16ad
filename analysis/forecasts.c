#include "analysis/forecasts.h"

#include "analysis/confirm.h"
#include "analysis/judge.h"
#include "analysis/processes.h"
#include "analysis/subjects.h"
#include "analysis/wrappers.h"

#include <math.h>

/* Small changes are answered at little cost, but a large one takes a replay. These bound the large ones. */
#define TREES_ASKED 100
#define TREES_KEPT 30   /* of either, half may be wrappers */
#define TREES_OF_EACH 3 /* point, kept besides */
#define ENDPOINT_ROWS 30
#define ENDPOINT_TREES 8
#define WHOLE_CURVES 15
#define WHOLE_CURVE_STEPS 3e6 /* replayed for each further speedup, at most */
#define CURVE_STEP 10

/* One subject, with its result for each point. */
struct row {
    const struct subject *subject;
    struct result **results;
    bool wanted[101], asked[101]; /* by speedup */
};

static void row_free(void *row)
{
    g_free(((struct row *)row)->results);
    g_free(row);
}

static const json_t *option_of(const struct forecaster *forecaster, guint run, const char *key)
{
    const json_t *header = g_array_index(forecaster->runs, struct replayable, run).run->header;
    return json_object_get(json_object_get(header, "options"), key);
}

/* Returns whether the user chose them. */
static bool find_speedups(const struct forecaster *forecaster, bool *wanted)
{
    bool chosen = false;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const json_t *speedups = option_of(forecaster, i, "speedups");
        for (size_t j = 0; j < json_array_size(speedups); j++) {
            json_int_t speedup = json_integer_value(json_array_get(speedups, j));
            if (speedup >= 1 && speedup <= 100)
                chosen = wanted[speedup] = true;
        }
    }
    if (!chosen)
        wanted[20] = wanted[FORECAST_SPEEDUP] = true;
    return chosen;
}

static unsigned common_speedup(const bool *wanted)
{
    unsigned away = 0;
    while (!wanted[FORECAST_SPEEDUP - away] && !wanted[FORECAST_SPEEDUP + away])
        away++;
    return wanted[FORECAST_SPEEDUP + away] ? FORECAST_SPEEDUP + away : FORECAST_SPEEDUP - away;
}

COMPARATOR(by_speedup, struct forecast_point, (int)a.speedup - (int)b.speedup);

static void set_subject(const struct analysis *analysis, const struct subject *subject, struct result *result)
{
    const struct profile *profile = analysis->profile;
    const struct breakdown *breakdown = breakdown_of(analysis->breakdowns, result->point);
    result->subject = subject;
    result->open_load = limits_load_is_open(analysis->forecaster, result->point);
    if (breakdown) {
        result->sample_share = breakdown_sample_share(breakdown, subject);
        result->own_share = breakdown_own_share(breakdown, subject);
    } else if (profile->samples > 0 && subject->location->samples > 0) {
        result->sample_share = fmin(100 * subject->location->samples / profile->samples, 100);
    } else {
        result->sample_share = 100 * subject->samples / fmax(analysis->forecaster->samples, 1);
    }
}

static void take_answers(struct analysis *analysis, struct row *row, unsigned speedup,
                         const struct inquiry *inquiry, GPtrArray *results)
{
    const struct answer *answers = inquiry->answers;
    const struct profile *profile = analysis->profile;
    for (guint i = 0; i < profile->points.rows->len; i++) {
        if (!isfinite(answers[i].gain.gain))
            continue;
        if (!row->results[i]) {
            row->results[i] = result_new(row->subject->location, profile->points.rows->pdata[i]);
            g_ptr_array_add(results, row->results[i]);
        }
        struct result *result = row->results[i];
        if (!result->subject)
            set_subject(analysis, row->subject, result);
        g_array_append_val(result->forecast,
                           ((struct forecast_point){speedup, answers[i], inquiry->cpu_saved}));
        g_array_sort(result->forecast, by_speedup);
    }
}

/* Asks what is wanted and not yet known. New results go into the list. */
static void ask_rows(struct analysis *analysis, const GPtrArray *rows, GPtrArray *results)
{
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(struct faster));
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++) {
        struct row *row = rows->pdata[i];
        for (unsigned speedup = 1; speedup <= 100; speedup++) {
            if (!row->wanted[speedup] || row->asked[speedup])
                continue;
            row->asked[speedup] = true;
            g_array_append_val(changes, ((struct faster){row->subject, speedup}));
            g_ptr_array_add(owners, row);
        }
    }
    g_autofree struct inquiry *inquiries = g_new(struct inquiry, changes->len);
    for (guint i = 0; i < changes->len; i++)
        inquiries[i] = (struct inquiry){.changes = &g_array_index(changes, struct faster, i), .count = 1};
    forecaster_ask(analysis->forecaster, inquiries, changes->len);
    for (guint i = 0; i < changes->len; i++) {
        take_answers(analysis, owners->pdata[i], (unsigned)inquiries[i].changes->speedup, &inquiries[i],
                     results);
        g_free(inquiries[i].answers);
    }
}

static GPtrArray *rows_new(const struct analysis *analysis, const GPtrArray *subjects, guint most,
                           const bool *wanted)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);
    for (guint i = 0; i < MIN(subjects->len, most); i++) {
        struct row *row = g_new0(struct row, 1);
        row->subject = subjects->pdata[i];
        row->results = g_new0(struct result *, analysis->profile->points.rows->len);
        memcpy(row->wanted, wanted, sizeof(row->wanted));
        g_ptr_array_add(rows, row);
    }
    return rows;
}

static GHashTable *index_rows(const GPtrArray *rows)
{
    GHashTable *by_location = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++)
        g_hash_table_insert(by_location, (void *)((struct row *)rows->pdata[i])->subject->location,
                            rows->pdata[i]);
    return by_location;
}

static struct standing standing_of(const struct result *result)
{
    return (struct standing){result->open_load ? result->cpu_saved : result->common, result->sample_share,
                             result_rests_on_trials(result)};
}

static bool is_step(const struct result *result)
{
    return result->subject && subject_is_process(result->subject);
}

/* Under an open load there is no gain to go by, so those come after the others. The steps of a job come
 * first. No luck of the samples is in their gains, so they go by those alone. */
static int best_first(const void *left, const void *right)
{
    const struct result *one = *(struct result *const *)left, *other = *(struct result *const *)right;
    struct standing a = standing_of(one), b = standing_of(other);
    if (is_step(one) && is_step(other) && a.worth.gain != b.worth.gain)
        return ORDER(b.worth.gain, a.worth.gain);
    return one->open_load - other->open_load ?: is_step(other) - is_step(one) ?: judge_order(&a, &b);
}

static void settle(const struct analysis *analysis, GPtrArray *results, unsigned speedup)
{
    g_autofree bool *forecast = g_new0(bool, analysis->profile->points.rows->len);
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        forecast[result->point->index] |= result->forecast->len > 0;
    }
    for (guint i = 0; i < results->len; i++) {
        struct result *result = results->pdata[i];
        if (result->forecast->len)
            confirm_result(result, analysis);
        else if (!forecast[result->point->index] || result->common_speedup == speedup)
            continue;
        for (guint j = 0; j < result->forecast->len; j++)
            if (g_array_index(result->forecast, struct forecast_point, j).speedup == speedup)
                result->cpu_saved = g_array_index(result->forecast, struct forecast_point, j).cpu_saved;
        result->common_speedup = speedup;
        result->common = result_gain_at(result, speedup);
        result->interpolated = result_rests_on_trials(result) && !curve_has(result->tried, speedup);
        result->verdict = judge_verdict(result);
        result->levels_off_at = judge_levels_off_at(result);
    }
    g_ptr_array_sort(results, best_first);
}

static void want_whole_curves(const struct analysis *analysis, GHashTable *rows)
{
    double affordable = WHOLE_CURVE_STEPS / (double)(analysis->forecaster->steps + 1);
    for (guint i = 0; i < MIN(analysis->results->len, (guint)CLAMP(affordable, 3, WHOLE_CURVES)); i++) {
        struct row *row = g_hash_table_lookup(rows, ((struct result *)analysis->results->pdata[i])->location);
        for (unsigned speedup = CURVE_STEP; row && speedup <= 100; speedup += CURVE_STEP)
            row->wanted[speedup] = true;
    }
}

static void add_locations(struct analysis *analysis, const bool *wanted, bool whole_curves)
{
    g_autoptr(GPtrArray) rows = rows_new(analysis, analysis->forecaster->subjects, G_MAXUINT, wanted);
    g_autoptr(GHashTable) by_location = index_rows(rows);
    for (guint i = 0; i < analysis->results->len; i++) {
        struct result *result = analysis->results->pdata[i];
        struct row *row = g_hash_table_lookup(by_location, result->location);
        for (guint j = 0; row && j < result->tried->len; j++) {
            row->results[result->point->index] = result;
            row->wanted[g_array_index(result->tried, struct curve_point, j).speedup] = true;
        }
    }
    ask_rows(analysis, rows, analysis->results);
    settle(analysis, analysis->results, common_speedup(wanted));
    if (!whole_curves)
        return;
    want_whole_curves(analysis, by_location);
    ask_rows(analysis, rows, analysis->results);
    settle(analysis, analysis->results, common_speedup(wanted));
}

static GPtrArray *trees_to_ask(const struct analysis *analysis)
{
    if (!analysis->forecaster->job)
        wrappers_mark(analysis->forecaster, analysis->tree_subjects);
    GPtrArray *asked = g_ptr_array_new();
    guint wrappers = 0;
    ptr_array_foreach(struct subject, tree, analysis->tree_subjects)
        if (!tree->wraps || wrappers++ < TREES_ASKED / 2)
            g_ptr_array_add(asked, tree);
    return asked;
}

/* Returns a set of subjects. */
static GHashTable *best_trees(const struct analysis *analysis)
{
    GHashTable *kept = g_hash_table_new(NULL, NULL);
    g_autofree guint *by_point = g_new0(guint, analysis->profile->points.rows->len);
    guint wrappers = 0;
    ptr_array_foreach(const struct result, result, analysis->trees) {
        bool wraps = result->subject->wraps, room = g_hash_table_size(kept) < TREES_KEPT;
        if (wraps ? room && wrappers < TREES_KEPT / 2
                  : by_point[result->point->index]++ < TREES_OF_EACH || room)
            wrappers += g_hash_table_add(kept, (void *)result->subject) && wraps;
    }
    return kept;
}

static void add_trees(struct analysis *analysis, const bool *wanted)
{
    bool at_first[101] = {0};
    at_first[common_speedup(wanted)] = true;
    analysis->tree_subjects =
        (analysis->forecaster->job ? processes_programs : subjects_trees)(analysis->forecaster);
    g_autoptr(GPtrArray) asked = trees_to_ask(analysis);
    g_autoptr(GPtrArray) rows = rows_new(analysis, asked, TREES_ASKED, at_first);
    ask_rows(analysis, rows, analysis->trees);
    settle(analysis, analysis->trees, common_speedup(wanted));

    g_autoptr(GHashTable) kept = best_trees(analysis);
    ptr_array_foreach(struct row, row, rows)
        if (g_hash_table_contains(kept, row->subject))
            memcpy(row->wanted, wanted, sizeof(row->wanted));
    for (guint i = analysis->trees->len; i-- > 0;)
        if (!g_hash_table_contains(kept, ((struct result *)analysis->trees->pdata[i])->subject))
            g_ptr_array_remove_index(analysis->trees, i);
    ask_rows(analysis, rows, analysis->trees);

    for (guint i = analysis->results->len; i-- > 0;) {
        const struct subject *subject = ((struct result *)analysis->results->pdata[i])->subject;
        if (subject && subject->overlaps)
            g_ptr_array_add(analysis->trees, g_ptr_array_steal_index(analysis->results, i));
    }
    settle(analysis, analysis->trees, common_speedup(wanted));
}

/* Every endpoint has a result for every location, and nearly all of those are as good as nothing. */
static void keep_best_of_endpoints(const struct analysis *analysis, GPtrArray *results, guint most)
{
    g_autofree guint *by_point = g_new0(guint, 2 * (gsize)analysis->profile->points.rows->len);
    gsize count;
    g_autofree struct result **all = (struct result **)g_ptr_array_steal(results, &count);
    for (gsize i = 0; i < count; i++) {
        const struct result *result = all[i];
        if (!result->point->endpoint || result->tried->len ||
            by_point[2 * result->point->index + result->subject->wraps]++ < most)
            g_ptr_array_add(results, all[i]);
        else
            result_free(all[i]);
    }
}

static void mark_indirect(const struct analysis *analysis, const GPtrArray *results)
{
    ptr_array_foreach(struct result, result, results) {
        const struct breakdown *own = breakdown_of(analysis->breakdowns, result->point);
        if (!own || !result->subject || subject_is_quota(result->subject) ||
            result->verdict != VERDICT_GAIN ||
            result->common.gain <= 2 * result->own_share * result->common_speedup / 100)
            continue;
        double all = 0;
        ptr_array_foreach(const struct breakdown, breakdown, analysis->breakdowns->endpoints)
            all += breakdown->time_share * breakdown_own_share(breakdown, result->subject);
        result->indirect = own->time_share * result->own_share < all / 2;
    }
}

void forecasts_add(struct analysis *analysis)
{
    const struct forecaster *forecaster = analysis->forecaster;
    bool wanted[101] = {0}, named = true;
    bool chosen = find_speedups(forecaster, wanted);
    add_locations(analysis, wanted, !chosen);
    for (guint i = 0; i < forecaster->runs->len; i++)
        named &= json_array_size(option_of(forecaster, i, "only")) > 0;
    if (!named) {
        add_trees(analysis, wanted);
        keep_best_of_endpoints(analysis, analysis->results, ENDPOINT_ROWS);
        keep_best_of_endpoints(analysis, analysis->trees, ENDPOINT_TREES);
    }
    mark_indirect(analysis, analysis->results);
    mark_indirect(analysis, analysis->trees);
}
