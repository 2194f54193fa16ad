#include "daemon/worker/target/effort.h"

#include "base/cpu.h"
#include "daemon/worker/kernel/counts.h"
#include "daemon/worker/kernel/host.h"

#include <unistd.h>

/* Of the bound. Samples have a third, and so have the hooks, which are not attached while it yields. */
#define PROMPT_PART (1.0 / 3)
#define YIELDING_PART (1.0 / 2) /* the scheduler takes a moment to act on a weight */
#define SAVINGS_NS NS_PER_S     /* no more is saved up than this time earns, which bounds a burst */
#define HURRIED_PCT 2000        /* of the usual weight */
#define MOST_DEBT_NS (2 * NS_PER_S)

static double share_of(const struct effort *effort)
{
    return PROMPT_PART * effort->bound_pct / 100;
}

void effort_init(struct effort *effort, double bound_pct)
{
    cpu_set_t own = host_own_cpus();
    *effort = (struct effort){.bound_pct = bound_pct,
                              .cpus = MAX(CPU_COUNT(&own), 1),
                              .start_ns = now_ns(),
                              .read_ns = now_ns(),
                              .used_ns = cpu_used_by_ns(getppid())};
    effort->credit_ns = share_of(effort) * SAVINGS_NS;
}

void effort_read(struct effort *effort, const struct tracer *tracer)
{
    /* The parent is the daemon. What the brakes spin is the trials' to count. */
    int64_t used_ns =
        cpu_used_ns() + cpu_used_by_ns(getppid()) - (tracer ? (int64_t)tracer_counts(tracer).brake_ns : 0);
    int64_t now = now_ns(), passed_ns = now - effort->read_ns, work_ns = MAX(used_ns - effort->used_ns, 0);
    effort->read_ns = now;
    effort->used_ns += work_ns;
    /* Work that yields waits longer than it runs, unless nobody wants its CPU. Its weight keeps the bound. */
    if (effort->yields) {
        effort->taken_ns += (double)CLAMP(passed_ns - work_ns, 0, work_ns) / effort->cpus;
        return;
    }
    double taken_ns = (double)work_ns / effort->cpus, share = share_of(effort);
    effort->taken_ns += taken_ns;
    effort->credit_ns = CLAMP(effort->credit_ns + share * (double)passed_ns - taken_ns, -share * MOST_DEBT_NS,
                              share * SAVINGS_NS);
}

void effort_yield(struct effort *effort, const struct tracer *tracer, bool yields)
{
    yields &= effort->bound_pct < 100 && !(tracer && tracer->hooks & (HOOKS_SWITCHES | HOOKS_SCHEDULER));
    if (yields == effort->yields)
        return;
    effort_read(effort, tracer);
    effort->yields = yields;
    /* Its least is that part of all CPUs, but no more than the bound of the one that it runs on. */
    double share_pct = YIELDING_PART * effort->bound_pct;
    cpu_yield(yields ? share_pct : 100, MIN(share_pct * effort->cpus, effort->bound_pct));
}

void effort_hurry(const struct effort *effort)
{
    if (effort->bound_pct >= 100)
        cpu_yield(HURRIED_PCT, 0);
}

void effort_forgive(struct effort *effort, const struct tracer *tracer)
{
    effort_read(effort, tracer);
    effort->credit_ns = share_of(effort) * SAVINGS_NS;
}

int64_t effort_rest_ns(const struct effort *effort)
{
    if (effort->bound_pct >= 100 || effort->credit_ns >= 0)
        return 0;
    return (int64_t)(-effort->credit_ns / share_of(effort)) + SAVINGS_NS / 2;
}
