/* Watches the GPU side of a target: keeps both sources attached to its processes, and hands on what they put
 * into the event queue. */
#pragma once

#include "daemon/gpu/probes.h"
#include "daemon/gpu/queue.h"

struct gpu_watch;

struct gpu_listener {
    void (*on_event)(void *owner, const struct gpu_event *event);
    void (*on_warning)(void *owner, const char *code, const char *message);
    void *owner;
    bool every_launch; /* otherwise only those of kernels that gpu_watch_bind_kernel() has not had */
    bool debug;        /* attach amd-dbgapi to the processes that use an AMD runtime */
};

int gpu_watch_new(struct gpu_prober prober, struct gpu_listener listener, struct gpu_watch **watch,
                  struct error *error);
void gpu_watch_free(struct gpu_watch *watch);

/* Takes a RECORD_GPU_CALL or RECORD_GPU_NAME. */
void gpu_watch_on_record(struct gpu_watch *watch, const struct record *record);

/* Readable while the queue or an amd-dbgapi helper has something for gpu_watch_serve(). */
int gpu_watch_fd(const struct gpu_watch *watch);

/* Follows the target's processes and libraries, and drains the queue to the listener. */
void gpu_watch_serve(struct gpu_watch *watch);

/* Tells BPF the table of the location that a call's kernel, or a sync's site, stands for. */
void gpu_watch_bind_kernel(struct gpu_watch *watch, const struct gpu_event *event, uint32_t table);
void gpu_watch_bind_site(struct gpu_watch *watch, const struct gpu_event *event, uint32_t table);

/* Has amd-dbgapi queue a stop event for every wave. */
void gpu_watch_sample_waves(struct gpu_watch *watch);
/* As gpu_waves_objects(); NULL if amd-dbgapi is not attached to the process. */
const json_t *gpu_watch_objects(const struct gpu_watch *watch, pid_t pid);

/* Events for which the queue had no room. */
uint64_t gpu_watch_dropped(const struct gpu_watch *watch);
