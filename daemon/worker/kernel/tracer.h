/* With probes.h, all that the worker asks of BPF. Only this folder sees the skeleton and libbpf, and the unit
 * tests link a fake in its place. Nothing is pinned: all of it ends with the process. */
#pragma once

#include "base/base.h"
#include "causald/maps.h"
#include "causald/recorder.h"

#include <sched.h>

#define TRACER_PERIOD_NS NS_PER_MS /* until tracer_set_period() */
/* How long the brakes' lease outlasts the daemon's last sign of life. */
#define BRAKE_LEASE_NS (500 * NS_PER_MS)

/* Programs that are attached together. Each costs the whole host something. */
enum hooks {
    HOOKS_LIFECYCLE = 1 << 0, /* fork, exec and exit */
    HOOKS_SCHEDULER = 1 << 1, /* switches, wake-ups and interrupts, which move the virtual clocks */
    HOOKS_RECORDER = 1 << 2,  /* instead of those: wake-ups, interrupts and deliveries, for the tracks */
    HOOKS_TRANSFERS = 1 << 9, /* the recorder's hooks on sends and receipts, which also follow requests */
    HOOKS_SWITCHES = 1 << 8,  /* the recorder's hook on switches, which also notices a debugger */
    HOOKS_SIGNALS = 1 << 3,
    HOOKS_SYSCALLS = 1 << 4, /* syscalls_settle() sees to it */
    /* One of these at a time runs on the sampling clocks. */
    HOOKS_SAMPLER = 1 << 5, /* reports stacks and new code, earns, and asks for brakes */
    HOOKS_SURVEY = 1 << 6,  /* reports the innermost frame, and nothing else */
    HOOKS_STACKS = 1 << 7,  /* reports stacks with their times, and new code, for the recorder */
    /* These are only loaded, and attached by probes.h. */
    HOOKS_CALLS = 1 << 14,
    HOOKS_GPU = 1 << 15,

    HOOKS_OF_SLICES = HOOKS_RECORDER | HOOKS_TRANSFERS | HOOKS_SWITCHES,
    HOOKS_OF_RECORDINGS = HOOKS_OF_SLICES | HOOKS_STACKS,
    HOOKS_OF_TRIALS = HOOKS_SCHEDULER | HOOKS_SAMPLER | HOOKS_SIGNALS | HOOKS_CALLS,
};

enum tracer_map {
    MAP_PROCESSES,
    MAP_SPACES,
    MAP_CHUNKS,
    MAP_PEERS,
    MAP_EXCLUDED_NAMES,
    MAP_GPU_DEVICES,
    MAP_GPU_KERNELS,
    MAP_GPU_KERNEL_TABLES,
    MAP_GPU_SITE_TABLES,
};

enum map_write {
    MAP_SET,
    MAP_ADD,     /* only if the key is absent */
    MAP_REPLACE, /* only if it is there */
};

typedef void record_fn(void *owner, const struct record *record);

struct tracer {
    /* Memory that BPF shares. */
    struct control *control;
    const struct global_delay *global;
    struct cpu_state *cpus;             /* cpu_count */
    struct counter *counters;           /* cpu_count rows of COUNTERS_MAX */
    struct counter_rule *counter_rules; /* COUNTERS_MAX */
    struct call_rule *call_rules;       /* CALLS_MAX */
    bool *gpu_report_launches;
    struct recorder_control *recorder;
    const struct track_head *tracks; /* cpu_count */

    int cpu_count;       /* that the kernel has room for */
    int sampled_cpus;    /* those that are online, and not isolated */
    int fd;              /* readable while records wait; only an urgent one wakes a poll */
    unsigned hooks;      /* those that are attached */
    bool emulates_marks; /* known only of arm64, where older kernels single-step a nop */
    bool breakpoints;    /* hardware breakpoints work */
    bool multi_links;    /* the kernel has uprobe_multi, with a working pid filter */
    bool socket_events;  /* it has the tracepoints on sockets */
    int write_failure;   /* the errno of the last tracer_write() that was refused */
    struct loaded *loaded;
};

/* Loads the programs of `hooks`, attaches none, and moves the worker off isolated CPUs. After HOOKS_SURVEY no
 * others can follow, and the recorder's need HOOKS_STACKS here. */
int tracer_new(unsigned hooks, record_fn *on_record, void *owner, struct tracer **tracer,
               struct error *error);
/* Adds those that are not loaded yet. That is costly, so name all at once that will be needed. */
int tracer_load(struct tracer *tracer, unsigned hooks, struct error *error);
void tracer_free(struct tracer *tracer);

/* `hooks` is a set of enum hooks. Those that are already as asked stay so. */
int tracer_attach(struct tracer *tracer, unsigned hooks, struct error *error);
void tracer_detach(struct tracer *tracer, unsigned hooks);

void tracer_set_period(struct tracer *tracer, int64_t period_ns);

/* Hands all waiting records to the owner. */
void tracer_drain(struct tracer *tracer);

/* Appends the events (struct event) that wait on the tracks, each CPU's in order, and the bytes that any
 * TRACK_BYTES among them then points to. False if events were lost. */
bool tracks_read(struct tracer *tracer, GArray *events, GByteArray *bytes);
/* Measures what an event costs, and tells BPF. HOOKS_RECORDER must be detached, and is attached afterwards.
 */
int tracks_time(struct tracer *tracer, struct error *error);

/* Keys and values are those of causald/maps.h and causald/gpu.h. */
int tracer_try_write(struct tracer *tracer, enum tracer_map map, const void *key, const void *value,
                     enum map_write how);
int tracer_read(const struct tracer *tracer, enum tracer_map map, const void *key, void *value);
void tracer_delete(struct tracer *tracer, enum tracer_map map, const void *key);
/* The key after `key`, or with NULL the first. */
int tracer_next_key(const struct tracer *tracer, enum tracer_map map, const void *key, void *next);

/* Without the entry, BPF would miss code or processes, so no caller can let a refusal pass unnoticed. */
static inline int tracer_write(struct tracer *tracer, enum tracer_map map, const void *key, const void *value,
                               enum map_write how)
{
    int result = tracer_try_write(tracer, map, key, value, how);
    if (result < 0 && result != -EEXIST && result != -ENOENT)
        tracer->write_failure = result;
    return result;
}

/* Makes a system call a progress point, from the next syscalls_settle() on. */
int syscalls_add(struct tracer *tracer, const char *name, uint32_t counter, struct error *error);
/* Attaches what that needs by now, or nothing, and removes the rest. It may take some milliseconds. */
void syscalls_settle(struct tracer *tracer, bool counting);

/* The exact CPU time of some processes, and of all that they start. The clock is an array of int. */
void cpu_clock_add(GArray *clock, pid_t pid);
int64_t cpu_clock_read(const GArray *clock);

/* A brake for each CPU in `wanted`. They need HOOKS_SAMPLER for as long as they last. */
struct brakes;
int brakes_new(struct tracer *tracer, const cpu_set_t *wanted, struct brakes **brakes, struct error *error);
void brakes_free(struct brakes *brakes);
/* One experiment brakes at a time on a host, also where several daemons run. Returns a descriptor to keep
 * meanwhile, -EWOULDBLOCK while another has it, or another errno if there can be no lock. */
int brakes_lock(void);

/* Measures what a sample and a probe cost, and tells BPF. A sample's cost needs HOOKS_SAMPLER. The first
 * measurement takes a few sample periods, and an update up to one. */
struct costs;
struct prober;
struct symbols;
int costs_new(struct tracer *tracer, struct prober *prober, struct symbols *symbols, struct costs **costs,
              struct error *error);
void costs_free(struct costs *costs);
void costs_update(struct costs *costs);
/* All but the sample's, which takes no time to speak of. */
void costs_update_probes(struct costs *costs);
