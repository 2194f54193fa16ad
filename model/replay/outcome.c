#include "model/replay/outcome.h"

#include "model/replay/tunables.h"

#include <math.h>

static bool counts_for(const struct script_slice *slice, uint32_t team, unsigned figure)
{
    return figure < OUTCOME_RIVALS || slice->teams.rows[team].rival == figure - OUTCOME_RIVALS + 1;
}

/* A slice's cells, without and with a change. */
struct comparison {
    const double *before, *after;
    uint32_t reading; /* its bit; or 0 if the two differ in more than a change */
};

/* Each team's rate rises as its time falls, and the rates add up. `figure` is one of the totals. */
static double throughput_ns(const struct script *script, const struct script_slice *slice, uint32_t point,
                            struct comparison cells, unsigned figure, double *pieces)
{
    const double *weights = slice->weights.rows + point;
    double progress = 0, faster_progress = 0, length_ns = 0;
    for (uint32_t team = 0; team < slice->teams.count; team++)
        progress += counts_for(slice, team, figure) * weights[team * script->points.count];
    for (uint32_t i = 0; progress > 0 && i < slice->milestones.count;) {
        uint32_t team = slice->milestones.rows[i].team;
        double weight = counts_for(slice, team, figure) * weights[team * script->points.count] / progress,
               before_ns = 0, after_ns = 0;
        for (; i < slice->milestones.count && slice->milestones.rows[i].team == team; i++) {
            const struct milestone *milestone = &slice->milestones.rows[i];
            if (milestone->follows && figure == OUTCOME_UNAWAITED)
                continue;
            before_ns = fmax(before_ns, cells.before[milestone->cell]);
            double done_ns = fmax(cells.after[milestone->cell],
                                  slice->teams.rows[team].paced & cells.reading ? before_ns : 0);
            if (pieces)
                pieces[milestone->piece] += weight * fmax(done_ns - after_ns, 0);
            after_ns = fmax(after_ns, done_ns);
        }
        before_ns += slice->teams.rows[team].rest_ns;
        after_ns += slice->teams.rows[team].rest_ns;
        length_ns += weight * before_ns;
        faster_progress += weight * (before_ns + 1) / (after_ns + 1);
    }
    return faster_progress > 0 ? length_ns / faster_progress : 0;
}

static void add_latencies(const struct script *script, const struct script_slice *slice, const double *cells,
                          doubles *latencies, double *outcome)
{
    table_foreach(request, &slice->requests) {
        const struct step *steps = slice->steps.rows;
        double latency_ns = fmax(cells[steps[request->end].cell] - cells[steps[request->begin].cell], 0);
        double *own = outcome + request->point * outcome_width(script);
        own[OUTCOME_TOTAL] += latency_ns;
        own[OUTCOME_PIECES + request->piece] += latency_ns;
        table_add(&latencies[request->point], latency_ns);
    }
}

static void set_tail(doubles *latencies, double *outcome)
{
    double count = latencies->count, rank = 0.99 * count, reach = 2 * sqrt(0.99 * 0.01 * count);
    if (latencies->count < TAIL_MIN_REQUESTS)
        return;
    table_sort(latencies, doubles_ascending);
    outcome[OUTCOME_P99] = latencies->rows[(size_t)rank];
    outcome[OUTCOME_P99_LOW] = latencies->rows[(size_t)(rank - reach)];
    outcome[OUTCOME_P99_HIGH] = latencies->rows[(size_t)fmin(rank + reach, count - 1)];
}

/* Of the baseline itself if `change` is NULL. */
static double *outcome_of(const struct baseline *baseline, const struct change *change)
{
    const struct script *script = baseline->script;
    double *outcome = zeroed(double, outcome_size(script));
    auto_free doubles *latencies = zeroed(doubles, script->points.count);
    for (uint32_t i = 0; i < script->slices.count; i++) {
        const struct script_slice *slice = &script->slices.rows[i];
        auto_free double *replayed = change ? replay(script, slice, change) : NULL;
        struct comparison cells = {baseline->cells[i], change ? replayed : baseline->cells[i],
                                   1U << baseline->reading};
        add_latencies(script, slice, cells.after, latencies, outcome);
        for (uint32_t j = 0; j < script->points.count; j++) {
            double *own = outcome + j * outcome_width(script);
            if (script->points.rows[j].latency)
                continue;
            own[OUTCOME_TOTAL] += throughput_ns(script, slice, j, cells, OUTCOME_TOTAL, own + OUTCOME_PIECES);
            unsigned last = OUTCOME_UNAWAITED + script->points.rows[j].uncounted * RIVALS;
            for (unsigned figure = OUTCOME_UNAWAITED; figure <= last; figure++)
                own[figure] += throughput_ns(script, slice, j, cells, figure, NULL);
        }
    }
    for (uint32_t i = 0; i < script->points.count; i++) {
        set_tail(&latencies[i], outcome + i * outcome_width(script));
        free(latencies[i].rows);
    }
    return outcome;
}

double *outcome_new(const struct baseline *baseline, struct change change)
{
    change.reading = baseline->reading;
    return outcome_of(baseline, &change);
}

struct baseline baseline_new(const struct script *script, enum reading reading)
{
    struct baseline baseline = {script, reading, zeroed(double *, script->slices.count), NULL};
    auto_free float *unchanged = zeroed(float, script->sorts.count);
    for (uint32_t i = 0; i < script->slices.count; i++)
        baseline.cells[i] =
            replay(script, &script->slices.rows[i], &(struct change){.code = unchanged, .reading = reading});
    baseline.outcome = outcome_of(&baseline, NULL);
    return baseline;
}

void baseline_clear(struct baseline *baseline)
{
    for (double **cells = baseline->cells; cells && *cells; cells++)
        free(*cells);
    free(baseline->cells);
    free(baseline->outcome);
}

double outcome_fidelity(const struct script *script)
{
    auto_free float *unchanged = zeroed(float, script->sorts.count);
    double replayed_ns = 0, recorded_ns = 0;
    table_foreach(slice, &script->slices) {
        auto_free double *cells =
            replay(script, slice, &(struct change){.code = unchanged, .as_recorded = true});
        auto_free double *recorded = zeroed(double, slice->cell_count);
        table_foreach(milestone, &slice->milestones)
            recorded[milestone->cell] = milestone->recorded_ns;
        for (uint32_t i = 0; i < script->points.count; i++) {
            replayed_ns +=
                throughput_ns(script, slice, i, (struct comparison){recorded, cells, 0}, OUTCOME_TOTAL, NULL);
            recorded_ns += throughput_ns(script, slice, i, (struct comparison){recorded, recorded, 0},
                                         OUTCOME_TOTAL, NULL);
        }
    }
    return recorded_ns > 0 ? replayed_ns / recorded_ns : NAN;
}

double outcome_scatter(const double *before, const double *after, uint32_t pieces)
{
    double before_ns = 0, after_ns = 0, squares = 0, last = 0, count = pieces;
    for (uint32_t i = 0; i < pieces; i++) {
        before_ns += before[i];
        after_ns += after[i];
    }
    if (count < ESTIMATE_MIN_TRIALS || before_ns <= 0)
        return NAN;
    for (uint32_t i = 0; i < pieces; i++) {
        double residual = after[i] - before[i] * after_ns / before_ns;
        squares += i ? (residual - last) * (residual - last) : 0;
        last = residual;
    }
    /* Such differences have about two thirds of the degrees of freedom. */
    return estimate_t95(2 * (count - 1) / 3) * sqrt(count * squares / (2 * (count - 1))) / before_ns;
}

const double *outcome_keep(double **kept, double *outcome)
{
    double *known = NULL;
    if (__atomic_compare_exchange_n(kept, &known, outcome, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return outcome;
    free(outcome);
    return known;
}
