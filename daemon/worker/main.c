/* causald-worker: does one job for the daemon, and dies with it. */
#include "base/host.h"
#include "daemon/worker/jobs/jobs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

static const struct {
    const char *name;
    job_run_fn *run;
} kinds[] = {
    {"experiment", experiment_run},
    {"top", top_run},
    {"points", points_run},
    {"doctor", doctor_run},
    {"gpu-events", gpu_events_run},
    {"gpu-objects", gpu_objects_run},
    {NULL, NULL},
};

static int run(const char *kind, struct job *job, struct error *error)
{
    for (size_t i = 0; kinds[i].name; i++)
        if (g_str_equal(kind, kinds[i].name))
            return kinds[i].run(job, error);
    return error_set(error, -ENOTSUP, "this daemon knows no job '%s'; use a causalctl of its version", kind);
}

int main(void)
{
    /* A daemon that died before this has closed the channel, which stops the job too. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(JOB_CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    host_volunteer_for_oom();

    struct job job;
    struct error error = {"the job failed"};
    const char *kind;
    int r = job_receive(&job, JOB_CHANNEL_FD, &kind, &error);
    if (r < 0)
        fprintf(stderr, "causald-worker: %s\n", error.text);
    else
        r = run(kind, &job, &error);
    job_finish(&job, r < 0 ? error.text : NULL);
    job_clear(&job);
    return -MIN(r, 0); /* the errno, by which the daemon names the failure */
}
