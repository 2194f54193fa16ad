#include "model/graph/builder.h"

void actor_free(void *actor)
{
    g_array_unref(((struct actor *)actor)->stacks);
    g_queue_clear(&((struct actor *)actor)->launches);
    g_free(actor);
}

struct actor *actor_of(struct builder *builder, uint32_t thread)
{
    if (builder->cast->strand_of[thread])
        return builder->actors->pdata[builder->cast->strand_of[thread] - 1];
    struct actor *actor = g_new(struct actor, 1);
    *actor = (struct actor){.strand = builder->strands->len,
                            .stacks = g_array_new(false, false, sizeof(uint32_t)),
                            .piece = builder->scene->first_piece,
                            .wake_event = NO_EVENT};
    actor->last_step = actor->timeouts = actor->delivery = NO_STEP;
    for (size_t i = 0; i < RECORDING_MAX_COUNTERS; i++)
        actor->begun[i] = actor->after_end[i] = NO_STEP;
    g_ptr_array_add(builder->actors, actor);
    builder->cast->strand_of[thread] = builder->actors->len;
    enum thread_role role =
        g_array_index(builder->cast->recording->threads, struct recorded_thread, thread).role;
    struct strand_facts facts = {
        thread, builder->cast->kinds.of_thread[thread], NO_STEP, role == THREAD_CANDIDATE, true, false, 0,
        {0}};
    g_array_append_val(builder->strand_facts, facts);
    g_array_append_val(builder->strands, ((struct strand){0}));
    return actor;
}

uint32_t actor_cut(struct builder *builder, struct actor *actor, uint32_t place, enum step_action action)
{
    struct shares *shares = &builder->cast->shares;
    struct strand_facts *strand = strand_of(builder, actor);
    double run_ns = clean_cpu_ns(actor);
    struct sort_key key = {strand->kind, actor->from, place, 0};
    uint32_t index = builder->steps->len, sort = shares_sort(shares, key, run_ns, actor->stacks->len);
    for (guint i = 0; i < actor->stacks->len; i++) {
        uint32_t stack = g_array_index(actor->stacks, uint32_t, i);
        struct share_sample sample = {strand->kind,
                                      g_array_index(builder->cast->recording->stacks, uint32_t, stack), stack,
                                      builder->scene->slice.use == SLICE_REPLAYED ? sort : NO_SORT};
        g_array_append_val(shares->samples, sample);
    }
    struct step step = {.run_ns = (float)run_ns,
                        .recorder_ns = (float)(actor->cpu_ns - run_ns),
                        .next = NO_STEP,
                        .link = NO_STEP,
                        .sort = sort,
                        .cell = NO_CELL,
                        .action = action,
                        .depth = DEPTHS};
    struct step_facts facts = {.at_ns = builder->now_ns, .strand = actor->strand, .event = NO_EVENT};
    g_array_append_val(builder->steps, step);
    g_array_append_val(builder->facts, facts);
    if (actor->last_step == NO_STEP)
        strand->first_step = index;
    else
        step_at(builder, actor->last_step)->next = index;

    strand->cpu_ns += run_ns;
    actor->gap_ns += run_ns;
    actor->last_step = index;
    actor->cpu_ns = actor->recorder_ns = 0;
    actor->from = place;
    actor->piece = scene_piece(builder->scene, builder->now_ns);
    g_array_set_size(actor->stacks, 0);
    if (action != STEP_NAP && action != STEP_PLAIN && action != STEP_WAIT)
        actor->timeouts = NO_STEP;
    return index;
}
