/* A thread's virtual clock, now - paid, and how the scheduler's edges move it. Brakes move no virtual
 * clock: they only keep the real order of events close to the virtual one. */
#pragma once

#include "model/trials/earn.h"

struct clock {
    __s64 paid;
    __s64 since_ns; /* running: earned up to here; asleep: the switch-out; ready: when it became so */
    __u32 rate;     /* see share_rate() */
    bool unslept;   /* in virtual time its wake-up came before it went to sleep */
};

/* Earns for the time run, and returns how much. */
SHARED __s64 clock_run(struct clock *clock, __s64 now_ns)
{
    if (now_ns <= clock->since_ns)
        return 0;
    __s64 earned = (__u64)(now_ns - clock->since_ns) * clock->rate / SHARE_ONE;
    clock->paid += earned;
    clock->since_ns = now_ns;
    return earned;
}

/* Counts time that the profiler took from a running thread as paid, less what it has earned by it. */
SHARED __s64 clock_excuse(struct clock *clock, __u64 cost_ns)
{
    __s64 excused = cost_ns * (SHARE_ONE - clock->rate) / SHARE_ONE;
    clock->paid += excused;
    return excused;
}

/* `global` once a thread has `paid`, of which `earned` is new. */
SHARED __s64 clock_global(__s64 global, __s64 paid, __s64 earned)
{
    return max_s64(global, max_s64(min_s64(paid, global + earned), paid - SURPLUS_NS));
}

/* What another thread's sample cost is evened out by this one's own, so that much more may wait. */
SHARED bool clock_debt_is_due(__s64 debt_ns, __s64 sample_cost_ns)
{
    return debt_ns >= BRAKE_MIN_DEBT_NS + sample_cost_ns;
}

/* The wake edge: a thread with `source` woke it at `waking_ns`, and it is ready at `now_ns`. */
SHARED void clock_wake(struct clock *clock, __s64 source, __s64 waking_ns, __s64 now_ns)
{
    __s64 paid = follow(source, clock->paid, clock->since_ns, waking_ns);
    clock->unslept = paid < source;
    clock->paid = clock->unslept ? paid + (now_ns - waking_ns) : paid;
    clock->since_ns = now_ns;
}

/* What a ready thread finds when it gets a CPU. */
struct dispatch {
    __s64 held_ns;     /* brake time on the CPU where it queued, or a wait that is excused */
    __s64 cpu_paid;    /* of the last target thread or brake here */
    __s64 cpu_left_ns; /* when that one left */
    bool from_idle;
};

/* The CPU edge. */
SHARED void clock_dispatch(struct clock *clock, const struct dispatch *cpu, __s64 now_ns)
{
    __s64 waited_ns = max_s64(now_ns - clock->since_ns, 0);
    __s64 paid = clock->paid + min_s64(max_s64(cpu->held_ns, 0), waited_ns);
    if (cpu->cpu_left_ns >= clock->since_ns)
        paid = max_s64(paid, follow(cpu->cpu_paid, clock->paid, clock->since_ns, now_ns));
    /* Had it not slept, no idle CPU would have had to wake up for it. */
    if (clock->unslept && cpu->from_idle)
        paid = clock->paid + waited_ns;
    clock->paid = paid;
    clock->since_ns = now_ns;
    clock->unslept = false;
}

/* A stopwatch in one word, which other CPUs can read whole: twice the total, and while it runs, one more
 * and less twice its start. */
SHARED bool stopwatch_runs(__s64 word)
{
    return word & 1;
}

SHARED __s64 stopwatch_read(__s64 word, __s64 now_ns)
{
    return (word >> 1) + (stopwatch_runs(word) ? now_ns : 0);
}

SHARED __s64 stopwatch_start(__s64 word, __s64 now_ns)
{
    return (stopwatch_read(word, now_ns) - now_ns) * 2 + 1;
}

SHARED __s64 stopwatch_stop(__s64 word, __s64 now_ns)
{
    return stopwatch_read(word, now_ns) * 2;
}
