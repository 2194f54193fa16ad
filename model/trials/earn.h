/* How a thread earns.
 *
 * A thread's running time falls into segments, each from one wait or wake-up to the next. A sample
 * period can be far longer than a segment, so a sample cannot earn for the segment that it hits. It
 * teaches the share of the location in segments that start at the same place, and every such segment
 * earns by that share. Where segments are long, a sample also earns its difference from the share. That
 * difference is zero on average, so the total is right however far it is trusted. */
#pragma once

#include "model/trials/credit.h"

#define SHARE_ONE 65536

struct share {
    __u32 tag;     /* of the location and the segment's start */
    __u32 value;   /* of SHARE_ONE */
    __u32 samples; /* behind it, as far as it remembers */
    __u32 age_us;  /* the mean time from a segment's start to a sample */
};

/* BPF has no signed division. */
SHARED __s64 scale(__s64 value, __u64 numerator, __u64 denominator)
{
    if (value < 0)
        return -(__s64)((__u64)-value * numerator / denominator);
    return (__s64)((__u64)value * numerator / denominator);
}

SHARED bool share_known(const struct share *share)
{
    return share->samples >= SHARE_KNOWN_PERIODS;
}

SHARED void share_learn(struct share *share, bool hit, __u64 age_ns, __u64 period_ns)
{
    __u64 past = share->samples, total = past + 1, memory_ns = SHARE_MEMORY_PERIODS * period_ns;
    __u64 age_us = (age_ns < memory_ns ? age_ns : memory_ns) / 1000;
    share->value = (share->value * past + (hit ? SHARE_ONE : 0) + total / 2) / total;
    share->age_us = (share->age_us * past + age_us + total / 2) / total;
    share->samples = min_s64(total, SHARE_MEMORY_PERIODS);
}

/* The time in the location that a sample adds to what `share` has given already; it may be negative. */
SHARED __s64 share_correction_ns(const struct share *share, bool hit, __u64 period_ns)
{
    __s64 difference = scale((hit ? SHARE_ONE : 0) - (__s64)share->value, period_ns, SHARE_ONE);
    if (!share_known(share))
        return difference;
    __u64 age = share->age_us, half_trust = SHARE_HALF_TRUST_PERIODS * period_ns / 1000;
    return scale(difference, age * age, age * age + half_trust * half_trust);
}

/* The delay earned for each nanosecond run, of SHARE_ONE. */
SHARED __u32 share_rate(const struct share *share, __u32 speedup_pct)
{
    return share->value * speedup_pct / 100;
}
