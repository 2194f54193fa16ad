/* What BPF and the worker share about GPU calls, and how a sync moves a virtual clock.
 *
 * A process's device is taken as one in-order queue with a clock of its own. That starts from the launcher's
 * clock, gains only what a faster kernel would save, and runs on through every pause of the host. */
#pragma once

#include "causald/records.h"
#include "profile/event.h"

/* A shorter sync, or one that is a smaller part of the time since the launch, may be all call overhead or
 * copying, with the kernel long finished. */
#define GPU_BLOCKED_NS 30000
#define GPU_BLOCKED_PARTS 20

/* Large arguments fill a queue before GPU_QUEUE_DEPTH, so launches are timed from a much smaller number. */
#define GPU_QUEUE_TIMED 64
/* One slow launch may have been interrupted. A queue is full if this many of the last 32 were slow. */
#define GPU_QUEUE_SLOW 4

struct gpu_launch {
    __s64 at_ns, paid;
};

/* What has been launched since the device was last known to be idle. */
struct gpu_work {
    struct gpu_launch first, last;
    __u64 handle, stream; /* of the last launch */
    __u64 kernel;         /* its key; 0 if it has no name yet */
    __u32 launches;
    __u32 slow;      /* a bit for each of the last timed launches, the latest lowest */
    __u32 unblocked; /* launches since one last waited for room */
    __u64 epoch;     /* stands for the trial in which `first` was set */
    bool mixed, graph, concurrent;
    bool filled;  /* a launch has waited for room; `first` is the device's clock at its end */
    bool queued;  /* only in a waiter's copy: the wait is for room, and leaves the rest pending */
    bool settled; /* a copy seems to have waited for all of it, but may just have been long */
};

SHARED void gpu_work_add(struct gpu_work *work, const struct gpu_work *launch)
{
    if (!work->launches || work->settled) {
        *work = *launch;
        return;
    }
    work->mixed |= launch->kernel ? launch->kernel != work->kernel : launch->handle != work->handle;
    work->graph |= launch->graph;
    work->concurrent |= launch->stream != work->stream;
    work->last = launch->last;
    work->handle = launch->handle;
    work->kernel = launch->kernel;
    work->stream = launch->stream;
    work->launches++;
    work->unblocked++;
}

SHARED void gpu_queue_note(struct gpu_work *work, __s64 launch_ns)
{
    work->slow = work->slow << 1 | (launch_ns >= GPU_BLOCKED_NS);
}

/* Whether the next launch, if it is slow, waits for room. */
SHARED bool gpu_queue_is_full(const struct gpu_work *work)
{
    __u32 slow = work->slow << 1;
    for (int i = 0; i < GPU_QUEUE_SLOW - 2; i++)
        slow &= slow - 1;
    return slow;
}

/* The device's clock, for a launch that may wait for room. A queue that fills again with fewer launches than
 * it holds was never empty, so the clock has run on. Otherwise it starts anew from the launcher's. */
SHARED struct gpu_launch gpu_queue_clock(const struct gpu_work *work, __u64 epoch)
{
    bool ran_on = work->unblocked < (work->filled ? GPU_QUEUE_DEPTH : 2 * GPU_QUEUE_DEPTH);
    return ran_on && work->epoch == epoch ? work->first : work->last;
}

/* The device's clock at `now_ns`, if it has been busy since `since`. */
SHARED struct gpu_launch gpu_clock_at(struct gpu_launch since, __u32 speedup_pct, __s64 now_ns)
{
    __u64 busy_ns = max_s64(now_ns - since.at_ns, 0);
    return (struct gpu_launch){now_ns, since.paid + (__s64)(busy_ns * speedup_pct / 100)};
}

/* Had the device been busy ever since the first launch, the last kernel would still have had its part of that
 * time to run. If it had less, the device was waiting for the host. */
SHARED struct gpu_launch gpu_busy_since(const struct gpu_work *work, __s64 now_ns)
{
    bool starved = (now_ns - work->last.at_ns) * work->launches < now_ns - work->first.at_ns;
    return starved ? work->last : work->first;
}

SHARED bool gpu_blocked(const struct gpu_work *work, __s64 entry_ns, __s64 now_ns)
{
    __s64 wait_ns = now_ns - entry_ns, busy_ns = now_ns - gpu_busy_since(work, now_ns).at_ns;
    return wait_ns >= GPU_BLOCKED_NS && (work->queued || wait_ns * GPU_BLOCKED_PARTS >= busy_ns);
}

/* The `paid` of a thread that entered a sync at `entry_ns` with `base`, if the work ends at `now_ns`. */
SHARED __s64 gpu_sync_paid(const struct gpu_work *work, __s64 base, __s64 entry_ns, __u32 speedup_pct,
                           __s64 now_ns)
{
    struct gpu_launch device = gpu_clock_at(gpu_busy_since(work, now_ns), speedup_pct, now_ns);
    __s64 paid = follow(device.paid, base, entry_ns, now_ns);
    return gpu_blocked(work, entry_ns, now_ns) ? paid : max_s64(paid, base);
}

enum gpu_role {
    GPU_LAUNCH,
    GPU_GRAPH,
    GPU_SYNC,
    GPU_NAME,      /* gives a kernel's handle for its name */
    GPU_ALIAS,     /* gives one handle for another */
    GPU_LOAD,      /* changes the list of code objects */
    GPU_CONFIGURE, /* gives the stream of the thread's next launch */
    GPU_SYNC_RETURNED,
    GPU_NAME_RETURNED,
};

/* A probe's cookie. Arguments count from 1 in machine words, and 0 is none. */
union gpu_cookie {
    __u64 word;
    struct {
        __u8 role, row;
        __u8 handle; /* of a name or alias, 0 is the call's result */
        __u8 stream;
        __u8 stream_offset;     /* if the argument points to a struct that holds the stream */
        __u8 source;            /* the name, or the other handle */
        __u8 only_if;           /* it is a sync only if this flag is set */
        bool handle_is_out : 1; /* the argument points to where the handle is stored */
        bool per_thread : 1;    /* stream 0 is the calling thread's own */
        bool may_wait : 1;      /* it is a sync only if it is seen to block */
        bool copy_kind : 1;     /* `only_if` is a hipMemcpyKind, and a copy within the device is no sync */
        bool configured : 1;    /* its stream was given beforehand, and it may pass on to another launch */
        bool emulated : 1;      /* the kernel needs no single step for the probed instruction */
    };
};

/* A kernel's handle, with space 0, the address that a sync returns to, or the id of a path. */
struct gpu_address {
    __u32 pid, space;
    __u64 address;
};

/* How a sync was reached. Its first callers may be a runtime's own, like libcudart's. */
#define GPU_PATH_DEPTH 8
#define GPU_PATH_BIT (1ULL << 63)   /* in every id, and in no address */
#define GPU_PATH_QUEUE GPU_PATH_BIT /* of all waits for room */

struct gpu_path {
    __u64 id;                      /* 0 if it is not known */
    __u64 callers[GPU_PATH_DEPTH]; /* innermost first, each within its call; then zeros */
};

struct gpu_record {
    struct record head; /* `other` is the process's space */
    __u8 role, row;
    bool site_unknown; /* a sync's return is not probed yet, so this comes at its entry */
    __s64 time_ns, entry_ns;
    __u64 site;
    struct gpu_work work; /* of a launch: that launch alone */
    struct gpu_path path; /* of a sync after several kernels */
};

#define GPU_NAME_WORDS 128

struct gpu_name_record {
    struct record head;
    __u64 kernel; /* a hash of the name */
    __u64 name[GPU_NAME_WORDS];
};
