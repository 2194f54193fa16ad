/* The naps of one executor at one place are a source. A pause ends some time after it began, so it keeps its
 * length. A deadline or an arrival comes when it comes, so it keeps its end. */
#include "model/graph/evidence.h"

#define DRIFT_CYCLES 16    /* over so many, a period that follows no clock drifts four times as far */
#define RANDOM_SPREAD 0.69 /* of the gaps between random arrivals, over their median */

/* A cycle runs through these steps of one lane. */
struct round {
    const struct graph_slice *slice;
    uint32_t after, last;
};

struct rhythm {
    cycles cycles;
    TABLE(struct round) rounds;
    double sleeps, naps, slept_ns;
    enum wait_call call;
    uint32_t source;
};

typedef TABLE(struct rhythm) rhythms;

static bool may_keep_its_end(const struct graph *graph, const struct graph_slice *slice, uint32_t index)
{
    const struct step_facts *facts = facts_at(slice, index);
    enum wait_call call = wait_call_at(graph->recording, facts->stack);
    return step_at(slice, index)->action == STEP_NAP && facts->slept && facts->waker == NO_STEP &&
           facts->to && !facts->replying && !facts->blocked && call != WAIT_FILE && call != WAIT_FAULT &&
           call != WAIT_KERNEL && call != WAIT_CONNECTED &&
           graph->executors.rows[executor_of(graph, slice, index)].part != PART_BACKGROUND;
}

static void listen_to(const struct graph *graph, const struct graph_slice *slice, GHashTable *numbers,
                      rhythms *all)
{
    g_autoptr(GHashTable) last_numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(uint32_t) lasts = {0}; /* by lane and place, the last nap plus 1 */
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct step_facts *facts = facts_at(slice, i);
        if (!facts->slept)
            continue;
        struct rhythm *rhythm = pair_row(all, numbers, executor_of(graph, slice, i), facts->to);
        rhythm->sleeps++;
        if (!may_keep_its_end(graph, slice, i))
            continue;
        rhythm->naps++;
        rhythm->slept_ns += facts->woken_ns;
        rhythm->call = wait_call_at(graph->recording, facts->stack);
        uint32_t *last = pair_row(&lasts, last_numbers, step_at(slice, i)->lane, facts->to);
        if (*last) {
            double busy_ns = (double)(asleep_at(slice, i) - asleep_at(slice, *last - 1)) -
                             due_after_ns(facts_at(slice, *last - 1));
            table_add(&rhythm->cycles, busy_ns, due_after_ns(facts));
            table_add(&rhythm->rounds, slice, *last - 1, i);
        }
        *last = i + 1;
    }
}

static double length_of(const struct cycle *cycle)
{
    return cycle->busy_ns + cycle->idle_ns;
}

/* Whether the naps end on the ticks of such a clock: what each cycle is off by varies less than the naps do,
 * and does not add up. */
static bool keeps_time(const cycles *all, double tick_ns)
{
    uint32_t span = MIN(all->count / MIN_CASES, DRIFT_CYCLES);
    auto_free doubles single = {0};
    auto_free doubles summed = {0};
    auto_free doubles naps = {0};
    double sum_ns = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        table_add(&single, remainder(length_of(&all->rows[i]), tick_ns));
        table_add(&naps, all->rows[i].idle_ns);
        sum_ns += single.rows[i] - (i >= span ? single.rows[i - span] : 0);
        if (i >= span)
            table_add(&summed, sum_ns);
    }
    double off_ns = spread_of(&single);
    return span >= DRIFT_CYCLES / 4 && off_ns <= spread_of(&naps) &&
           spread_of(&summed) <= sqrt(sqrt(span)) * off_ns;
}

/* The fastest clock whose next tick each nap may have waited for, or 0 if they follow none. */
static double find_tick(const struct rhythm *rhythm, bool *misses)
{
    auto_free doubles lengths = {0};
    table_foreach(cycle, &rhythm->cycles)
        table_add(&lengths, length_of(cycle));
    double usual_ns = median_of(&lengths), longest_ns = 1;
    table_foreach(cycle, &rhythm->cycles) /* less what a timer without a known time was late by */
        longest_ns = fmax(longest_ns, cycle->idle_ns - fmax(length_of(cycle) - usual_ns, 0));
    for (int ticks = (int)CLAMP(usual_ns / longest_ns, 1, MIN_CASES); usual_ns > 0 && ticks > 0; ticks--) {
        double tick_ns = usual_ns / ticks, count = 0, all_ns = 0;
        if (!keeps_time(&rhythm->cycles, tick_ns))
            continue;
        table_foreach(length, &lengths) {
            count += round(*length / tick_ns);
            all_ns += *length;
        }
        *misses = round(lengths.rows[lengths.count - 1 - lengths.count / MIN_CASES] / tick_ns) > 1;
        return all_ns / count;
    }
    return 0;
}

/* The samples of one function in the rounds, against how late each round ended. */
struct delays {
    double samples, squares, products;
    double here; /* in the round being read */
};

static struct evidence evidence_of_delays(const struct delays *delays, struct sum late, double squares,
                                          double cost_ns)
{
    double variance = delays->squares - delays->samples * delays->samples / late.count;
    if (!(variance > 0 && cost_ns > 0))
        return (struct evidence){0.5, INFINITY};
    return (struct evidence){(delays->products - delays->samples * late.total / late.count) / variance /
                                 cost_ns,
                             sqrt(squares / late.count / variance) / cost_ns};
}

static void count_samples(const struct graph *graph, const struct round *round, struct delays *all,
                          double late_ns)
{
    struct delays *any = &all[graph->recording->stacks->len];
    for (int counted = 0; counted <= 1; counted++) {
        for (uint32_t step = round->last; step != round->after; step = facts_at(round->slice, step)->before) {
            for (uint32_t i = facts_at(round->slice, step)->last_sample; i != NO_SAMPLE;
                 i = graph->samples.rows[i].before) {
                struct delays *both[] = {
                    &all[g_array_index(graph->recording->stacks, uint32_t, graph->samples.rows[i].stack)],
                    any};
                for (struct delays **delays = both; delays < both + 2; delays++) {
                    double here = counted * (*delays)->here;
                    **delays = (struct delays){(*delays)->samples + here, (*delays)->squares + here * here,
                                               (*delays)->products + here * late_ns,
                                               counted ? 0 : (*delays)->here + 1};
                }
            }
        }
    }
}

/* A pause that makes up for the work before it, but follows no clock, is timed from some step of its round.
 * Code after that step only shortens the pause. Each sample delays its thread a little, at a random moment,
 * so the code before that step is the code whose samples make the round end later. */
static void find_code_before_start(struct graph *graph, const struct rhythm *rhythm)
{
    const GArray *functions = graph->recording->stacks;
    auto_free doubles lengths = {0};
    table_foreach(cycle, &rhythm->cycles)
        table_add(&lengths, length_of(cycle));
    double usual_ns = median_of(&lengths), most_ns = 2 * spread_of(&lengths), squares = 0;
    auto_free struct delays *all = zeroed(struct delays, functions->len);
    struct sum late = {0};
    for (uint32_t i = 0; i < rhythm->cycles.count; i++) {
        double late_ns = length_of(&rhythm->cycles.rows[i]) - usual_ns;
        if (late_ns > rhythm->slept_ns / rhythm->naps) /* a round was too late for its pause */
            continue;
        late_ns = CLAMP(late_ns, -most_ns, most_ns);
        late = (struct sum){late.total + late_ns, late.count + 1};
        squares += late_ns * late_ns;
        count_samples(graph, &rhythm->rounds.rows[i], all, late_ns);
    }
    struct evidence any = evidence_of_delays(&all[functions->len], late, squares, graph->sample_cost_ns);
    for (guint stack = 1; stack < functions->len; stack++) {
        const struct delays *delays = &all[g_array_index(functions, uint32_t, stack)];
        struct evidence own = evidence_of_delays(delays, late, squares, graph->sample_cost_ns);
        if (!delays->samples)
            continue;
        /* Where its own samples cannot tell, all of them say how much of the code comes before. */
        double prior =
            evidence_fits_open(own) && isfinite(any.error) ? CLAMP(any.figure - any.error, 0, 1) : 0.5;
        double odds = prior * evidence_belief(own), against = (1 - prior) * (1 - evidence_belief(own));
        bool may = evidence_fits_closed(own) &&
                   !(any.figure + 2 * any.error < delays->samples / all[functions->len].samples);
        bool sure = !evidence_fits_open(own);
        graph->script.stacks.rows[stack].belief =
            (struct belief){sure,
                            sure  ? 1
                            : may ? (float)(odds / (odds + against + 1e-9))
                                  : 0,
                            sure || may};
    }
}

/* Random arrivals leave no trace in the lengths of cycles. A call that sleeps for a length is none. */
static bool may_be_random(const struct rhythm *rhythm)
{
    auto_free doubles naps = {0};
    table_foreach(cycle, &rhythm->cycles)
        table_add(&naps, cycle->idle_ns);
    double median_ns = median_of(&naps);
    return rhythm->call != WAIT_SLEEP && spread_of(&naps) > RANDOM_SPREAD / 2 * median_ns;
}

static uint32_t judge(struct graph *graph, const struct rhythm *rhythm)
{
    const struct belief either = {0, 0.5F, 1};
    /* Naps among many other sleeps are timeouts. */
    if (!rhythm->naps || rhythm->naps < ROUNDS_SHARE * rhythm->sleeps ||
        (rhythm->cycles.count < MIN_CASES && rhythm->call != WAIT_DEADLINE))
        return SOURCE_REPLIES;
    bool misses = false;
    double tick_ns = find_tick(rhythm, &misses);
    if (tick_ns > 0)
        return source_add(graph,
                          (struct source){{TIMING_OPEN, misses ? TIMING_CLOCK : TIMING_OPEN}, (float)tick_ns},
                          either, rhythm->slept_ns);
    struct evidence lengths = evidence_of_lengths(&rhythm->cycles);
    struct source both = {{TIMING_OPEN, TIMING_CLOSED}, 0};
    if (!evidence_fits_closed(lengths)) {
        find_code_before_start(graph, rhythm);
        return source_add(graph, both, (struct belief){0, 0, 1}, rhythm->slept_ns);
    }
    if (may_be_random(rhythm) || (evidence_fits_open(lengths) && rhythm->call != WAIT_SLEEP))
        return source_add(graph, both, either, rhythm->slept_ns);
    return SOURCE_REPLIES;
}

void timers_find(struct graph *graph)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free rhythms all = {0};
    table_foreach(slice, &graph->slices)
        listen_to(graph, slice, numbers, &all);
    table_foreach(stack, &graph->script.stacks)
        stack->belief.likely = stack == graph->script.stacks.rows ? stack->belief.likely : NAN;
    table_foreach(rhythm, &all) {
        rhythm->source = judge(graph, rhythm);
        free(rhythm->cycles.rows);
        free(rhythm->rounds.rows);
    }
    table_foreach(stack, &graph->script.stacks)
        stack->belief = isnan(stack->belief.likely) ? graph->script.stacks.rows[0].belief : stack->belief;
    table_foreach(slice, &graph->slices) {
        for (uint32_t i = 0; i < slice->facts.count; i++) {
            uint32_t source =
                may_keep_its_end(graph, slice, i)
                    ? pair_row(&all, numbers, executor_of(graph, slice, i), facts_at(slice, i)->to)->source
                    : SOURCE_REPLIES;
            if (source != SOURCE_REPLIES)
                slice_await_input(slice, i, source, NO_STEP);
        }
    }
}
