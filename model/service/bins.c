/* Learns the shares of each endpoint from its own samples. Legs of one sort share theirs, and sorts that can
 * expect too few are put together, but never with another endpoint's. */
#include "model/service/writer.h"

enum phase {
    PHASE_LOCKED = 1,
    PHASE_REPLIED = 2,
    PHASE_FLUSH = 4,
    PHASES,
};

static uint32_t sort_of(struct traffic_writer *writer, uint32_t site, const struct visit *visit,
                        uint32_t endpoint, uint32_t pool, enum phase phase, float run_ns)
{
    const struct site *own = &writer->sites[site];
    struct leg_sort sort = {.endpoint = endpoint, .site = site};
    sort.levels[SORT_FAMILY] = pair_number(writer->numbers[SORT_FAMILY], endpoint,
                                           PHASES * (writer->states[site].first_pool + pool) + phase);
    sort.levels[SORT_LABEL] = pair_number(writer->numbers[SORT_LABEL], sort.levels[SORT_FAMILY],
                                          own->labels[own->graph->visits.asks.rows[visit->first_ask].label]);
    sort.levels[SORT_LENGTH] =
        pair_number(writer->numbers[SORT_LENGTH], sort.levels[SORT_LABEL],
                    run_ns < SORT_BY_LENGTH_NS ? 0 : g_bit_storage((gulong)(run_ns / SORT_BY_LENGTH_NS)));
    if (sort.levels[SORT_LENGTH] == writer->sorts.count) {
        table_grow(&writer->sorts);
        writer->sorts.rows[sort.levels[SORT_LENGTH]] = sort;
    }
    return sort.levels[SORT_LENGTH];
}

uint32_t bins_sort_leg(struct traffic_writer *writer, uint32_t site, const struct visit *visit,
                       const struct visit_leg *leg, uint32_t endpoint)
{
    bool replied =
        leg - writer->sites[site].graph->visits.legs.rows > visit->first_leg + visit->reply_legs[REPLY_LAST];
    return sort_of(writer, site, visit, endpoint, leg->pool,
                   PHASE_LOCKED * (leg->lock != NONE) + PHASE_REPLIED * replied, leg->run_ns - leg->flush_ns);
}

uint32_t bins_sort_flush(struct traffic_writer *writer, uint32_t site, const struct visit *visit,
                         uint32_t endpoint)
{
    return sort_of(writer, site, visit, endpoint,
                   writer->sites[site].graph->visits.batches.rows[visit->batch - 1].pool, PHASE_FLUSH, 0);
}

void bins_count(struct traffic_writer *writer, uint32_t site, uint32_t sort, double run_ns,
                uint32_t first_sample, uint32_t sample_count)
{
    const struct graph *graph = writer->sites[site].graph;
    struct site_state *state = &writer->states[site];
    writer->sorts.rows[sort].run_ns += run_ns;
    writer->sorts.rows[sort].samples += sample_count;
    for (uint32_t i = first_sample; i < first_sample + sample_count; i++) {
        samples_list(&state->samples, graph, graph->visits.samples.rows[i], sort);
        state->placed[graph->visits.samples.rows[i]] = true;
    }
}

/* By sort, its bin. As in model/graph/sorts.c, it goes by the samples that a bin can expect. Free it. */
static uint32_t *choose_bins(struct traffic_writer *writer)
{
    struct traffic *traffic = &writer->written->traffic;
    auto_free struct sum *sampling = zeroed(struct sum, writer->count);
    table_foreach(sort, &writer->sorts)
        sampling[sort->site] = (struct sum){sampling[sort->site].total + sort->run_ns,
                                            sampling[sort->site].count + sort->samples};
    uint32_t *bins = zeroed(uint32_t, writer->sorts.count);
    auto_free bool *settled = zeroed(bool, writer->sorts.count);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free doubles expected = {0};
    for (unsigned level = SORT_LEVELS; level-- > 0;) {
        for (uint32_t i = 0; i < writer->sorts.count; i++) {
            const struct leg_sort *sort = &writer->sorts.rows[i];
            if (settled[i])
                continue;
            double *samples = pair_row(&expected, numbers, level, sort->levels[level]);
            *samples += sort->run_ns * sampling[sort->site].count / (sampling[sort->site].total + 1);
            bins[i] = samples - expected.rows;
        }
        for (uint32_t i = 0; i < writer->sorts.count; i++)
            settled[i] = expected.rows[bins[i]] >= MIN_CASES;
    }
    g_hash_table_remove_all(numbers);
    for (uint32_t i = 0; i < writer->sorts.count; i++) {
        const struct leg_sort *sort = &writer->sorts.rows[i];
        struct traffic_bin *bin = pair_row(&traffic->bins, numbers, 0, bins[i]);
        *bin = (struct traffic_bin){bin->run_ns + sort->run_ns, 0, sort->endpoint, sort->levels[SORT_FAMILY]};
        bins[i] = bin - traffic->bins.rows;
    }
    return bins;
}

/* A sample in a slice that is in no visit is the background's. Any other that no request has is a stray. */
static void add_samples(struct traffic_writer *writer, uint32_t index, const uint32_t *bins)
{
    struct traffic *traffic = &writer->written->traffic;
    struct site_state *state = &writer->states[index];
    const struct graph *graph = writer->sites[index].graph;
    auto_free bool *visiting = zeroed(bool, graph->samples.count);
    table_foreach(sample, &graph->visits.samples)
        visiting[*sample] = true;
    table_foreach(sample, &state->samples)
        sample->sort = bins[sample->sort];
    for (uint32_t i = 0; i < graph->samples.count; i++)
        if (!state->placed[i])
            samples_list(&state->samples, graph, i,
                         visiting[i] || graph->samples.rows[i].sort == NO_SORT
                             ? NO_SORT
                             : traffic->hosts.rows[state->host].background_bin);
    samples_place_strays(&state->samples);
    table_foreach(sample, &state->samples) {
        if (sample->sort == NO_SORT)
            continue;
        table_add(&traffic->samples, writer->sites[index].first_path + sample->stack - 1, sample->sort);
        traffic->bins.rows[sample->sort].samples++;
    }
}

void bins_fill(struct traffic_writer *writer)
{
    struct traffic *traffic = &writer->written->traffic;
    auto_free uint32_t *bins = choose_bins(writer);
    table_foreach(leg, &traffic->legs)
        leg->bin = bins[leg->bin];
    traffic->family_count = g_hash_table_size(writer->numbers[SORT_FAMILY]);
    table_foreach(host, &traffic->hosts)
        host->background_bin = table_add(&traffic->bins, 1e9 * host->background, 0, traffic->endpoints.count,
                                         traffic->family_count++);
    group_foreach(i, writer) add_samples(writer, i, bins);
}
