/* Runs whole experiments without root, on a fake kernel and a fake clock. For example:
 *
 *     fake.each_ms.refused_cap = 1;            how the kernel behaves
 *     fake_at(1500, fake_exit);                what happens when
 *     fake_run("{'progress': ['tick']}");      the options, with ' for "
 *     cr_expect(fake_warned("stall-cap"));     what came of it
 *
 * The target is one thread of a real process, the actor, which never runs. The fake has it spend `hot_pct` of
 * its time in hot() and the rest in cold(), and pass tick() and tock(). Like BPF, it sees only what the
 * worker has put into its maps and probes. So a speedup of hot() by s gains s * hot_pct, and only if those
 * are right. With `'method': 'forecast'` it writes the same to the recorder's track. */
#pragma once

#include "base/json.h"
#include "daemon/job/job.h"
#include "daemon/worker/kernel/probes.h"
#include "tests/unit/report/support.h"
#include "tests/unit/worker/actor/actor.h"

#include <criterion/criterion.h>

#define FAKE_LOAD_MS 20 /* a profile's times count from then */

/* Options for most tests, without their braces. */
#define TRY_HOT "'progress': ['tick'], 'only': ['hot'], 'speedups': [50]"
#define expect_reason(part) cr_expect(strstr(fake_end("reason"), part), "%s", fake_end("reason"))

struct fake {
    /* The target. All may be changed at any time, but for the first three. */
    const char *program;      /* one of the actors in CMakeLists.txt */
    const char *next_program; /* that of ACTOR_EXEC_POINTLESS */
    bool launched;            /* as by `causalctl run` */
    bool idle, frozen;
    unsigned hot_pct;
    unsigned tick_ms, tock_ms; /* of work between two events; 0: none. A syscall: point counts ticks. */
    bool tock_never_gains;     /* whatever is sped up */
    bool pairs;                /* a latency's begin and end are on one thread */

    /* The kernel. */
    struct cpu_counts each_ms;             /* added in each millisecond of work */
    uint32_t call_hits_each_ms[CALLS_MAX]; /* likewise, while calls are probed */
    int64_t sample_cost_ns, probe_cost_ns;
    int64_t breakpoint_cost_ns;   /* 0: as a probe's */
    int64_t recorder_ns_each_ms;  /* what HOOKS_RECORDER cost */
    int64_t following_ns_each_ms; /* what HOOKS_TRANSFERS cost without them */
    int64_t own_ns_each_ms;       /* the worker's CPU time, while it records or trials run */
    int64_t removal_ms;           /* a probe stays in the target for so long after it is closed */
    int64_t reading_ms; /* each unwind table takes so long, and so do the first names of each module */
    bool track_overflows, no_socket_events, no_breakpoints;
    unsigned lost_types;       /* a bit for each enum record_type that finds the ring buffer full */
    unsigned full_maps;        /* a bit for each enum tracer_map that refuses writes */
    unsigned refused_hooks;    /* enum hooks */
    unsigned refused_programs; /* a bit for each enum probe_program */
    bool brakes_refused, turn_taken;
    struct outages outages;
    pid_t foreign_pid; /* the client may not profile it */
    void (*every_ms)(void);

    /* What the worker is doing. */
    struct job job;
    struct tracer *tracer; /* NULL unless it is loaded */
    unsigned brakes, probe_sets[PROGRAM_GPU + 1];
    int64_t ms;                             /* since the start */
    int64_t held_ms;                        /* with a trial on */
    int64_t hooked_ms, probed_ms;           /* with HOOKS_RECORDER, and with probes on progress points */
    unsigned traps_placed[PROGRAM_GPU + 1]; /* sets of them, in all */
    int64_t own_ns;                         /* CPU time */
    bool yields, hurries;
    unsigned hooks_loaded, hooks_used, turns_asked, brakes_started;

    /* What came of it. */
    int result;
    struct error error;
    json_t *profile, *messages; /* arrays of records, and of what went to the client */
};

extern struct fake fake;

/* Calls `action` once the experiment is so old. */
void fake_at(int64_t ms, void (*action)(void));

/* Makes the worker read this text in any file whose path fits the glob. The text is copied. */
void fake_file(const char *glob, const char *text);

/* The duration is 4 s unless given. Fails the test if the experiment leaves a probe, a brake or a profile
 * without its end, or ever has a probe in the target while no hook would notice a debugger. */
void fake_run(const char *options);

/* Actions. */
void fake_stop(void);
void fake_exit(void);
void fake_idle(void);
void fake_resume(void);
void fake_command(enum actor_command command);
/* Puts any record into the ring buffer. */
void fake_emit(const void *record, size_t size);
/* Puts any event on the track, if a slice is open. */
void fake_note(struct event event);
/* Likewise, the bytes of the send or receipt that follows. */
void fake_note_bytes(struct event transfer, const char *text);

/* A new array of the profile's records of one type. */
json_t *fake_records(const char *type);
/* A member of its end record. */
const char *fake_end(const char *key);
/* How often the client was told. */
unsigned fake_warned(const char *code);
/* The trials that were void for this reason, or with NULL those that count. */
unsigned fake_trials(const char *void_code);
/* In percent, for the first point, over the sped-up trials that count and began after `from_ms`. */
double fake_gain(const char *location, int64_t from_ms);
/* The profile's JSON report. */
json_t *fake_report(void);

/* Between the parts of the fake. */
extern struct actor_report fake_actor;
int64_t fake_now_ns(void);
void fake_pass_ms(void);
bool fake_kernel_urgent(void);
void fake_kernel_work(void);
void fake_kernel_event(enum record_type type, pid_t pid, pid_t parent);
