/* What a probe does to a thread's clock: at a call of the credit table, and at a progress point. */
#pragma once

#include "model/trials/running.h"

/* The last release of a lock or the like. */
struct release {
    __s64 paid, at_ns;
    __u64 inside; /* by a thread of the target; a whole word, since BPF copies no padding */
};

/* `releaser` is NULL for an outsider. */
SHARED struct release release_by(struct thread *releaser, __s64 now_ns)
{
    if (!releaser)
        return (struct release){.at_ns = now_ns};
    thread_settle(releaser, now_ns);
    return (struct release){.paid = releaser->clock.paid, .at_ns = now_ns, .inside = true};
}

/* The outermost call wins, over those it calls, jumps to or loops back into. */
SHARED bool call_is_nested(const struct thread *thread, __u64 sp)
{
    return sp <= thread->call.sp && !call_dropped(thread->call.record.call);
}

/* `caller` is where it will return to. Returns whether the call is now open, which one that only releases is
 * not. */
SHARED bool call_begins(struct thread *thread, const struct call_rule *rule, struct whereabouts caller,
                        __s64 now_ns)
{
    thread->call.sp = 0;
    thread_settle(thread, now_ns);
    thread_excuse(thread, control.probe_cost_ns);
    if (rule->credit == CREDIT_NEVER) {
        segment_begin(thread, caller.tid, caller.ip, caller.sp, now_ns);
        return false;
    }
    struct call_record *record = &thread->call.record;
    __builtin_memset(record, 0, sizeof(*record));
    record->head.tid = caller.tid;
    record->site = caller.ip - 1;
    record->facts.entry_ns = now_ns;
    record->facts.base = thread->clock.paid;
    thread->call.sp = caller.sp;
    thread->clock.rate = 0;
    return true;
}

/* The call edge. `release` is NULL if none is known. Completes the call's record. */
SHARED void call_ends(struct thread *thread, const struct call_rule *rule, const struct release *release,
                      __s32 result, __s64 now_ns)
{
    struct call_record *record = &thread->call.record;
    thread_settle(thread, now_ns);
    if (release) {
        record->facts.source = release->paid;
        record->facts.released_ns = release->at_ns;
        record->facts.released_inside = release->inside;
    }
    record->facts.return_ns = now_ns;
    record->facts.paid = thread->clock.paid;
    record->facts.result = result;

    __s64 credit = call_credit(rule, &record->facts);
    thread->clock.paid += credit;
    record->credit_ns += credit;
    thread_excuse(thread, control.probe_cost_ns);
    if (credit)
        thread->linked_ns = now_ns;
    __u64 sp = thread->call.sp;
    thread->call.sp = 0;
    segment_begin(thread, record->head.tid, record->site, sp, now_ns);
}

/* Returns the event's virtual time. A thread that is never held has no clock of its own to go by. */
SHARED __s64 thread_progresses(struct thread *thread, __s64 cost_ns, __s64 now_ns)
{
    thread_settle(thread, now_ns);
    thread_excuse(thread, cost_ns);
    thread->linked_ns = thread->progress_ns = now_ns;
    return now_ns - (thread_sampled(thread) ? thread->clock.paid : global_paid());
}
