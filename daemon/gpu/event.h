/* What happened on a process's GPU side, whichever source saw it. */
#pragma once

#include "base/base.h"
#include "causald/gpu.h"

#include <sys/types.h>

enum gpu_event_kind {
    GPU_EVENT_NONE,
    GPU_EVENT_RUNTIME,
    GPU_EVENT_OBJECTS_UPDATED,
    GPU_EVENT_BREAKPOINT_RESUME,
    GPU_EVENT_WAVE_STOP,
    GPU_EVENT_WAVE_TERMINATED,
    GPU_EVENT_QUEUE_ERROR,
    GPU_EVENT_LAUNCH,
    GPU_EVENT_SYNC,
    GPU_EVENT_KINDS,
};

enum gpu_runtime_state {
    GPU_RUNTIME_LOADED = 1,
    GPU_RUNTIME_UNLOADED,
    GPU_RUNTIME_REFUSED,
};

/* A launch or a sync. Its strings outlive the queue. */
struct gpu_call {
    const char *function; /* of the runtime */
    const char *kernel;   /* of a sync: NULL unless one kernel alone ran */
    uint64_t key;         /* by which BPF knows that kernel */
    uint64_t stream;
    struct gpu_path path; /* of a sync after several kernels */
    uint32_t space;       /* the process's, then */
    bool timed;           /* false for a sync from a site that is not probed yet */
    bool blocked;         /* the device was still at work */
    uint64_t wait_ns;     /* in the sync */
    uint64_t busy_ns;     /* how long the device had worked when the sync returned */
    uint32_t launches;    /* that the sync waited for */
    bool graph;           /* a graph was launched */
    bool concurrent;      /* work was pending on another stream */
};

/* A plain value, so that it can be printed also when its wave or process is gone. */
struct gpu_event {
    enum gpu_event_kind kind;
    pid_t pid;
    int64_t time_ns;
    const char *runtime; /* "hip", "cuda", "opencl", "rocr" or "dbgapi" */
    pid_t thread;        /* of a call, or the one to resume */
    enum gpu_runtime_state state;
    uint64_t breakpoint; /* of a list update: 0 unless the loader's breakpoint caused it */
    uint64_t wave;
    uint64_t pc; /* of a stopped wave; 0 if it was gone before it could be read */
    uint64_t queue;
    struct gpu_call call;
};

/* The keys that fit its kind, and as "text" one line, without its time. */
json_t *gpu_event_to_json(const struct gpu_event *event);
