#include "daemon/job/job.h"

#include "base/wire.h"
#include "daemon/job/access.h"

#define MAX_BACKLOG_BYTES (1 << 20)

static void take_roots(struct job *job, const json_t *roots, struct fds *fds)
{
    json_foreach(item, roots) {
        struct job_root root = {.pid = json_member_integer(item, "pid"),
                                .pidfd = fds_take(fds, json_object_get(item, "fd")),
                                .role = json_member_integer(item, "role")};
        g_array_append_val(job->roots, root);
    }
}

int job_receive(struct job *job, int channel_fd, const char **kind, struct error *error)
{
    *job = (struct job){.roots = g_array_new(FALSE, FALSE, sizeof(struct job_root)),
                        .profile_fd = -1,
                        .marks_fd = -1,
                        .channel_fd = channel_fd,
                        .channel = wire_new(channel_fd, WIRE_MAX_REPLY_BYTES)};
    auto_fds fds = {0};
    int r = wire_await(job->channel, WIRE_NO_DEADLINE, &job->order, &fds);
    if (r < 0)
        return error_set(error, r, "no order came; only causald starts this program");

    const json_t *order = job->order;
    job->id = json_string_value(json_object_get(order, "id"));
    job->uid = json_member_integer(order, "uid");
    job->gid = json_member_integer(order, "gid");
    job->parameters = json_object_get(order, "parameters");
    take_roots(job, json_object_get(order, "roots"), &fds);
    job->comms = json_to_strv(json_object_get(order, "comms"));
    job->cgroups = json_to_strv(json_object_get(order, "cgroups"));
    job->profile_fd = fds_take(&fds, json_object_get(order, "profile_fd"));
    job->marks_fd = fds_take(&fds, json_object_get(order, "marks_fd"));
    job->not_before_ns = json_member_integer(order, "not_before_ns");
    job->heartbeat_ns = now_ns();
    job_poll(job);
    *kind = json_member_text(order, "kind");
    return options_from_json(json_object_get(order, "options"), &job->options, error);
}

void job_clear(struct job *job)
{
    for (size_t i = 0; i < job->roots->len; i++)
        fd_close(&g_array_index(job->roots, struct job_root, i).pidfd);
    g_array_unref(job->roots);
    g_strfreev(job->comms);
    g_strfreev(job->cgroups);
    options_clear(&job->options);
    fd_close(&job->profile_fd);
    fd_close(&job->marks_fd);
    wire_free(job->channel);
    json_decref(job->order);
}

void job_poll(struct job *job)
{
    wire_flush(job->channel);
    for (;;) {
        auto_json message = NULL;
        int r = wire_receive(job->channel, &message, NULL);
        if (r < 0) {
            job->stopping |= r != -EAGAIN;
            return;
        }
        /* The time of sending, since one that lay in the socket says nothing about the daemon now. */
        if (json_has_type(message, "heartbeat"))
            job->heartbeat_ns = json_member_integer(message, "time_ns");
        job->stopping |= json_has_type(message, "stop");
    }
}

void job_emit(struct job *job, json_t *message)
{
    if (wire_backlog(job->channel) && json_has_type(message, "status")) {
        json_decref(message);
        return;
    }
    wire_send(job->channel, message, NULL);
    if (wire_backlog(job->channel) > MAX_BACKLOG_BYTES)
        wire_drain(job->channel, WIRE_NO_DEADLINE);
}

void job_finish(struct job *job, const char *failure)
{
    wire_tell(job->channel, json_pack("{ss so}", "type", "exit", "failure", json_text(failure)), -1,
              WIRE_NO_DEADLINE);
}

int job_may_profile(const struct job *job, pid_t pid, struct error *error)
{
    return access_check(job->uid, job->gid, pid, error);
}
