#include "daemon/control/worker.h"

#include "base/cpu.h"
#include "daemon/job/job.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGES_PER_TURN 256
/* A worker that takes longer to die waits for a file system that does not answer, and is given up. */
#define DYING_NS (10 * NS_PER_S)

struct worker {
    const struct worker_events *events;
    void *context;
    pid_t pid;
    struct wire *channel;
    sd_event_source *io, *heartbeat, *child;
    int64_t kill_ns; /* 0 until it is told to stop */
    json_t *exit;    /* its last message */
    int code;
};

int worker_code(const struct worker *worker)
{
    return worker->code;
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    sd_event_source_disable_unref(worker->io);
    sd_event_source_disable_unref(worker->heartbeat);
    sd_event_source_disable_unref(worker->child);
    wire_free(worker->channel);
    json_decref(worker->exit);
    g_free(worker);
}

void worker_stop(struct worker *worker, int64_t grace_ns)
{
    if (worker->kill_ns)
        return;
    worker->kill_ns = now_ns() + grace_ns;
    /* One that yields to a busy target might not get to read this in time. */
    cpu_hurry(worker->pid);
    wire_send(worker->channel, json_pack("{ss}", "type", "stop"), NULL);
}

void worker_kill(struct worker *worker)
{
    pid_t pid;
    if (sd_event_source_get_child_pid(worker->child, &pid) < 0 || kill(pid, SIGKILL) != 0)
        return;
    for (int64_t until_ns = now_ns() + DYING_NS; waitpid(pid, NULL, WNOHANG) == 0 && now_ns() < until_ns;)
        g_usleep(1000);
}

static int take_message(struct worker *worker)
{
    auto_json message = NULL;
    int r = wire_receive(worker->channel, &message, NULL);
    if (r == 0 && !worker->exit && json_has_type(message, "exit"))
        worker->exit = json_incref(message);
    else if (r == 0)
        worker->events->message(worker->context, message);
    return r;
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *data)
{
    (void)fd, (void)events;
    struct worker *worker = data;
    int r = 0;
    for (int i = 0; i < MESSAGES_PER_TURN && r == 0; i++)
        r = take_message(worker);
    if (r < 0 && r != -EAGAIN) {
        worker_stop(worker, NS_PER_S);
        return sd_event_source_set_enabled(source, SD_EVENT_OFF);
    }
    return 0;
}

static int on_heartbeat(sd_event_source *source, uint64_t due_us, void *data)
{
    (void)due_us;
    struct worker *worker = data;
    int64_t now = now_ns();
    wire_flush(worker->channel);
    if (!wire_backlog(worker->channel))
        wire_send(worker->channel, json_pack("{ss sI}", "type", "heartbeat", "time_ns", (json_int_t)now),
                  NULL);
    if (worker->kill_ns && now > worker->kill_ns + DYING_NS) {
        worker->code = -EOWNERDEAD;
        worker->events->exit(worker->context, "the worker is stuck in the kernel, and cannot be killed",
                             true);
        return 0;
    }
    if (worker->kill_ns && now > worker->kill_ns)
        sd_event_source_send_child_signal(worker->child, SIGKILL, NULL, 0);
    worker->events->tick(worker->context);
    sd_event_source_set_time(source, (now + JOB_HEARTBEAT_NS) / NS_PER_US);
    return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

static int on_child(sd_event_source *source, const siginfo_t *child, void *data)
{
    (void)source;
    struct worker *worker = data;
    while (take_message(worker) == 0)
        continue;
    auto_json exit = json_incref(worker->exit);
    worker->code = exit && child->si_code == CLD_EXITED ? -child->si_status : -EOWNERDEAD;
    struct error death;
    if (worker->kill_ns && now_ns() > worker->kill_ns)
        error_set(&death, 0, "the worker did not stop when told, and was killed");
    else if (child->si_code == CLD_KILLED && child->si_status == SIGKILL)
        error_set(&death, 0,
                  "the worker was killed, perhaps for want of memory; if the kernel's log says so, raise "
                  "causald's limit (MemoryMax=) or narrow the target");
    else
        error_set(&death, 0, "the worker died (%s); see the daemon's log",
                  child->si_code == CLD_EXITED ? "it exited early" : strsignal(child->si_status));
    worker->events->exit(worker->context,
                         exit ? json_string_value(json_object_get(exit, "failure")) : death.text, !exit);
    return 0;
}

/* In a session of its own, so that a Ctrl-C meant for the daemon lets it end cleanly, and so that it can
 * yield with all its children. */
static void prepare_child(void *unused)
{
    (void)unused;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
}

/* Returns the daemon's end of the channel. */
static int spawn(pid_t *pid, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, -errno, "cannot make a channel to a worker: %s", g_strerror(errno));
    auto_fd ours = ends[0];
    auto_fd theirs = ends[1];
    g_autofree char *program = libexec_path("causald-worker");
    g_autoptr(GError) problem = NULL;
    if (!g_spawn_async_with_pipes_and_fds(NULL, (const char *[]){program, NULL}, NULL,
                                          G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, NULL, -1, -1, -1, &theirs,
                                          (int[]){JOB_CHANNEL_FD}, 1, pid, NULL, NULL, NULL, &problem))
        return error_set(error, -ENOEXEC, "cannot start a worker: %s; reinstall causald", problem->message);
    return fd_steal(&ours);
}

int worker_start(sd_event *event, struct order *order, const struct worker_events *events, void *context,
                 struct worker **started, struct error *error)
{
    pid_t pid = 0;
    int channel = spawn(&pid, error);
    if (channel < 0)
        return channel;
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){
        .events = events, .context = context, .pid = pid, .channel = wire_new(channel, WIRE_MAX_REPLY_BYTES)};
    int r = sd_event_add_child(event, &worker->child, pid, WEXITED, on_child, worker);
    if (r >= 0)
        r = sd_event_add_io(event, &worker->io, channel, EPOLLIN, on_io, worker);
    if (r >= 0)
        r = sd_event_add_time(event, &worker->heartbeat, CLOCK_MONOTONIC, 0, 1000, on_heartbeat, worker);
    if (r < 0) {
        worker_free(worker);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return error_set(error, r, "cannot watch a worker: %s", g_strerror(-r));
    }
    wire_send(worker->channel, json_incref(order->message), &order->fds);
    *started = worker;
    return 0;
}
