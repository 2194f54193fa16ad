#include "daemon/worker/experiment/diagnose.h"

#include "daemon/worker/target/load.h"

#define MOSTLY_IDLE_CPUS 0.5
#define IDLE_OUTSIDE_SHARE 0.5
#define OUTSIDE_SHARE 0.1
#define HOT_PROBE_SHARE 0.05
#define CONVOY_SHARE 0.02
#define MISPLACED_SHARE 0.05
#define SHORT_SEGMENT_NS (150 * NS_PER_US) /* a few wake-ups of an idle virtual CPU */
#define SHORT_THREAD_NS (50 * NS_PER_MS)   /* the scheduler takes some milliseconds to move a thread */
#define MIN_SAMPLED_NS (200 * NS_PER_MS)
#define BRIEF_LIVES 20
#define MANY_THREADS 20

static bool measures_throughput(const struct progress *progress)
{
    for (size_t i = 0; i < progress->count; i++)
        if (!progress->points[i].kind->latency)
            return true;
    return false;
}

/* Whatever is not held looks faster too, so time spent waiting for it shows as a gain that is none. */
static void diagnose_load(const struct baseline_totals *baseline, const struct progress *progress,
                          int64_t gpu_wait_ns, struct writer *writer)
{
    if (!baseline->trials || !measures_throughput(progress))
        return;
    double cpus = (double)baseline->counts.sampled_ns / (double)baseline->real_ns;
    cpus += (double)gpu_wait_ns / (double)session_elapsed_ns(progress->session);
    double outside = (double)baseline->counts.outside_wait_ns /
                     (double)MAX(baseline->counts.progress_thread_ns, (uint64_t)baseline->real_ns);
    if (cpus < LOAD_IDLE_CPUS || (cpus < MOSTLY_IDLE_CPUS && outside > IDLE_OUTSIDE_SHARE))
        writer_warn(writer, "idle-target",
                    "the target is mostly idle (%.2f CPUs busy), so its throughput is set from outside and "
                    "the gains may be false; "
                    "raise the load, hold the load generator with --with PID, or measure --latency",
                    cpus);
    else if (outside > OUTSIDE_SHARE)
        writer_warn(writer, "outside-bottleneck",
                    "the target spends %.0f%% of its time waiting for other processes or devices, so "
                    "throughput gains may be too high; "
                    "hold those processes with --with PID, or measure --latency",
                    100 * outside);
}

/* Where the scheduler's own doings are a large part of the time, a real speedup changes them too. */
static void diagnose_scheduling(const struct baseline_totals *baseline, struct writer *writer)
{
    if (baseline->counts.sampled_ns < MIN_SAMPLED_NS)
        return;
    double misplaced = (double)baseline->counts.misplaced_ns / (double)baseline->real_ns;
    uint64_t thread_ns = baseline->counts.sampled_ns / MAX(baseline->counts.new_threads, 1);
    if (misplaced > MISPLACED_SHARE)
        writer_warn(writer, "threads-misplaced",
                    "new threads wait behind their creator while a CPU is idle, for %.0f%% of the time; the "
                    "gains leave that out and can be off by as much; a pool of threads avoids it",
                    100 * misplaced);
    /* Sampling can itself cure the misplacement, so that baselines show none. */
    else if (baseline->counts.new_threads >= MANY_THREADS && thread_ns < SHORT_THREAD_NS)
        writer_warn(
            writer, "threads-misplaced",
            "a thread is started for each %.1f ms of work; the CPU that it gets can change with a real "
            "speedup, so the gains can be off by ten points; a pool of threads avoids it",
            (double)thread_ns / NS_PER_MS);
    uint64_t segment_ns = baseline->counts.sampled_ns / MAX(baseline->counts.segments, 1);
    if (segment_ns < SHORT_SEGMENT_NS)
        writer_warn(
            writer, "short-rounds",
            "threads run for only %.0f µs between waits, so a real speedup also changes what waking "
            "up costs, and the gains can be off by several points; check a change with `causalctl diff`",
            (double)segment_ns / NS_PER_US);
}

static void diagnose_convoys(const struct cpu_counts *counts, struct writer *writer)
{
    double share = (double)counts->convoy_ns / (double)MAX(counts->progress_thread_ns, MIN_SAMPLED_NS);
    if (share > CONVOY_SHARE)
        writer_warn(writer, "held-sleepers",
                    "many threads sleep and wake by themselves, and trials make them queue for each other "
                    "for %.0f%% of their time, so the gains of trials are too low or even negative; use "
                    "--method forecast",
                    100 * share);
}

/* Unlike samples and probes, hooks do not count as paid, so they dilute every gain. */
static void diagnose_hooks(const struct session *session, struct writer *writer)
{
    const struct tracer *tracer = session->tracer;
    uint64_t most_ns = 0;
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
        most_ns = MAX(most_ns, tracer->cpus[cpu].counts.hooks_ns);
    double share = (double)most_ns / (double)MAX(session_elapsed_ns(session), MIN_SAMPLED_NS);
    if (share > HOT_PROBE_SHARE)
        writer_warn(writer, "hot-hooks",
                    "the target calls the kernel so often that watching it takes %.0f%% of a CPU and changes "
                    "how its work is batched, so the gains can be several points too low; check a change "
                    "with `causalctl diff`",
                    100 * share);
}

static void diagnose_points(const struct findings *findings, const struct progress *progress,
                            const struct cpu_counts *counts, struct writer *writer)
{
    if (findings->thin_trials * 4 > findings->trials ||
        (findings->baseline.trials &&
         findings->baseline.real_ns / (int64_t)findings->baseline.trials > NS_PER_S))
        writer_warn(writer, "few-progress-events",
                    "progress events are so rare that trials are few or thin; choose a more frequent point "
                    "from `causalctl points`, or a longer --duration");
    double probe_share = (double)counts->probes_ns / (double)MAX(counts->sampled_ns, MIN_SAMPLED_NS);
    if (probe_share > HOT_PROBE_SHARE)
        writer_warn(
            writer, "hot-progress-point",
            "probing the progress point takes %.0f%% of the target's time, so the gains can be far too "
            "low; a rarer point or a syscall: point disturbs less",
            100 * probe_share);
    if (findings->unpaired_trials * 2 > findings->trials)
        writer_warn(writer, "latency-unpaired",
                    "requests overlap or change threads, and the first arguments of BEGIN and END do not "
                    "tell them apart, "
                    "so latency is taken from the number in flight; if the queue never empties, "
                    "those older than the attach are missed and gains are too high: let it drain once");
    if (findings->trials && progress->triggers.refusal.text[0])
        writer_warn(writer, "probe-refused", "some progress went uncounted: %s",
                    progress->triggers.refusal.text);
    /* If all progress comes from threads that live on, those that end have none to lose. */
    if (progress->session->targets.brief_lives > BRIEF_LIVES &&
        (counts->progress_exits || !progress_was_made(progress)))
        writer_warn(writer, "brief-processes",
                    "some processes ended before they could be probed, so their progress went uncounted; use "
                    "a syscall: point, or one in their parent");
}

void diagnose(const struct findings *findings, const struct progress *progress, int64_t gpu_wait_ns,
              struct writer *writer)
{
    const struct session *session = progress->session;
    struct cpu_counts counts = tracer_counts(session->tracer);
    diagnose_load(&findings->baseline, progress, gpu_wait_ns, writer);
    diagnose_scheduling(&findings->baseline, writer);
    diagnose_convoys(&counts, writer);
    diagnose_hooks(session, writer);
    diagnose_points(findings, progress, &counts, writer);
    if (findings->trials && symbols_failure(session->symbols))
        writer_warn(writer, "symbols-failed", "some code is left out or nameless: %s",
                    symbols_failure(session->symbols));
    if (counts.lost_records)
        writer_warn(writer, "lost-records",
                    "the ring buffer overflowed, so sample shares and waits are incomplete; the trials that "
                    "count are not affected");
}
