/* One request that needs BPF, as the worker process sees it.
 *
 * The daemon starts a worker for each job and keeps a socket to it. The worker holds every probe, map
 * and brake, so that all of them end with it, and it dies with the daemon. */
#pragma once

#include "base/options.h"

#include <sys/types.h>

enum root_role {
    ROOT_TARGET,   /* it and its descendants are candidates */
    ROOT_WITH,     /* it and its descendants are held, but are no candidates */
    ROOT_LAUNCHER, /* the holder process of `run`: no candidate, but its descendants are */
};

struct job_root {
    pid_t pid;
    int pidfd;
    enum root_role role;
};

struct job {
    const char *id; /* of the experiment; NULL for other jobs */
    uid_t uid;      /* of the client */
    gid_t gid;
    struct options options;
    const json_t *parameters; /* the whole request, for what only one kind of job takes */

    /* The target. With all three empty, it is the whole host. */
    GArray *roots;  /* struct job_root */
    char **comms;   /* process names */
    char **cgroups; /* absolute paths of cgroup folders; --unit has been turned into one */

    int profile_fd; /* append-only; -1 but for experiments */
    int marks_fd;   /* a struct marks; -1 unless `run` gave one */
    int channel_fd; /* to the daemon: when it is readable, call job_poll() */

    int64_t not_before_ns; /* an experiment's earliest start */
    int64_t heartbeat_ns;  /* when the daemon last showed life; it does so every JOB_HEARTBEAT_NS */
    bool stopping;         /* the user or the daemon asked for the end */

    struct wire *channel; /* job.c's own, like the next */
    json_t *order;
};

#define JOB_HEARTBEAT_NS (100 * NS_PER_MS)
#define JOB_CHANNEL_FD 3 /* as the worker inherits it */

/* Waits for the daemon's order on the channel, and names its kind. Clear the job in any case. */
int job_receive(struct job *job, int channel_fd, const char **kind, struct error *error);

/* Tells the daemon how the job ended, once all that it emitted is sent. NULL means success. */
void job_finish(struct job *job, const char *failure);

void job_clear(struct job *job);

/* Takes in what the daemon sent, without blocking. */
void job_poll(struct job *job);

/* Sends a message on to the client, and takes the reference. docs/protocol.md lists the messages.
 * It blocks only once the daemon is a megabyte behind. */
void job_emit(struct job *job, json_t *message);

static inline void job_warn(struct job *job, const char *code, const char *message)
{
    job_emit(job, json_pack("{ss ss so}", "type", "warning", "code", code, "message", json_text(message)));
}

/* Whether the client may profile this process: 0, -EPERM with the reason, or -ESRCH. */
int job_may_profile(const struct job *job, pid_t pid, struct error *error);

/* A kind of job: it runs to its end, and returns 0 or a negative errno. */
typedef int job_run_fn(struct job *job, struct error *error);
