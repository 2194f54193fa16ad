/* The part of a tracer that only this folder sees. */
#pragma once

#include "daemon/worker/kernel/tracer.h"

#include <bpf/bpf.h>
#include <causald.skel.h>
#include <sys/uio.h>

struct syscall_hook {
    int program_fd, link_fd;
};

struct loaded {
    struct causald_bpf *bpf;
    GSList *later;  /* objects with the programs that were loaded later, on the same maps */
    unsigned hooks; /* those that are loaded */
    struct ring_buffer *ring;
    record_fn *on_record;
    void *owner;
    GArray *links;          /* of the hooks that are attached */
    struct iovec mapped[8]; /* the maps that are shared as memory */
    unsigned mapped_count;
    const struct event *track_events;
    const uint8_t *byte_rings;
    uint64_t *tracks_read;    /* by CPU, how many of its events */
    int *clock_fds;           /* by CPU: the samplers' perf events, which their links own, or -1 */
    uint16_t breakpoint_sets; /* how many were opened */
    int64_t plain_call_ns, traced_call_ns; /* a system call, without and with the tracepoint; or 0 */
    struct syscall_hook syscall_hooks[SYSCALL_POINTS_MAX];
};

/* libbpf loads an object only once. This opens another on the same maps. */
int loaded_open_copy(const struct loaded *loaded, struct causald_bpf **copy);

/* NULL unless it is loaded. */
struct bpf_program *loaded_program(const struct loaded *loaded, const char *name);
