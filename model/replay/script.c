#include "model/replay/script.h"

#include "model/replay/traffic.h"

#include <stddef.h>

#define CAPACITY_SPARE 8 /* entries beyond twice the CPUs */

#define VISIT(member, nested) visitor->table(visitor, &(member), sizeof(*(member).rows), nested)
/* From that member to the end of its struct. */
#define VISIT_REST(owner, first)                                                                             \
    visitor->plain(visitor, &(owner)->first, sizeof(*(owner)) - offsetof(__typeof__(*(owner)), first))

static void slice_visit(struct script_slice *slice, struct visitor *visitor)
{
    VISIT(slice->steps, false);
    VISIT(slice->tasks, false);
    VISIT(slice->lanes, false);
    VISIT(slice->teams, false);
    VISIT(slice->inputs, false);
    VISIT(slice->holds, false);
    VISIT(slice->gates, false);
    VISIT(slice->shortenings, false);
    VISIT(slice->milestones, false);
    VISIT(slice->requests, false);
    VISIT(slice->weights, false);
    VISIT(slice->capacity.running, false);
    VISIT_REST(slice, capacity.cpus);
}

void script_visit(struct script *script, struct visitor *visitor)
{
    VISIT(script->slices, true);
    table_foreach(slice, &script->slices)
        slice_visit(slice, visitor);
    VISIT(script->points, false);
    VISIT(script->sources, false);
    VISIT(script->sorts, false);
    VISIT(script->bins, false);
    VISIT(script->queues, false);
    VISIT(script->samples, false);
    VISIT(script->stacks, false);
    VISIT(script->spinning.kinds, false);
    VISIT(script->spinning.uses, false);
    VISIT_REST(script, spinning.any_spins);
}

void traffic_visit(struct traffic *traffic, struct visitor *visitor)
{
    VISIT(traffic->arrivals, false);
    VISIT(traffic->orders, false);
    VISIT(traffic->legs, false);
    VISIT(traffic->resources, false);
    VISIT(traffic->hosts, false);
    VISIT(traffic->running, false);
    VISIT(traffic->waits, false);
    VISIT(traffic->bins, false);
    VISIT(traffic->samples, false);
    VISIT(traffic->endpoints, false);
    VISIT(traffic->unseen, false);
    VISIT_REST(traffic, span_ns);
}

static void free_table(struct visitor *visitor, void *table, size_t row_size, bool nested)
{
    (void)visitor, (void)row_size;
    if (!nested)
        memory_cleanup(table);
}

static void leave_plain(struct visitor *visitor, void *bytes, size_t size)
{
    (void)visitor, (void)bytes, (void)size;
}

void script_clear(struct script *script)
{
    script_visit(script, &(struct visitor){free_table, leave_plain});
    free(script->slices.rows);
}

void script_slice_clear(struct script_slice *slice)
{
    slice_visit(slice, &(struct visitor){free_table, leave_plain});
}

void traffic_clear(struct traffic *traffic)
{
    traffic_visit(traffic, &(struct visitor){free_table, leave_plain});
}

struct capacity capacity_even(unsigned cpus, float usual, double quota)
{
    struct capacity capacity = {.cpus = cpus, .usual = usual, .quota = quota};
    table_fill(&capacity.running, 2 * cpus + CAPACITY_SPARE);
    for (unsigned i = 0; i < capacity.running.count; i++)
        capacity.running.rows[i] = usual * (float)(i < cpus ? i : cpus);
    return capacity;
}
