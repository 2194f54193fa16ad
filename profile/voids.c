#include "profile/voids.h"

#include <glib.h>

static const struct {
    const char *code, *cause;
} causes[] = {
    {"debugger", "the probes were out for a debugger; detach it"},
    {"change-missed", "the ring buffer overflowed and hid a fork, an exec or new code; narrow the target"},
    {"symbols-failed", "the code of a location could not be read; check the binary's debug information"},
    {"paused", "the target was stopped or frozen; keep it running"},
    {"too-many-threads",
     "the target outgrew the room for threads or processes; start the experiment once it has grown"},
    {"stall-cap", "a CPU reached the cap on its stalled time; try smaller --speedups"},
    {"outsiders-waiting",
     "other processes needed the CPUs; profile on a quieter host, or add them with --with"},
    {"brake-refused", "a thread could not be held: it is real-time or on an isolated CPU, or the daemon was "
                      "stopped; leave such threads out with --exclude-thread"},
    {"throttled", "the target's cgroup reached its CPU quota; raise the quota for the experiment"},
    {"cpu-stolen", "the hypervisor took the CPUs away; run for longer, or on a quieter host"},
    {"probes-changed", "probes on hot calls were being removed; run for longer"},
    {"wrapped-duration", "their duration was negative"},
};

const char *voids_cause(const char *code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (g_str_equal(code, causes[i].code))
            return causes[i].cause;
    return "the profiler rejected them, for a reason that a later causalctl may know";
}
