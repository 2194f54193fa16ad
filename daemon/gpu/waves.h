/* Source 2: one process's amd-dbgapi helper, as the worker sees it. It feeds the event queue. */
#pragma once

#include "daemon/gpu/queue.h"

struct gpu_waves;

/* The process must be attached to the queue. */
int gpu_waves_start(pid_t pid, struct gpu_queue *queue, struct gpu_waves **waves, struct error *error);
/* Waits until the helper has resumed every wave and detached. */
void gpu_waves_free(struct gpu_waves *waves);

/* When it is readable, call gpu_waves_read(). */
int gpu_waves_fd(const struct gpu_waves *waves);

/* Queues the events of one message. -ESRCH, with no error text, if the helper has ended with its process.
 * After any failure, free `waves`. */
int gpu_waves_read(struct gpu_waves *waves, struct error *error);

/* Queues a stop event for each wave, and returns once all are running again. */
int gpu_waves_sample(struct gpu_waves *waves, struct error *error);

/* Call it when a list update from this source has been processed. */
void gpu_waves_flush(struct gpu_waves *waves);

/* The latest list of code objects: [{"id", "uri", "bias"}, ...]. */
const json_t *gpu_waves_objects(const struct gpu_waves *waves);
