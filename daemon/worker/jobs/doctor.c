/* `causalctl doctor`: finds out what the kernel allows by trying it, on the worker itself. */
#include "daemon/worker/jobs/jobs.h"
#include "daemon/worker/kernel/probes.h"

#include <string.h>

static void check(struct job *job, const char *name, bool required, bool ok, const char *detail,
                  const char *remedy)
{
    job_emit(job, json_pack("{ss ss sb sb so so}", "type", "check", "name", name, "ok", ok, "required",
                            required, "detail", json_text(detail), "remedy", json_text(ok ? NULL : remedy)));
}

/* An error's text is its cause, a semicolon and its remedy. */
static void check_result(struct job *job, const char *name, int result, const char *success,
                         struct error *error)
{
    char *remedy = result < 0 ? strstr(error->text, "; ") : NULL;
    if (remedy)
        *remedy = '\0';
    check(job, name, true, result == 0, result == 0 ? success : error->text, remedy ? remedy + 2 : NULL);
}

static void ignore(void *owner G_GNUC_UNUSED, const struct record *record G_GNUC_UNUSED)
{
}

static void check_uprobes(struct job *job, struct tracer *tracer, struct error *error)
{
    struct symbols *symbols = symbols_new(&job->options);
    struct prober *prober = NULL;
    struct costs *costs = NULL;
    int result =
        prober_new(tracer, symbols, &prober, error) ?: costs_new(tracer, prober, symbols, &costs, error);
    g_autofree char *detail =
        g_strdup_printf("a probe costs %.1f µs here, or %.1f µs if emulated, and a sample %.1f µs",
                        (double)tracer->control->probe_cost_ns / NS_PER_US,
                        (double)tracer->control->emulated_probe_cost_ns / NS_PER_US,
                        (double)tracer->control->sample_cost_ns / NS_PER_US);
    check_result(job, "uprobes", result, detail, error);
    g_autofree char *cost = g_strdup_printf("a hardware breakpoint costs %.1f µs here",
                                            (double)tracer->control->breakpoint_cost_ns / NS_PER_US);
    check(job, "breakpoints", false, tracer->breakpoints,
          tracer->breakpoints ? cost
                              : "no hardware breakpoints, so a static program, or one that copies its code, "
                                "needs a syscall: point",
          NULL);
    costs_free(costs);
    prober_free(prober);
    symbols_free(symbols);
}

static int try_brakes(struct tracer *tracer, struct error *error)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof(cpus), &cpus);
    struct brakes *brakes = NULL;
    int result = brakes_new(tracer, &cpus, &brakes, error);
    brakes_free(brakes);
    return result;
}

int doctor_run(struct job *job, struct error *error)
{
    struct tracer *tracer = NULL;
    int result = tracer_new(UINT_MAX, ignore, NULL, &tracer, error);
    if (result == 0)
        result = tracer_attach(tracer, HOOKS_LIFECYCLE | HOOKS_SCHEDULER | HOOKS_SAMPLER, error);
    check_result(job, "bpf", result, "the programs load, and sample every CPU", error);
    if (result < 0) {
        tracer_free(tracer);
        return 0;
    }
    check_uprobes(job, tracer, error);
    check(job, "uprobe-multi", false, tracer->multi_links,
          tracer->multi_links ? "probes come and go together"
                              : "probes are removed one by one, which takes seconds",
          "Linux 6.10 or later has it, and 6.6.35 or a later 6.6");
    check(job, "requests", false, tracer->socket_events,
          tracer->socket_events ? "the kernel has tracepoints on sockets"
                                : "no tracepoints on sockets, so no endpoints or capacity are found",
          "Linux 6.3 or later has them");
    check_result(job, "brakes", try_brakes(tracer, error), "pinned real-time threads run", error);
    tracer_free(tracer);
    return 0;
}
