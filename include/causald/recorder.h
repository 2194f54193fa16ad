/* What the recorder's BPF programs share with the worker. */
#pragma once

#include "causald/records.h"
#include "profile/event.h"

/* Each CPU writes its events to a track of its own, so that no CPU waits for another. A track is a ring of
 * a power of two of them. BPF overwrites what the worker has not read, and the worker sees that by `lap`. */
struct track_head {
    __u64 written;
    __u64 hook_runs;     /* for anyone on the host */
    __u64 progress_ns;   /* what progress events cost */
    __u64 syscalls_ns;   /* of the hooks' cost, that of counting system calls */
    __u64 managed_ns;    /* what samples of managed code or deep stacks cost beyond an ordinary one */
    __u64 bytes_written; /* to its ring of bytes */
    __s64 sleeps_paid_ns, calls_paid_ns; /* until when their stacks have used up their budgets */
    __s64 others_ns, counted_ns;         /* what outsiders have taken of the CPU, up to that time */
    __s64 unanswered;                    /* requests read here in slices, less those that were settled here */
    bool other_runs;
    bool walks_caller; /* with interrupts on: a sample then yields, and a switch spoils it */
} __attribute__((aligned(64)));

#define MESSAGE_MOST_BYTES 2048
#define TRACK_BYTES_PER_EVENT 8 /* the size of a CPU's ring of bytes, by that of its track */

/* Events that never reach a profile. */
enum {
    TRACK_BYTES =
        EVENT_TYPES, /* the thread's next send or receipt began with those in `offset` and `length` */
    TRACK_STACK,     /* `object` is the path of the sleep or call whose key is `place` */
    TRACK_COMMAND,   /* the thread executed the command with the worker's number in `object` */
};

SHARED __u16 track_lap(__u64 position, __u32 track_bits)
{
    return (__u16)((position >> track_bits) + 1);
}

/* Written by the worker alone. */
struct recorder_control {
    __u32 track_bits;
    __u32 number, slice;   /* of the recording and the slice; each only grows */
    __u32 uid, gid;        /* of the user whom it records for */
    __u32 timing_tid;      /* the worker's, while it times the hooks on itself */
    __u32 event_ns;        /* what it found */
    __s64 probed_since_ns; /* when the probes on GPU runtimes were last put back */
    bool commands;         /* each exec is reported, also between slices */
    __s64 opened_ns;       /* the slice */
    __s64 followed_ns;     /* since when every send and receipt has passed the hooks */
    bool reads_bytes;
    bool between;   /* no hook on the scheduler is attached */
    bool recording; /* a slice is open */
};
