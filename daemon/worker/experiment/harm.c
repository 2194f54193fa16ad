#include "daemon/worker/experiment/harm.h"

#define READING_NS (100 * NS_PER_MS)

struct cpu_meter {
    uint64_t samples, probes_ns; /* hooks included */
    uint32_t call_hits[CALLS_MAX];
};

struct loss {
    int64_t standing_ns;
    int64_t passing_ns; /* to probes that have been dropped since */
};

static uint64_t probes_ns(const struct cpu_state *cpu)
{
    return cpu->counts.probes_ns + cpu->counts.hooks_ns + cpu->counts.gpu_probes_ns;
}

void harm_init(struct harm *harm, const struct tracer *tracer)
{
    *harm =
        (struct harm){.cpus = g_new0(struct cpu_meter, tracer->cpu_count), .read_ns = now_ns(), .own_ns = -1};
    /* A recording that came first has its own account. */
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
        harm->cpus[cpu] = (struct cpu_meter){.samples = tracer->cpus[cpu].counts.samples,
                                             .probes_ns = probes_ns(&tracer->cpus[cpu])};
}

void harm_clear(struct harm *harm)
{
    g_clear_pointer(&harm->cpus, g_free);
}

static struct loss read_cpu(struct cpu_meter *meter, const struct cpu_state *cpu,
                            const struct call_probes *probes)
{
    const struct control *control = probes->session->tracer->control;
    struct cpu_meter before = *meter;
    meter->samples = cpu->counts.samples;
    meter->probes_ns = probes_ns(cpu);
    struct loss loss = {.standing_ns = (int64_t)((meter->samples - before.samples) * control->sample_cost_ns +
                                                 meter->probes_ns - before.probes_ns)};
    for (size_t row = 0; row < call_count; row++) {
        meter->call_hits[row] = cpu->call_hits[row];
        int64_t hits = meter->call_hits[row] - before.call_hits[row];
        *(probes->dropped & 1U << calls[row].family ? &loss.passing_ns : &loss.standing_ns) +=
            hits * (int64_t)control->probe_cost_ns;
    }
    return loss;
}

/* The CPU that lost most counts, since its thread may be the one that all others wait for. */
void harm_read(struct harm *harm, const struct call_probes *probes, struct pacer *pacer)
{
    const struct tracer *tracer = probes->session->tracer;
    int64_t now = now_ns();
    if (now - harm->read_ns < READING_NS)
        return;
    struct loss most = {0};
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
        struct loss loss = read_cpu(&harm->cpus[cpu], &tracer->cpus[cpu], probes);
        most = (struct loss){MAX(most.standing_ns, loss.standing_ns), MAX(most.passing_ns, loss.passing_ns)};
    }
    pacer_stand(pacer, most.standing_ns, harm->read_ns, now);
    if (most.passing_ns)
        pacer_spend(pacer, most.passing_ns, now);
    double own_ns = probes->session->effort.taken_ns;
    if (harm->own_ns >= 0)
        pacer_work(pacer, (int64_t)(own_ns - harm->own_ns), now);
    harm->own_ns = own_ns;
    harm->lost_ns += MIN(most.standing_ns + most.passing_ns, now - harm->read_ns);
    harm->read_ns = now;
}
