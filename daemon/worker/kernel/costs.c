/* Measures, on the worker itself, what a sample and a probe cost. That is a microsecond or two on bare
 * metal and ten times as much under nested virtualisation, and it changes with the host's load. BPF
 * counts it as paid, so that it does not dilute the gains. */
#include "base/order.h"
#include "base/proc.h"
#include "daemon/worker/kernel/loaded.h"
#include "daemon/worker/kernel/probes.h"

#include <link.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define FIRST_MEASUREMENTS 9
#define PROBE_HITS 4
#define COSTS_MEMORY 15

struct cost {
    int64_t recent_ns[COSTS_MEMORY];
    size_t count;
};

struct costs {
    struct tracer *tracer;
    struct probe_set *own_probe, *own_breakpoint;
    struct cost sample, sample_exit, probe, emulated_probe, breakpoint;
};

/* The kernel single-steps the probed instruction of one, and emulates that of the other. They are hidden,
 * since on arm64 binutils 2.40 gives a local symbol a wrong entry in the GOT. */
__attribute__((visibility("hidden"))) void costs_stepped(void);
__attribute__((visibility("hidden"))) void costs_emulated(void);
__attribute__((visibility("hidden"))) void costs_breakpoint(void);
#define FUNCTION(name, code)                                                                                 \
    ".pushsection .text; .balign 4; .type " name ", %function; " name ": .cfi_startproc; " code              \
    "; ret; .cfi_endproc; .size " name ", . - " name "; .popsection;"
#ifdef __aarch64__
#define PROBED_AT 4 /* after the landing pad, `bti c`, that a call through a pointer may need */
__asm__(FUNCTION("costs_stepped", "hint #34; mov x0, #0") FUNCTION("costs_emulated", "hint #34; adr x0, ."));
#else
#define PROBED_AT 0
__asm__(FUNCTION("costs_stepped", "xor %eax, %eax") FUNCTION("costs_emulated", "nop"));
#endif
__asm__(FUNCTION("costs_breakpoint", "nop"));

static int find_bias(struct dl_phdr_info *program, size_t size G_GNUC_UNUSED, void *bias)
{
    *(uint64_t *)bias = program->dlpi_addr;
    return 1;
}

static int open_own_module(struct symbols *symbols, const struct module **module, struct error *error)
{
    g_autofree char *maps = proc_read(getpid(), "maps"), *path = g_file_read_link("/proc/self/exe", NULL);
    /* The program's own headers come first. */
    char *rest;
    uint64_t start = strtoull(maps, &rest, 16), end = strtoull(rest + 1, NULL, 16);
    return symbols_open(symbols, getpid(), start, end, path, module, error);
}

/* Returns the mean of the recent ones, but for the highest quarter, where something else got in between. */
static int64_t cost_add(struct cost *cost, int64_t measured_ns)
{
    cost->recent_ns[cost->count++ % COSTS_MEMORY] = measured_ns;
    int64_t sorted[COSTS_MEMORY];
    size_t known = MIN(cost->count, COSTS_MEMORY);
    memcpy(sorted, cost->recent_ns, sizeof(sorted));
    qsort(sorted, known, sizeof(sorted[0]), int64s_ascending);
    int64_t sum_ns = 0, kept = (int64_t)(known - (known + 2) / 4);
    for (int64_t i = 0; i < kept; i++)
        sum_ns += sorted[i];
    return sum_ns / MAX(kept, 1);
}

static int64_t time_probe(void (*probed)(void))
{
    probed();
    int64_t start_ns = now_ns();
    for (int i = 0; i < PROBE_HITS; i++)
        probed();
    return (now_ns() - start_ns) / PROBE_HITS;
}

static long preemptions(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

/* Watches the clock for the gap in which this CPU takes a sample. On a busy CPU the interrupt often ends the
 * worker's turn too, and that gap is another thread's time. */
static void time_sample(struct costs *costs)
{
    const struct tracer *tracer = costs->tracer;
    const volatile __s64 *ticked_ns = &tracer->cpus[sched_getcpu()].ticked_ns;
    long preempted = preemptions();
    int64_t before_ns = now_ns(), limit_ns = before_ns + 2 * (int64_t)tracer->control->period_ns;
    for (int64_t after_ns; (after_ns = now_ns()) < limit_ns; before_ns = after_ns) {
        int64_t tick_ns = *ticked_ns;
        if (tick_ns < before_ns || tick_ns > after_ns)
            continue;
        if (preemptions() != preempted && costs->sample.count)
            return;
        tracer->control->sample_cost_ns = cost_add(&costs->sample, after_ns - before_ns);
        tracer->control->sample_exit_ns = cost_add(&costs->sample_exit, after_ns - tick_ns);
        return;
    }
}

void costs_update_probes(struct costs *costs)
{
    costs->tracer->control->probe_cost_ns = cost_add(&costs->probe, time_probe(costs_stepped));
    costs->tracer->control->emulated_probe_cost_ns =
        cost_add(&costs->emulated_probe, time_probe(costs_emulated));
    if (costs->tracer->breakpoints)
        costs->tracer->control->breakpoint_cost_ns =
            cost_add(&costs->breakpoint, time_probe(costs_breakpoint));
}

void costs_update(struct costs *costs)
{
    costs_update_probes(costs);
    if (costs->tracer->hooks & (HOOKS_SAMPLER | HOOKS_STACKS))
        time_sample(costs);
}

int costs_new(struct tracer *tracer, struct prober *prober, struct symbols *symbols, struct costs **costs,
              struct error *error)
{
    struct costs made = {.tracer = tracer};
    const struct module *module;
    int result = open_own_module(symbols, &module, error);
    if (result < 0)
        return result;
    uint64_t bias;
    dl_iterate_phdr(find_bias, &bias);
    const struct probe both[] = {
        {.at = {.address = (uintptr_t)costs_stepped + PROBED_AT - bias, .site = SITE_INSTRUCTION}},
        {.at = {.address = (uintptr_t)costs_emulated + PROBED_AT - bias, .site = SITE_INSTRUCTION}}};
    g_autoptr(GArray) probes =
        g_array_append_vals(g_array_new(false, false, sizeof(both[0])), both, G_N_ELEMENTS(both));
    struct error reason;
    result = probe_set_attach(prober, PROGRAM_PROGRESS, module, getpid(), probes, &made.own_probe, &reason);
    if (result < 0)
        return error_set(error, result, "%s; uprobes need CONFIG_UPROBE_EVENTS and CAP_SYS_ADMIN",
                         reason.text);
    /* Some hypervisors accept a breakpoint, and never raise it. */
    g_array_set_size(probes, 1);
    g_array_index(probes, struct probe, 0).at.address = (uintptr_t)costs_breakpoint;
    if (probe_set_break(prober, getpid(), 0, probes, &made.own_breakpoint, &reason) == 0)
        costs_breakpoint();
    tracer->breakpoints = tracer->loaded->bpf->bss->breakpoint_seen;
    for (int i = 0; i < FIRST_MEASUREMENTS; i++)
        costs_update(&made);
    *costs = g_memdup2(&made, sizeof(made));
    return 0;
}

void costs_free(struct costs *costs)
{
    if (!costs)
        return;
    probe_set_close(costs->own_probe);
    probe_set_close(costs->own_breakpoint);
    g_free(costs);
}
