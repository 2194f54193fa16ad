/* The processes of a job's target, present and future, kept in step with the BPF programs' view. */
#pragma once

#include "daemon/job/job.h"
#include "daemon/worker/kernel/probes.h"
#include "daemon/worker/target/runtime.h"

/* Who put probes into a process. */
enum probe_owner {
    PROBES_PROGRESS,
    PROBES_CALLS,
    PROBES_GPU,
    PROBE_OWNERS,
};

/* A binary or a script. The texts are interned, and NULL if it is not known. */
struct program {
    const char *path, *build_id;
    int64_t sampled_ns; /* the CPU time that its samples stand for */
};

struct process {
    pid_t pid;
    enum role role;
    int64_t born_ns;         /* 0 if it is older than the job */
    struct space *space;     /* NULL until it is read */
    struct runtime *runtime; /* NULL unless its space has a language */
    bool stale;              /* it may have mapped other code since */
    bool unread;             /* it ended before its space could be read, which its children must then do */
    bool sampled;
    struct program program; /* as of its first sample */
    struct program former;  /* what it ran when the job began, if it has executed another since */
    /* By module, the struct probe_set or NULL that each owner settled on. They go at exit and exec. */
    GHashTable *probes[PROBE_OWNERS];
};

struct targets {
    const struct job *job;
    struct tracer *tracer;
    struct symbols *symbols;
    struct runtimes runtimes;
    GTree *processes;     /* by pid */
    GHashTable *departed; /* by pid, the spaces of processes that had probes on their calls */
    uint32_t last_space_id;
    uint64_t generation;  /* grows when a process comes, goes or maps other code */
    GHashTable *probing;  /* by module: where progress points are being probed; NULL while none is */
    uint64_t brief_lives; /* new processes with such a module that ended unprobed meanwhile */
    struct error refusal; /* why the last process that the client may not profile was left out */
    bool exec_seen;
    int64_t executed_ns; /* when a process last did */
    bool unscanned;      /* there may be members that only targets_scan() will find */
};

void targets_init(struct targets *targets, const struct job *job, struct tracer *tracer,
                  struct symbols *symbols);
void targets_clear(struct targets *targets);

/* Looks through /proc for members that are not known yet, and drops those that are gone. */
void targets_scan(struct targets *targets);
/* NULL if it is gone or not the client's to profile. */
struct process *targets_admit(struct targets *targets, pid_t pid, enum role role);

/* Takes a fork, exec, remap or exit record. */
void targets_on_record(struct targets *targets, const struct record *record);

/* Does what records that were lost would have done. Returns whether that changed anything. */
bool targets_recover(struct targets *targets);

/* Rereads the mappings of stale processes. */
void targets_refresh(struct targets *targets);
/* The process's code at an address, rereading its mappings if they are stale. */
const struct mapping *targets_find_code(struct targets *targets, struct process *process, uint64_t address);

/* Takes out all probes of one owner. */
void targets_unprobe(struct targets *targets, enum probe_owner owner);

struct process *targets_find(const struct targets *targets, pid_t pid);
/* Also of a process that has left since the last targets_bury(), if its calls were probed; else NULL. */
const struct space *targets_last_space(const struct targets *targets, pid_t pid);
void targets_bury(struct targets *targets);
/* The process with the next pid after *pid, which is set to that; NULL if there is none. */
struct process *targets_next(const struct targets *targets, pid_t *pid);
/* In the order of their pids. Processes may come and go meanwhile. */
#define TARGETS_FOR_EACH(targets, item)                                                                      \
    for (struct process * item, item##_last = {0}; /* NOLINT: a declarator */                                \
         ((item) = targets_next(targets, &item##_last.pid));)
/* How many have this role. */
unsigned targets_count(const struct targets *targets, enum role role);
/* "redis-server (pid 12)", and how many more. */
char *targets_describe(const struct targets *targets);
