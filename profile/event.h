/* One thing that happened to a recorded thread. BPF writes these with the kernel's numbers for threads,
 * sockets and places; in a profile each of those is counted from 1. The values of the enums are stored. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define PROFILE_VERSION 3 /* earlier ones had fewer types and fields of events, and are read as they are */
#define RECORDING_MAX_COUNTERS 16
#define RECORDING_MAX_CPUS 8192

enum event_type {
    EVENT_RUN,      /* it got a CPU; detail: whether that CPU was idle */
    EVENT_STOP,     /* it left its CPU; detail: enum stop; object: the stack where it fell asleep, or 0 */
    EVENT_WAKE,     /* it woke the thread in `object`; detail: whether that thread is new */
    EVENT_ALARM,    /* something that is not recorded woke it; detail: enum alarm */
    EVENT_DELIVER,  /* it made data ready on the socket in `object` */
    EVENT_SENT,     /* it finished sending on the socket in `object` */
    EVENT_RECEIVE,  /* it took data from the socket in `object`; detail: enum receipt */
    EVENT_PROGRESS, /* object: the counter and the key; detail: enum trap */
    EVENT_SAMPLE,   /* object: its stack, or 0 if it has none that may be shown */
    EVENT_PROBE,    /* it hit a probe on a GPU runtime; detail: enum trap */
    EVENT_LAUNCH,   /* it gave work to a GPU, which is the thread in `object` and has no events of its own */
    EVENT_AWAIT,    /* it entered a call that may wait for the GPU in `object` */
    EVENT_AWAITED,  /* it left that call; detail: enum sync_end; object: a stack that stands for the work */
    EVENT_SERVES,   /* it works for a GPU, as the threads of a runtime on the CPU do */
    EVENT_ARRIVAL,  /* data that it later takes came to the socket in `object`, from what is not recorded */
    EVENT_MESSAGE,  /* what its last send or receipt held; object: a label, or 0; detail: enum message_part */
    EVENT_CALLER,   /* its last send was a call, made at the stack in `object` */
    EVENT_TYPES,
};

enum message_part {
    MESSAGE_REQUEST, /* `length` requests with that label begin; `offset` is their stream, or 0 */
    MESSAGE_MORE,    /* more of the request or the reply on the stream in `offset` */
    MESSAGE_DONE,    /* the reply on that stream ends */
    MESSAGE_CONTROL, /* no part of any request or reply: a handshake, a ping or a farewell */
};

enum sync_end {
    AWAITED_NOTHING, /* the work was done already */
    AWAITED_WORK,
    AWAITED_ROOM, /* in a full launch queue */
};

/* A launch blocks when about this many are pending, in CUDA; HIP's queue is deeper. */
#define GPU_QUEUE_DEPTH 1000

enum stop {
    STOP_PREEMPTED,
    STOP_ASLEEP,
    STOP_BLOCKED, /* uninterruptibly, as for a disk */
    STOP_DEAD,
    STOP_FROZEN, /* by a signal, a debugger or its cgroup */
};

enum alarm {
    ALARM_TIMER, /* object: how late it rang, in nanoseconds; or 0 */
    ALARM_DEVICE,
    ALARM_OUTSIDER,
    ALARM_MESSAGE, /* object: its socket */
};

enum receipt {
    RECEIPT_OTHER,
    RECEIPT_ACCEPTED, /* on a connection that its process accepted */
    RECEIPT_END,      /* the other side has closed it */
};

/* The bits of a row in a `sockets` record. */
enum socket_kind {
    SOCKET_IS_STREAM = 1,
    SOCKET_IS_TCP = 2,
    SOCKET_IS_ACCEPTED = 4,
};

/* How a progress event was caught, which decides what it cost. */
enum trap {
    TRAP_NONE,
    TRAP_EMULATED,
    TRAP_STEPPED,
    TRAP_BREAKPOINT,
    TRAPS,
};

struct event {
    __s64 time_ns;
    __u32 thread, object;
    __u32 place; /* the instruction and stack depth at which the thread entered the kernel, or 0 */
    __u8 type, detail;
    __u16 lap;            /* BPF's mark that it is whole */
    __u32 offset, length; /* of the bytes that it sent or took; the first is TCP's sequence number, or 0 */
};

static inline bool event_names_socket(const struct event *event)
{
    return event->type == EVENT_DELIVER || event->type == EVENT_SENT || event->type == EVENT_RECEIVE ||
           event->type == EVENT_ARRIVAL || (event->type == EVENT_ALARM && event->detail == ALARM_MESSAGE);
}

static inline __u32 event_counter(const struct event *progress)
{
    return progress->object % RECORDING_MAX_COUNTERS;
}

/* A number for the first argument of a latency's BEGIN or END, which may tell the requests apart; else 0. */
static inline __u32 event_key(const struct event *progress)
{
    return progress->object / RECORDING_MAX_COUNTERS;
}

/* A runtime's wait polls and yields through a few calls. Code that lies deeper is a task that it runs. */
#define SPIN_MOST_FRAMES 4
