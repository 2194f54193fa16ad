/* The method of forecasts: records the target in slices, and never holds it. Samples go on all the time. The
 * hooks, and the probes on progress points, are there only during a slice. */
#pragma once

#include "daemon/worker/progress/progress.h"
#include "daemon/worker/recorder/allowance.h"
#include "daemon/worker/recorder/replies.h"
#include "daemon/worker/recorder/tape.h"

#define RECORDER_LONGEST_NS (600 * NS_PER_S)

/* What each CPU's track had counted when it was last read. */
struct track_marks {
    uint64_t hook_runs, hooks_ns, progress_ns, syscalls_ns, gpu_ns;
    int64_t others_ns; /* at the last write */
};

struct recorder {
    struct session *session;
    struct progress *progress;
    struct locations *locations;

    bool started;
    bool gpus_rest; /* the probes on GPU runtimes are out */
    GQueue early;   /* struct command_record, from before it started: a launched command does not wait */
    struct tape tape;
    struct allowance allowance, points_allowance;
    struct replies replies;
    struct track_marks *marks;
    double entry_ns;            /* what a hook costs the worker itself */
    double hooks_ns, hook_runs; /* on all CPUs */
    double event_ns;            /* their mean */
    int64_t start_ns;
    cpu_set_t cpus; /* that the target may use */
    int64_t counted_cpus_ns;
    bool timed_latency; /* some latency needs every event */

    bool open, probed, continues;           /* the slice */
    int64_t opened_ns, stepped_ns, step_ns; /* the second: when its last step ended */
    double syscalls_ns; /* what counting system calls has cost since the last write, on all CPUs */
    bool hot;           /* the points cost too much in its last step for it to be replayed */
    int64_t window_ns;  /* how long they are then counted at a time; 0 until they have been hot */
    int64_t count_again_ns, rest_until_ns;
    uint64_t losses, outages;
    bool lossy; /* some slice was not whole */

    int64_t replayed_ns; /* recorded for replay */
    double cost_ns;      /* of the busiest CPU's time, in all */
};

/* Starts nothing. */
void recorder_init(struct recorder *recorder, struct progress *progress, struct locations *locations);

/* Times the hooks, and leaves them attached: probes may be placed only while a debugger would be noticed. */
int recorder_prepare(struct recorder *recorder, struct error *error);

/* Puts back the probes on GPU runtimes, which are out after a slice. A hook must be there to notice
 * debuggers. */
void recorder_probe_gpus(struct recorder *recorder);

/* For the progress points known by now, or the work as a whole if none has events. With `hold`, the profile
 * gets nothing of it until recorder_release() or recorder_stop(). */
void recorder_start(struct recorder *recorder, bool hold);
void recorder_release(struct recorder *recorder);

/* Records for a moment, and no later than `until_ns`. */
int recorder_step(struct recorder *recorder, int64_t until_ns, struct error *error);

/* Whether the target is a service of which too few requests have been seen whole. */
bool recorder_lacks_requests(const struct recorder *recorder);

/* False while that would cut a service's slice short. */
bool recorder_may_rest(const struct recorder *recorder);
/* Records nothing until then, not even samples. */
void recorder_rest(struct recorder *recorder, int64_t until_ns);

/* Ends the recording, and removes all hooks and probes. With `keep` false, what was held is dropped. */
void recorder_stop(struct recorder *recorder, bool keep);

/* At any time. */
void recorder_on_command(struct recorder *recorder, const struct command_record *record);
void recorder_on_reply(struct recorder *recorder, const struct reply_record *record);
void recorder_on_sample(struct recorder *recorder, const struct sample_record *record);
void recorder_on_socket(struct recorder *recorder, const struct socket_record *record);
