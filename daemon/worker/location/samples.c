#include "daemon/worker/location/samples.h"

#include "daemon/worker/location/managed.h"
#include "daemon/worker/target/threads.h"
#include "model/spin.h"

#include <string.h>

bool stack_spins(const struct stack *stack)
{
    for (size_t i = 0; i < MIN(stack->depth, SPIN_MOST_FRAMES); i++)
        if (stack->frames[i]->place.spins || site_takes_sample(stack->frames[i]))
            return stack->frames[i]->place.spins;
    return false;
}

void samples_init(struct samples *samples, struct session *session)
{
    samples->session = session;
    samples->fresh = tally_new();
    releases_init(&samples->releases);
    sites_init(&samples->sites, session);
}

void samples_clear(struct samples *samples)
{
    g_hash_table_unref(samples->fresh);
    releases_clear(&samples->releases);
    sites_clear(&samples->sites);
}

static void add_frames(struct samples *samples, struct process *process, const struct sample_record *record,
                       GPtrArray *frames)
{
    struct targets *targets = &samples->session->targets;
    /* Looking for the addresses brings the process's mappings up to date. */
    for (size_t at = 0; process->stale && at < record->depth;) {
        struct managed_frame frame = managed_next(record, &at);
        if (frame.is_address)
            targets_find_code(targets, process, frame.code);
    }
    managed_learn(&samples->sites, process, record);
    for (size_t at = 0; at < record->depth;) {
        struct managed_frame frame = managed_next(record, &at);
        const struct mapping *mapping = frame.is_address ? space_find_code(process->space, frame.code) : NULL;
        if (!frame.is_address || managed_names(process, mapping))
            managed_append(&samples->sites, process, frame, frames);
        else if (mapping || at == 1) /* A caller outside all code is a wrong guess of the unwinder's. */
            g_ptr_array_add(frames, sites_at(&samples->sites, mapping, frame.code));
    }
}

GBytes *samples_add(struct samples *samples, const struct sample_record *record)
{
    struct session *session = samples->session;
    struct targets *targets = &session->targets;
    struct process *process = targets_find(targets, (pid_t)record->head.pid);
    if (!process || samples->releases.replaced || threads_exclude(targets, record->comm))
        return NULL;
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(record->depth);
    if (!record->in_probe)
        add_frames(samples, process, record, frames);
    struct stack *stack =
        g_alloca0(sizeof(*stack) + MIN(frames->len + 2, STACK_MAX_FRAMES) * sizeof(struct site *));
    g_strlcpy(stack->thread, record->comm, sizeof(stack->thread));
    managed_settle(&samples->sites, process, stack->thread, frames);
    /* All that a launched command executes is part of it. */
    if (session->use != TRACER_SURVEY && !releases_note(&samples->releases, process, frames) &&
        !session_launched(session)) {
        samples->releases.replaced = true;
        session_end(session, END_REPLACED);
        return NULL;
    }
    if (session->measuring && !record->place)
        process->program.sampled_ns += (int64_t)session->tracer->control->period_ns;
    for (; stack->depth < MIN(frames->len, STACK_MAX_FRAMES - 1); stack->depth++)
        stack->frames[stack->depth] = frames->pdata[stack->depth];
    if (frames->len && (record->cut || stack->depth < frames->len))
        stack->frames[stack->depth++] = &samples->sites.cut;
    size_t size = sizeof(*stack) + stack->depth * sizeof(struct site *);
    if (!record->place)
        tally_add(samples->fresh, stack, size, 1);
    return g_bytes_new(stack, size);
}
