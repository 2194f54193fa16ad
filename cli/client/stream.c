#include "cli/client/stream.h"

#include "base/options.h"
#include "cli/client/usage.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* timeout(1) and some shells send one signal twice. */
#define SAME_INTERRUPT_NS NS_PER_S

void stream_init(struct stream *stream, const struct client *client)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGALRM};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&signals, numbers[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN) /* under nohup */
        sigdelset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *stream = (struct stream){
        .client = client, .signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), .profile_fd = -1};
}

void stream_clear(struct stream *stream)
{
    wire_free(g_steal_pointer(&stream->wire));
    fd_close(&stream->signal_fd);
    fd_close(&stream->profile_fd);
    g_free(g_steal_pointer(&stream->id));
}

int stream_call(struct stream *stream, const char *method, json_t *parameters, struct fds *fds,
                struct error *error)
{
    return client_send(stream->client, method, parameters, fds, "more", &stream->wire, error);
}

void stream_stop(struct stream *stream)
{
    stream->stopping = true;
    g_autoptr(wire_t) wire = NULL;
    struct error ignored; /* a daemon that is gone ends the stream too */
    if (stream->id && stream->wire)
        client_send(stream->client, "Stop", json_pack("{ss}", "id", stream->id), NULL, "oneway", &wire,
                    &ignored);
}

static int take_signal(struct stream *stream, json_t **message, struct error *error)
{
    struct signalfd_siginfo signal;
    if (read(stream->signal_fd, &signal, sizeof(signal)) != sizeof(signal))
        return -EAGAIN;
    bool ending = signal.ssi_signo != SIGCHLD && signal.ssi_signo != SIGALRM &&
                  !(signal.ssi_signo == SIGHUP && stream->outlives_terminal);
    if (ending && !stream->interrupted_ns) {
        stream->interrupted_ns = now_ns();
        stream_stop(stream);
    } else if (ending && now_ns() - stream->interrupted_ns > SAME_INTERRUPT_NS) {
        return error_set(error, -EINTR, "interrupted again, and no longer waiting");
    }
    *message = json_pack("{ss si sb sb}", "type", "signal", "number", signal.ssi_signo, "ending", ending,
                         "from_terminal", signal.ssi_code == SI_KERNEL);
    return 1;
}

static int take_reply(struct stream *stream, json_t **message, struct error *error)
{
    auto_fds fds = {0};
    int r = stream->wire ? client_receive(stream->wire, message, &fds, error) : -EAGAIN;
    if (r > 0 && !stream->id) {
        stream->id = g_strdup(json_member_text(*message, "id"));
        stream->profile_fd = fds_take(&fds, json_object_get(*message, "profile_fd"));
        if (stream->stopping)
            stream_stop(stream);
    }
    return r;
}

int stream_next(struct stream *stream, json_t **message, struct error *error)
{
    for (;;) {
        int r = take_signal(stream, message, error);
        if (r == -EAGAIN)
            r = take_reply(stream, message, error);
        if (r != -EAGAIN) {
            if (r <= 0)
                wire_free(g_steal_pointer(&stream->wire));
            return r;
        }
        struct pollfd sources[] = {{.fd = stream->signal_fd, .events = POLLIN},
                                   {.fd = stream->wire ? wire_fd(stream->wire) : -1, .events = POLLIN}};
        poll(sources, G_N_ELEMENTS(sources), -1);
    }
}

static int follow(struct stream *stream, const struct stream_job *job, struct error *error)
{
    for (;;) {
        auto_json message = NULL;
        int r = stream_next(stream, &message, error);
        if (r <= 0)
            return r;
        if (json_has_type(message, "warning"))
            say("warning: %s", json_member_text(message, "message"));
        else if (json_has_type(message, "accepted") &&
                 g_str_equal(json_member_text(message, "state"), "queued"))
            say("an experiment or another `gpu events` is running, so this job is queued");
        else if (!json_has_type(message, "accepted") && !json_has_type(message, "signal"))
            r = job->on_message(message, job->context, error);
        if (r < 0)
            return r;
    }
}

int stream_job(const struct stream_job *job, struct error *error)
{
    auto_json request =
        json_pack("{ss s[] s{sI}}", "kind", job->kind, "targets", "options", "duration_ns",
                  (json_int_t)(job->duration_ns ? job->duration_ns : OPTIONS_MAX_DURATION_NS));
    json_object_update(request, (json_t *)job->parameters);
    auto_fds fds = {0};
    auto_client client = {0};
    int r = job->target ? target_append(job->target, json_object_get(request, "targets"), &fds, error) : 0;
    if (r == 0)
        r = client_open(&client, true, error);
    if (r < 0)
        return r;

    auto_stream stream;
    stream_init(&stream, &client);
    r = stream_call(&stream, "Run", json_incref(request), &fds, error);
    return r < 0 ? r : follow(&stream, job, error);
}
