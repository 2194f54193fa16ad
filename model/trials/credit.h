/* Who may follow whom, and how far. Compiled for BPF, the daemon and the tests alike. */
#pragma once

#include "model/trials/tunables.h"

#include <linux/types.h>
#include <stdbool.h>

#define SHARED static inline __attribute__((always_inline, unused))

SHARED __s64 min_s64(__s64 a, __s64 b)
{
    return a < b ? a : b;
}

SHARED __s64 max_s64(__s64 a, __s64 b)
{
    return a > b ? a : b;
}

/* The `paid` of a thread that had `base` at `since_ns` and then waited for something whose `paid` is
 * `source`. As now - paid is a virtual clock, this takes the later of the two clocks. */
SHARED __s64 follow(__s64 source, __s64 base, __s64 since_ns, __s64 now_ns)
{
    return min_s64(source, base + (now_ns - since_ns));
}

enum call_credit {
    CREDIT_NEVER, /* it only releases */
    CREDIT_ALWAYS,
    CREDIT_ON_SUCCESS,
    CREDIT_ON_SIGNAL, /* on success, if the signal's sender is in the target */
};

enum call_success {
    SUCCESS_ZERO,
    SUCCESS_POSITIVE,
    SUCCESS_ANY,
};

enum call_object {
    OBJECT_FIRST_ARGUMENT,
    OBJECT_THIRD_ARGUMENT,
    OBJECT_UNNAMED, /* OpenMP's one critical section without a name */
    OBJECT_THREAD,  /* the first argument, which is a pthread_t */
};

#define UNNAMED_OBJECT 1 /* stands for its address */

/* What BPF needs of a row of the credit table. */
struct call_rule {
    __u8 credit;   /* enum call_credit */
    __u8 success;  /* enum call_success */
    __u8 object;   /* enum call_object */
    bool releases; /* entering it releases its object */
};

#define CALLS_MAX 64

/* How a call went. */
struct call_facts {
    __s64 entry_ns, return_ns;
    __s64 base;        /* the caller's `paid` at entry */
    __s64 paid;        /* the same just before the call edge */
    __s64 source;      /* the releaser's `paid` */
    __s64 released_ns; /* the object's last release; 0 if none is known */
    __s32 result;
    bool slept;
    bool released_inside; /* by a thread of the target */
};

SHARED bool call_succeeded(const struct call_rule *rule, __s32 result)
{
    if (rule->success == SUCCESS_ZERO)
        return result == 0;
    return rule->success == SUCCESS_ANY || result > 0;
}

/* What the call edge adds to the caller's `paid`. A call that slept has had its wake edge instead. */
SHARED __s64 call_credit(const struct call_rule *rule, const struct call_facts *call)
{
    if (rule->credit == CREDIT_NEVER || call->slept)
        return 0;
    if (call->released_ns <= call->entry_ns || !call->released_inside)
        return 0;
    if (rule->credit != CREDIT_ALWAYS && !call_succeeded(rule, call->result))
        return 0;
    return follow(call->source, call->base, call->entry_ns, call->return_ns) - call->paid;
}

/* The cookie of a probe on a return instruction, which closes a call. */
#define CALL_RETURNING CALLS_MAX
