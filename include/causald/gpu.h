/* What BPF and the worker share about GPU calls, and how a sync moves a virtual clock.
 *
 * A process's device is taken as one in-order queue with a clock of its own. That starts from the launcher's
 * clock, gains only what a faster kernel would save, and runs on through every pause of the host. */
#pragma once

#include "causald/records.h"

/* A shorter sync, or one that is a smaller part of the time since the launch, may be all call overhead or
 * copying, with the kernel long finished. */
#define GPU_BLOCKED_NS 30000
#define GPU_BLOCKED_PARTS 20

struct gpu_launch {
    __s64 at_ns, paid;
};

/* What has been launched since the device was last known to be idle. */
struct gpu_work {
    struct gpu_launch first, last;
    __u64 handle, stream; /* of the last launch */
    __u64 kernel;         /* its key; 0 if it has no name yet */
    __u32 launches;
    bool mixed, graph, concurrent;
};

/* Had the device been busy ever since the first launch, the last kernel would still have had its part of that
 * time to run. If it had less, the device was waiting for the host. */
SHARED struct gpu_launch gpu_busy_since(const struct gpu_work *work, __s64 now_ns)
{
    bool starved = (now_ns - work->last.at_ns) * work->launches < now_ns - work->first.at_ns;
    return starved ? work->last : work->first;
}

SHARED bool gpu_blocked(__s64 wait_ns, __s64 busy_ns)
{
    return wait_ns >= GPU_BLOCKED_NS && wait_ns * GPU_BLOCKED_PARTS >= busy_ns;
}

/* The `paid` of a thread that entered a sync at `entry_ns` with `base`, if the work ends at `now_ns`. */
SHARED __s64 gpu_sync_paid(const struct gpu_work *work, __s64 base, __s64 entry_ns, __u32 speedup_pct,
                           __s64 now_ns)
{
    struct gpu_launch launch = gpu_busy_since(work, now_ns);
    __s64 busy_ns = max_s64(now_ns - launch.at_ns, 0);
    __s64 paid = follow(launch.paid + (__u64)busy_ns * speedup_pct / 100, base, entry_ns, now_ns);
    return gpu_blocked(now_ns - entry_ns, busy_ns) ? paid : max_s64(paid, base);
}

enum gpu_role {
    GPU_LAUNCH,
    GPU_GRAPH,
    GPU_SYNC,
    GPU_NAME,  /* gives a kernel's handle for its name */
    GPU_ALIAS, /* gives one handle for another */
    GPU_LOAD,  /* changes the list of code objects */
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
    };
};

/* A kernel's handle, with space 0, or the address that a sync returns to. */
struct gpu_address {
    __u32 pid, space;
    __u64 address;
};

struct gpu_record {
    struct record head; /* `other` is the process's space */
    __u8 role, row;
    bool site_unknown; /* a sync's return is not probed yet, so this comes at its entry */
    __s64 time_ns, entry_ns;
    __u64 site;
    struct gpu_work work; /* of a launch: that launch alone */
};

#define GPU_NAME_WORDS 128

struct gpu_name_record {
    struct record head;
    __u64 kernel; /* a hash of the name */
    __u64 name[GPU_NAME_WORDS];
};
