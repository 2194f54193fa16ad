/* A nap gets shorter, but for the time that waking takes. A reply comes sooner because its sender's part in
 * it is faster. A wait for a lock ends early, whatever its holder is doing. Waiting for work cannot be made
 * shorter, nor can waiting for the target's other threads: the gain lies in their code. */
#include "model/graph/stages.h"

static void shorten(struct graph_slice *slice, uint32_t step, uint32_t stack, bool runs, double sleep_ns)
{
    table_add(&slice->script.shortenings, step, stack, (float)fmax(sleep_ns, 0), 0, 0, runs);
}

static bool naps(const struct graph_slice *slice, uint32_t index)
{
    return step_at(slice, index)->action == STEP_NAP || step_at(slice, index)->action == STEP_INPUT;
}

/* When the thread last handed something over before this sleep, or else when it fell asleep. */
static int64_t asked_at(const struct graph_slice *slice, uint32_t index)
{
    for (uint32_t i = facts_at(slice, index)->before; i != NO_STEP && !facts_at(slice, i)->slept;
         i = facts_at(slice, i)->before)
        if (step_at(slice, i)->action == STEP_EMIT)
            return facts_at(slice, i)->at_ns;
    return asleep_at(slice, index);
}

/* Goes back from the reply to the request, through whichever threads the sender waited for. `claimed` is by
 * step. */
static void claim_reply(struct graph_slice *slice, uint32_t wait, bool *claimed)
{
    int64_t asked_ns = asked_at(slice, wait);
    for (uint32_t i = step_at(slice, wait)->link; i != NO_STEP && !claimed[i];) {
        const struct step_facts *facts = facts_at(slice, i);
        const struct step *step = step_at(slice, i);
        if (facts->at_ns <= asked_ns || step->lane == step_at(slice, wait)->lane)
            return;
        claimed[i] = true;
        double slept_since_ns = (double)(facts->at_ns - asked_ns) - step->slept_ns;
        shorten(slice, i, facts_at(slice, wait)->stack, slept_since_ns > 0,
                naps(slice, i) ? due_after_ns(facts) + fmin(slept_since_ns, 0) : 0);
        i = facts->slept && step->action == STEP_WAIT ? step->link : facts->before;
    }
}

static bool makes_progress(const struct executor *executor)
{
    bool makes = executor->part != PART_BACKGROUND;
    for (size_t i = 0; i < RECORDING_MAX_COUNTERS; i++)
        makes |= executor->rates[i] > 0;
    return makes;
}

static bool is_idle(const struct graph *graph, const struct graph_slice *slice, uint32_t index,
                    enum wait_call call)
{
    const struct step *step = step_at(slice, index);
    const struct step_facts *facts = facts_at(slice, index);
    if (call == WAIT_KERNEL)
        return false;
    if (!makes_progress(graph_executor(graph, slice, step->lane)))
        return true;
    if (call == WAIT_FILE || call == WAIT_FAULT || call == WAIT_LOCK)
        return false;
    /* A ring's workers in the kernel are threads of the process, and they too wait for the disk. */
    if (call == WAIT_RING)
        return facts->end != ENDED_BY_DEVICE && (facts->end != ENDED_BY_THREAD || step->message);
    if (step->action == STEP_INPUT &&
        graph->script.sources.rows[slice->script.inputs.rows[step->link].source].timings[READING_FAST] !=
            TIMING_CLOSED)
        return true;
    /* A wait for another thread that ran out, and was not begun again, is a sleep. */
    if (call == WAIT_THREAD && facts->end == ENDED_BY_TIMER && step->action != STEP_PLAIN)
        return false;
    return step->action == STEP_PLAIN || facts->end == ENDED_BY_THREAD || call_takes_work(call) ||
           (step->action == STEP_INPUT && call == WAIT_DEADLINE);
}

void waits_find(struct graph *graph, struct graph_slice *slice)
{
    auto_free bool *claimed = zeroed(bool, slice->facts.count);
    /* By lane. A wait for a lock may time out and begin again, as that for Python's GIL does. */
    auto_free float *retried_ns = zeroed(float, slice->lanes.count);
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct step *step = step_at(slice, i);
        const struct step_facts *facts = facts_at(slice, i);
        enum wait_call call = wait_call_at(graph->recording, facts->stack);
        if (!facts->slept || !facts->stack || facts->birth || is_idle(graph, slice, i, call))
            continue;
        struct stack_facts *stack = &graph->script.stacks.rows[facts->stack];
        stack->waits++;
        stack->waited_ns += step->slept_ns;
        stack->for_peers_ns += facts->end == ENDED_BY_PEER ? step->slept_ns : 0;
        stack->for_disks_ns += facts->end == ENDED_BY_DEVICE && facts->blocked ? facts->woken_ns : 0;
        float retried = retried_ns[step->lane];
        if (facts->end == ENDED_BY_THREAD && !step->message)
            table_add(&slice->script.shortenings, i, facts->stack, step->slept_ns + retried, 0, retried,
                      false);
        else if (naps(slice, i))
            table_add(&slice->script.shortenings, i, facts->stack, (float)due_after_ns(facts),
                      step->slept_ns - (float)due_after_ns(facts), 0, false);
        else if (step->action == STEP_WAIT)
            claim_reply(slice, i, claimed);
        retried_ns[step->lane] =
            call == WAIT_LOCK && step->action == STEP_PLAIN ? retried + step->slept_ns : 0;
    }
}
