/* What it means to make a whole process faster: its code, and its waits for anything but the target's other
 * threads. One that outlives the recording may be a server, whose waits for work stay as they are. */
#include "model/graph/stages.h"

static void shorten(struct graph *graph, struct script_slice *script, struct shortening part)
{
    part.stack = script->lanes.rows[script->steps.rows[part.step].lane].process;
    graph->script.stacks.rows[part.stack].waited_ns += part.sleep_ns;
    table_add(&script->shortenings, part.step, part.stack, part.sleep_ns, 0, 0, false);
}

static bool awaits_outside(const struct graph *graph, const struct graph_slice *slice, uint32_t index)
{
    const struct step *step = step_at(slice, index);
    const struct step_facts *facts = facts_at(slice, index);
    return graph_command(graph, slice, step->lane) && facts->slept && !facts->birth &&
           facts->end != ENDED_BY_THREAD && step->action != STEP_PLAIN;
}

void commands_find(struct graph *graph, struct graph_slice *slice)
{
    struct script_slice *script = &slice->script;
    for (uint32_t i = 0; i < script->lanes.count; i++) {
        const struct recorded_command *command = graph_command(graph, slice, i);
        if (!command)
            continue;
        script->lanes.rows[i].process = command->stack;
        struct stack_facts *stack = &graph->script.stacks.rows[command->stack];
        stack->process = true;
        stack->waited_ns += slice->lanes.rows[i].cpu_ns;
        stack->run_ns += slice->lanes.rows[i].cpu_ns;
    }
    for (uint32_t i = 0, count = script->shortenings.count; i < count; i++) {
        struct shortening part = script->shortenings.rows[i];
        if (lane_of(slice, part.step)->alive && awaits_outside(graph, slice, part.step))
            shorten(graph, script, part);
    }
    for (uint32_t i = 0; i < script->steps.count; i++)
        if (!lane_of(slice, i)->alive && awaits_outside(graph, slice, i))
            shorten(graph, script, (struct shortening){i, .sleep_ns = facts_at(slice, i)->woken_ns});
}
