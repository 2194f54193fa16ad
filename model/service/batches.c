/* Each visit of a batch gets a turn with the flush that served it. The replay skips that turn if another
 * flush begins while it queues, so batches grow with the load. */
#include "model/service/writer.h"

void batches_describe(struct traffic_writer *writer, uint32_t site)
{
    struct written_traffic *written = writer->written;
    writer->states[site].first_batch = written->traffic.resources.count;
    for (uint32_t i = 0; i < writer->sites[site].graph->visits.batches.count; i++) {
        table_add(&written->traffic.resources, .holders = 1, .host = writer->states[site].host,
                  .batches = true);
        table_add(&written->origins, site, NONE, NONE);
    }
}

/* A stall comes once, with the visit that led then, whoever leads in the replay. Returns the last leg. */
static uint32_t add_flush(struct traffic_writer *writer, struct visit_at at, struct leg first)
{
    struct traffic *traffic = &writer->written->traffic;
    const struct visits *visits = &writer->sites[at.site].graph->visits;
    const struct visit *visit = site_visit(writer->sites, at);
    const struct batch_facts *batch = &visits->batches.rows[visit->batch - 1];
    struct flush_times took = visits->visits.rows[visit->leader].flush;
    struct leg legs[] = {first, first, first};
    legs[0].run_ns = fminf(took.run_ns, batch->most.run_ns);
    legs[0].begins = true;
    legs[0].flags = LEG_JOINS;
    legs[1].delay_ns = fminf(took.nap_ns, batch->most.nap_ns);
    legs[2].run_ns = visit->flush.run_ns > 0 ? took.run_ns - legs[0].run_ns : 0;
    legs[2].delay_ns = visit->flush.nap_ns > 0 ? took.nap_ns - legs[1].delay_ns : 0;
    for (int i = 0, count = 2 + (legs[2].run_ns + legs[2].delay_ns > 0); i < count; i++) {
        legs[i].after = i ? NO_LEG : first.after;
        legs[i].delay_within = wait_within(writer, first.run_within, at.site, batch->stack);
        legs[i].ends = i + 1 == count;
        uint32_t added = table_grow(&traffic->legs);
        traffic->legs.rows[added] = legs[i];
    }
    return traffic->legs.count - 1;
}

void batches_add(struct traffic_writer *writer, struct visit_at at, uint32_t first, uint32_t endpoint,
                 double weight)
{
    struct traffic *traffic = &writer->written->traffic;
    const struct visits *visits = &writer->sites[at.site].graph->visits;
    const struct visit *visit = site_visit(writer->sites, at);
    struct leg *legs = traffic->legs.rows + first, *served = &legs[visit->served_leg];
    uint32_t sort = bins_sort_flush(writer, at.site, visit, endpoint);
    for (uint32_t i = 0; i < visit->leg_count; i++) {
        const struct visit_leg *own = &visits->legs.rows[visit->first_leg + i];
        legs[i].delay_ns = own->batching ? 0 : legs[i].delay_ns;
        if (weight > 0)
            bins_count(writer, at.site, sort, weight * own->flush_ns, own->first_sample, own->flush_samples);
    }
    bool in_loop = visits->batches.rows[visit->batch - 1].in_loop > 0;
    if (in_loop && !served->begins) {
        served->begins = served[-1].ends = true;
        served->streak = UINT8_MAX;
    }
    served->flags |= in_loop * LEG_HURRIES;
    uint32_t pool = in_loop ? served->pool : writer->states[at.site].first_batch + visit->batch - 1;
    uint32_t last = add_flush(writer, at,
                              (struct leg){.after = first + visit->join_leg,
                                           .bin = sort,
                                           .run_within = served->run_within,
                                           .seat = served->seat,
                                           .pool = pool,
                                           .lock = NO_LOCK,
                                           .streak = UINT8_MAX});
    traffic->legs.rows[first + visit->served_leg].after = last;
}
