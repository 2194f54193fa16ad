#include "model/replay/gates.h"

static const struct gate *first_gate(const struct script_slice *slice, uint32_t step)
{
    uint32_t low = 0, high = slice->gates.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (slice->gates.rows[middle].step < step)
            low = middle + 1;
        else
            high = middle;
    }
    return slice->gates.rows + low;
}

bool gates_pass(const struct script_slice *slice, uint32_t step, bool cautious, struct job_state *jobs,
                bool *ends)
{
    const struct gate *first = first_gate(slice, step), *end = first_gate(slice, step + 1);
    for (const struct gate *gate = first; gate < end; gate++)
        if ((gate->kind == GATE_COUNT && jobs[gate->family].freed < gate->value) ||
            (gate->kind == GATE_JOB && !jobs[gate->value].ended && (cautious || !gate->doubtful)))
            return false;
    for (const struct gate *gate = first; gate < end; gate++) {
        if (gate->kind == GATE_FREES || gate->kind == GATE_CLOSES)
            *ends = jobs[gate->value].ended = true;
        jobs[gate->family].freed += gate->kind == GATE_FREES;
    }
    return true;
}
