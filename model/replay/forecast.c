#include "model/replay/forecast.h"

#include "model/graph/waits.h"
#include "model/replay/slopes.h"
#include "model/replay/tunables.h"

#include <math.h>

struct forecast {
    struct stage stage;
    double *baseline;
    struct slopes *slopes; /* NULL if every question is replayed */
    struct forecast_facts facts;
    struct wait_facts *waits;
};

static void scene_clear(void *pointer)
{
    struct scene *scene = pointer;
    g_array_unref(scene->slice.events);
    g_free(scene->script.steps);
    g_free(scene->script.tasks);
    g_free(scene->script.strands);
    g_free(scene->script.teams);
    g_free(scene->capacity.running);
    g_free(scene->facts);
    g_free(scene->strands);
    g_free(scene->queued);
    g_free(scene->running);
    g_free(scene->weights);
    g_clear_pointer(&scene->milestones, g_array_unref);
    g_clear_pointer(&scene->requests, g_array_unref);
    g_clear_pointer(&scene->shortenings, g_array_unref);
}

static void take_samples(struct cast *cast, const struct slice *slice)
{
    for (guint i = 0; i < slice->events->len; i++) {
        const struct event *event = &g_array_index(slice->events, struct event, i);
        struct share_sample sample = {cast->kinds.of_thread[event->thread], 0, event->object, NO_SORT};
        if (event->type != EVENT_SAMPLE || !event->object)
            continue;
        sample.function = g_array_index(cast->recording->stacks, uint32_t, event->object);
        g_array_append_val(cast->shares.samples, sample);
    }
}

static void take_progress(struct cast *cast, const struct scene *scene, double *cpu_ns)
{
    for (uint32_t i = 0; scene->slice.probed && i < scene->script.strand_count; i++) {
        const struct strand_facts *strand = &scene->strands[i];
        cpu_ns[strand->kind] += strand->cpu_ns;
        for (size_t j = 0; j < RECORDING_MAX_COUNTERS; j++)
            cast->progress[strand->kind * RECORDING_MAX_COUNTERS + j] += strand->progress[j];
    }
}

static double length_of(const struct slice *slice)
{
    return (double)(slice->end_ns - slice->start_ns);
}

static void build_scenes(struct stage *stage, struct forecast_facts *facts)
{
    struct cast *cast = &stage->cast;
    double recorded_ns = 0;
    for (guint i = 0; i < cast->recording->slices->len; i++) {
        const struct slice *slice = &g_array_index(cast->recording->slices, struct slice, i);
        recorded_ns += slice->use == SLICE_REPLAYED ? length_of(slice) : 0;
    }
    cast->strand_of = g_new0(uint32_t, cast->recording->threads->len);
    g_autofree double *probed_cpu_ns = g_new0(double, cast->kinds.count);
    g_autofree bool *servants = syncs_find_servants(cast->recording);
    for (guint i = 0; i < cast->recording->slices->len; i++) {
        const struct slice *slice = &g_array_index(cast->recording->slices, struct slice, i);
        if (slice->use == SLICE_SAMPLED) {
            /* Between slices, nothing tells the samples that fall in a wait for a GPU. */
            if (!servants)
                take_samples(cast, slice);
            continue;
        }
        struct slice closed = gaps_close(slice, cast->recording->whole);
        if (servants)
            syncs_simplify(&closed, servants);
        uint32_t pieces = (uint32_t)CLAMP(round(PIECES * length_of(slice) / (recorded_ns + 1)), 1, PIECES);
        struct scene scene = {.slice = closed,
                              .piece_ns = (closed.end_ns - closed.start_ns) / pieces + 1,
                              .first_piece = stage->piece_count,
                              .piece_count = pieces};
        steps_build(&scene, cast);
        take_progress(cast, &scene, probed_cpu_ns);
        if (slice->use == SLICE_COUNTED) {
            scene_clear(&scene);
            continue;
        }
        wakes_measure(&scene, cast);
        stage->piece_count += pieces;
        facts->replayed_ns += length_of(&closed);
        facts->paused_ns += length_of(slice) - length_of(&closed);
        g_array_append_val(stage->scenes, scene);
    }
    for (size_t i = 0; i < (size_t)cast->kinds.count * RECORDING_MAX_COUNTERS; i++)
        cast->progress[i] /= probed_cpu_ns[i / RECORDING_MAX_COUNTERS] + 1;
    g_clear_pointer(&cast->strand_of, g_free);
    shares_finish(&cast->shares, cast->recording->stacks->len);
}

/* Returns whether work arrives by the clock. */
static bool write_scripts(struct forecast *forecast)
{
    GArray *scenes = forecast->stage.scenes;
    const struct cast *cast = &forecast->stage.cast;
    for (guint i = 0; i < scenes->len; i++)
        teams_find(&g_array_index(scenes, struct scene, i), cast);
    struct spots spots = spots_find(scenes, cast);
    forecast->waits = waits_find(scenes, cast, &spots);
    bool arrivals = arrivals_find(scenes, cast, &spots, forecast->waits);
    g_free(spots.all);
    g_free(spots.of_sort);
    for (guint i = 0; i < scenes->len; i++)
        tasks_cut(&g_array_index(scenes, struct scene, i));
    return arrivals;
}

/* How long its teams took, by their part in the first point's progress: replayed, and recorded. */
static struct sum scene_lengths(const struct scene *scene, const double *cells, size_t points)
{
    struct sum lengths = {0};
    double progress = 0, replayed_ns = 0;
    for (guint i = 0; i < scene->milestones->len; i++) {
        const struct milestone *milestone = &g_array_index(scene->milestones, struct milestone, i);
        replayed_ns = fmax(replayed_ns, cells[milestone->cell]);
        if (i + 1 < scene->milestones->len && milestone[1].team == milestone->team)
            continue;
        double weight = 0;
        for (size_t j = 0; j < points; j++)
            weight += scene->weights[milestone->team * points + j];
        lengths.total += weight * replayed_ns;
        lengths.count += weight * milestone->recorded_ns;
        progress += weight;
        replayed_ns = 0;
    }
    return progress > 0 ? (struct sum){lengths.total / progress, lengths.count / progress} : lengths;
}

static double point_count(const struct stage *stage, guint point)
{
    const GArray *points = stage->cast.recording->points;
    const struct recorded_point *rule = &g_array_index(points, struct recorded_point, point);
    double count = 0;
    for (guint i = 0; !rule->uncounted && i < stage->scenes->len; i++) {
        const struct scene *scene = &g_array_index(stage->scenes, struct scene, i);
        for (guint j = 0; rule->latency && j < scene->requests->len; j++)
            count += g_array_index(scene->requests, struct request, j).counter == rule->counter + 1;
        for (uint32_t team = 0; !rule->latency && team < scene->script.team_count; team++)
            count += scene->weights[team * points->len + point];
    }
    return count;
}

static void play_baselines(struct forecast *forecast)
{
    struct stage *stage = &forecast->stage;
    struct forecast_facts *facts = &forecast->facts;
    guint points = stage->cast.recording->points->len;
    g_autofree float *unchanged = g_new0(float, stage->cast.shares.sorts->len);
    stage->baselines = g_new(double *, stage->scenes->len);
    double replayed_ns = 0, recorded_ns = 0, cpu_ns = 0, misplaced_ns = 0, throttled_ns = 0, waking_ns = 0;
    for (guint i = 0; i < stage->scenes->len; i++) {
        const struct scene *scene = &g_array_index(stage->scenes, struct scene, i);
        stage->baselines[i] = outcome_replay(scene, &(struct change){.code = unchanged});
        g_autofree double *as_recorded =
            outcome_replay(scene, &(struct change){.code = unchanged, .as_recorded = true});
        struct sum lengths = scene_lengths(scene, as_recorded, points);
        replayed_ns += lengths.total;
        recorded_ns += lengths.count;
        misplaced_ns += scene->misplaced_ns;
        throttled_ns += scene->throttled_ns;
        facts->steps += scene->script.step_count;
        for (uint32_t j = 0; j < scene->script.step_count; j++)
            waking_ns += scene->script.steps[j].depth < DEPTHS ? scene->script.steps[j].waker_ns : 0;
        for (uint32_t j = 0; j < scene->script.strand_count; j++) {
            cpu_ns += scene->strands[j].cpu_ns;
            facts->busy_cpus +=
                scene->strands[j].candidate ? scene->strands[j].cpu_ns / (facts->replayed_ns + 1) : 0;
        }
    }
    facts->fidelity = recorded_ns > 0 ? replayed_ns / recorded_ns : NAN;
    facts->waking = fmin(waking_ns / (facts->busy_cpus * facts->replayed_ns + 1), 1);
    facts->misplaced = misplaced_ns / (cpu_ns + misplaced_ns + 1);
    facts->throttled = throttled_ns / (facts->busy_cpus * facts->replayed_ns + throttled_ns + 1);
    forecast->baseline = outcome_new(stage, NULL);
    for (guint i = 0; i < points; i++) {
        const double *own = forecast->baseline + i * outcome_width(stage);
        double count = point_count(stage, i);
        facts->unit_ns[i] = count > 0 ? own[OUTCOME_TOTAL] / count : NAN;
        facts->p99_ns[i] = own[OUTCOME_P99] > 0 ? own[OUTCOME_P99] : NAN;
    }
}

static void find_open_points(struct forecast *forecast)
{
    const struct stage *stage = &forecast->stage;
    const struct shares *shares = &stage->cast.shares;
    g_autofree float *saved = g_new(float, shares->sorts->len);
    for (guint i = 0; i < shares->sorts->len; i++)
        saved[i] = OPEN_TEST_SAVING;
    g_autofree double *faster = outcome_new(stage, &(struct change){.code = saved});
    const GArray *points = stage->cast.recording->points;
    for (guint i = 0; i < points->len; i++) {
        size_t total = i * outcome_width(stage) + OUTCOME_TOTAL;
        forecast->facts.open[i] = !g_array_index(points, struct recorded_point, i).latency &&
                                  faster[total] > (1 - OPEN_MOST_GAIN) * forecast->baseline[total];
    }
}

struct forecast *forecast_new(const struct recording *recording)
{
    struct forecast *forecast = g_new0(struct forecast, 1);
    struct stage *stage = &forecast->stage;
    stage->cast = (struct cast){.recording = recording, .kinds = kinds_find(recording)};
    stage->cast.progress = g_new0(double, (size_t)stage->cast.kinds.count *RECORDING_MAX_COUNTERS);
    shares_init(&stage->cast.shares);
    stage->scenes = g_array_new(false, false, sizeof(struct scene));
    g_array_set_clear_func(stage->scenes, scene_clear);
    build_scenes(stage, &forecast->facts);
    bool arrivals = write_scripts(forecast);
    play_baselines(forecast);
    if (arrivals)
        find_open_points(forecast);
    forecast_pool(forecast, forecast->facts.steps);
    return forecast;
}

void forecast_pool(struct forecast *forecast, size_t all_steps)
{
    if (!forecast->slopes && all_steps > ALWAYS_REPLAYED_STEPS)
        forecast->slopes = slopes_new(&forecast->stage, forecast->baseline);
}

void forecast_free(struct forecast *forecast)
{
    if (!forecast)
        return;
    struct stage *stage = &forecast->stage;
    slopes_free(forecast->slopes);
    g_free(forecast->baseline);
    g_free(forecast->waits);
    for (guint i = 0; i < stage->scenes->len; i++)
        g_free(stage->baselines[i]);
    g_free(stage->baselines);
    g_array_unref(stage->scenes);
    shares_clear(&stage->cast.shares);
    g_free(stage->cast.progress);
    g_free(stage->cast.kinds.of_thread);
    g_free(forecast);
}

const struct forecast_facts *forecast_facts(const struct forecast *forecast)
{
    return &forecast->facts;
}

const struct stage *forecast_stage(const struct forecast *forecast)
{
    return &forecast->stage;
}

const struct wait_facts *forecast_waits(const struct forecast *forecast)
{
    return forecast->waits;
}

/* How far another recording's gain could lie, as a part of the time. Neighbouring pieces are compared, so
 * that a program's phases do not count as chance. */
static double scatter_reach(const struct stage *stage, const double *before, const double *after)
{
    double before_ns = 0, after_ns = 0, squares = 0, last = 0, count = stage->piece_count;
    if (stage->cast.recording->whole && stage->scenes->len == 1)
        return 0;
    for (uint32_t i = 0; i < stage->piece_count; i++) {
        before_ns += before[OUTCOME_PIECES + i];
        after_ns += after[OUTCOME_PIECES + i];
    }
    for (uint32_t i = 0; i < stage->piece_count; i++) {
        double residual = after[OUTCOME_PIECES + i] - before[OUTCOME_PIECES + i] * after_ns / before_ns;
        squares += i ? (residual - last) * (residual - last) : 0;
        last = residual;
    }
    /* Such differences have about two thirds of the degrees of freedom. */
    return count < ESTIMATE_MIN_TRIALS || before_ns <= 0
               ? NAN
               : estimate_t95(2 * (count - 1) / 3) * sqrt(count * squares / (2 * (count - 1))) / before_ns;
}

static struct estimate within(double gain, double reach)
{
    return (struct estimate){100 * gain, 100 * (gain - reach), gain + reach > 1 ? 100 : 100 * (gain + reach),
                             0};
}

/* What widens the intervals of one question. */
struct unknowns {
    struct saving saving;
    double unplayed_ns; /* of waits: saved, but not replayed */
    double reach;       /* as a part of the gain */
};

static struct answer answer_of(const struct forecast *forecast, const double *before, const double *after,
                               struct unknowns unknowns)
{
    const struct forecast_facts *facts = &forecast->facts;
    struct saving saving = unknowns.saving;
    struct answer answer = {{NAN, NAN, NAN, 0}, {NAN, NAN, NAN, 0}};
    if (!(before[OUTCOME_TOTAL] > 0))
        return answer;
    double gain = 1 - after[OUTCOME_TOTAL] / before[OUTCOME_TOTAL];
    double sampling = saving.ns > 0 ? 2 * saving.error_ns / saving.ns : 0;
    /* Where threads waited for the wrong CPU, a real change moves them, and may bring any part of that. */
    double doubt =
        hypot(unknowns.reach + fabs(1 - (isnan(facts->fidelity) ? 0 : facts->fidelity)), facts->misplaced);
    doubt = hypot(doubt, WAKING_REACH * facts->waking);
    double if_spread = fmin(saving.ns / (facts->replayed_ns * fmax(facts->busy_cpus, 1) + 1), 1);
    double reach = hypot(scatter_reach(&forecast->stage, before, after), sampling * gain) +
                   unknowns.unplayed_ns / (facts->replayed_ns + 1);
    answer.gain = within(gain, hypot(reach, doubt * fmax(fabs(gain), if_spread)));
    /* A loss comes from a changed pattern of wake-ups, of which a replay is least sure. */
    answer.gain.high = answer.gain.high < 0 ? 0 : answer.gain.high;
    if (before[OUTCOME_P99] > 0) {
        double tail = 1 - after[OUTCOME_P99] / before[OUTCOME_P99];
        double chance = fmax(fabs(1 - after[OUTCOME_P99_LOW] / before[OUTCOME_P99_LOW] - tail),
                             fabs(1 - after[OUTCOME_P99_HIGH] / before[OUTCOME_P99_HIGH] - tail));
        answer.p99 = within(tail, hypot(hypot(chance, reach), hypot(sampling, doubt) * tail));
    }
    return answer;
}

/* By stack, or NULL if the waits need no replay. The time that is then left out goes to `unplayed_ns`.
 * A faster kernel is a shorter nap of its GPU. */
static float *waits_saved(const struct forecast *forecast, const struct question *question,
                          double *unplayed_ns)
{
    const struct recording *recording = forecast->stage.cast.recording;
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(struct faster_stack));
    g_array_append_vals(waits, question->waits, question->wait_count);
    for (size_t i = 0; i < question->code_count; i++)
        if (wait_call_at(recording, question->code[i].stack) == WAIT_KERNEL)
            g_array_append_val(waits, question->code[i]);
    const struct faster_stack *shorter = (const void *)waits->data;
    double saved_ns = 0;
    for (guint i = 0; i < waits->len; i++)
        saved_ns += shorter[i].saved * forecast->waits[shorter[i].stack].waited_ns;
    if (saved_ns <= (forecast->slopes ? WAIT_MIN_SHARE * forecast->facts.replayed_ns : 0)) {
        *unplayed_ns = saved_ns;
        return NULL;
    }
    float *saved = g_new0(float, recording->stacks->len);
    for (guint i = 0; i < waits->len; i++)
        saved[shorter[i].stack] = shorter[i].saved;
    return saved;
}

struct estimate forecast_ask(const struct forecast *forecast, const struct question *question,
                             struct answer *answers)
{
    const struct stage *stage = &forecast->stage;
    g_autofree float *saved = g_new(float, stage->cast.shares.sorts->len + 1);
    struct saving saving = shares_saved(&stage->cast.shares, question->code, question->code_count, saved);
    double unplayed_ns = 0;
    g_autofree float *waits = waits_saved(forecast, question, &unplayed_ns);
    int had = (int)MIN(stage->cast.recording->cpus, RECORDING_MAX_CPUS);
    struct change change = {.code = saved,
                            .waits = waits,
                            .more_cpus =
                                question->cpus ? (int)MIN(question->cpus, RECORDING_MAX_CPUS) - had : 0,
                            .unthrottled = question->unthrottled};
    bool code_alone = !waits && !change.more_cpus && !change.unthrottled;
    g_autofree double *outcome =
        forecast->slopes && code_alone ? slopes_outcome(forecast->slopes, saved) : NULL;
    if (!outcome)
        outcome = outcome_new(stage, &change);
    struct unknowns unknowns = {saving, unplayed_ns, change.more_cpus ? CPUS_REACH : FORECAST_REACH};
    size_t width = outcome_width(stage);
    for (guint i = 0; i < stage->cast.recording->points->len; i++)
        answers[i] = answer_of(forecast, forecast->baseline + i * width, outcome + i * width, unknowns);
    double cpu_ns = forecast->facts.busy_cpus * forecast->facts.replayed_ns + 1,
           cpu = fmin(saving.ns / cpu_ns, 1);
    return within(cpu, hypot(2 * saving.error_ns / cpu_ns, FORECAST_REACH * cpu));
}
