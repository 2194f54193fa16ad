/* The queues of GPU events, one for each process, modelled on amd-dbgapi. Every source feeds them, and
 * experiments and `causalctl gpu events` drain them.
 *
 * An event only moves forward: created, queued, reported, processed, and then it is freed. The errors are
 * -ESRCH for an invalid process id, -ENOENT for an invalid event id (one that is not yet reported or already
 * processed), -EINVAL for an invalid argument and -EMSGSIZE for a wrong value size. */
#pragma once

#include "daemon/gpu/event.h"

#define GPU_ANY_PROCESS 0

enum gpu_query {
    GPU_QUERY_PROCESS,       /* pid_t; of any event */
    GPU_QUERY_KIND,          /* enum gpu_event_kind; of any event */
    GPU_QUERY_EVENT,         /* struct gpu_event; of any event */
    GPU_QUERY_WAVE,          /* uint64_t; of the two wave kinds */
    GPU_QUERY_BREAKPOINT,    /* uint64_t; of a breakpoint resume */
    GPU_QUERY_CLIENT_THREAD, /* pid_t; of a breakpoint resume */
    GPU_QUERY_RUNTIME_STATE, /* enum gpu_runtime_state; of a runtime event */
    GPU_QUERY_QUEUE,         /* uint64_t; of a queue error */
    GPU_QUERY_CALL,          /* struct gpu_call; of a launch or sync */
    GPU_QUERIES,
};

/* Suspends the process's running device queues, which flushes the instruction caches, and then resumes
 * them if `resume`. */
typedef void gpu_flush_fn(void *context, pid_t pid, bool resume);

struct gpu_queue;

/* A process holds at most `capacity` unprocessed launches, syncs and wave events. The rarer kinds, which
 * change how later events are read, have as much room again. */
int gpu_queue_new(size_t capacity, gpu_flush_fn *flush, void *context, struct gpu_queue **queue);
void gpu_queue_free(struct gpu_queue *queue);

/* Readable exactly while an event is pending. Only poll it. */
int gpu_queue_notifier(const struct gpu_queue *queue);

/* -EEXIST if it is attached already. */
int gpu_queue_attach(struct gpu_queue *queue, pid_t pid);
/* Frees its events, in whatever state. */
int gpu_queue_detach(struct gpu_queue *queue, pid_t pid);
/* Whether device queues go on after a flush. They do at first. */
int gpu_queue_set_forward_progress(struct gpu_queue *queue, pid_t pid, bool wanted);

/* Queues a copy; -ENOBUFS counts as a drop. A list update with a breakpoint carries a breakpoint resume,
 * which is queued once the update is processed; there is no other way to make one. */
int gpu_queue_push(struct gpu_queue *queue, const struct gpu_event *event);
uint64_t gpu_queue_dropped(const struct gpu_queue *queue);

/* Reports the oldest pending event of one process or of GPU_ANY_PROCESS; if none, id 0 and GPU_EVENT_NONE. */
int gpu_queue_next(struct gpu_queue *queue, pid_t pid, uint64_t *id, enum gpu_event_kind *kind);
int gpu_queue_get_info(const struct gpu_queue *queue, uint64_t id, enum gpu_query query, size_t size,
                       void *value);
int gpu_queue_processed(struct gpu_queue *queue, uint64_t id);
