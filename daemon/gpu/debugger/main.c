/* causald-gpu-debugger PID: amd-dbgapi for one process, on behalf of a worker.
 *
 * A stopped wave stays stopped if its debugger dies, so there are two processes. The sampler does the work.
 * If it crashes, hangs, or is stopped or killed, the keeper attaches anew and resumes every wave. If the
 * keeper or the worker dies, the sampler ends in good order. */
#include "base/child.h"
#include "base/proc.h"
#include "daemon/gpu/debugger/relay.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define REFRESH_MS 200
#define HANG_S 3

/* A process that exits closes its socket before it lets go of its tracee, so the worker gets a pidfd to wait
 * on. */
static void send_end(const char *message)
{
    auto_fd self = proc_pidfd(getpid());
    wire_tell(child_parent(), json_pack("{ss so}", "type", "end", "message", json_text(message)), self,
              now_ns() + NS_PER_S);
}

/* These two return whether to go on. */
static bool take_command(struct session *session)
{
    auto_json command = NULL;
    if (wire_await(session->channel, now_ns() + NS_PER_S, &command, NULL) < 0)
        return false;
    if (json_has_type(command, "sample"))
        relay_sample(session);
    else
        relay_flush(session);
    return true;
}

static bool take_signal(const struct session *session, int signals)
{
    struct signalfd_siginfo signal;
    return read(signals, &signal, sizeof(signal)) > 0 && signal.ssi_signo == SIGCHLD &&
           session_pass_signals(session);
}

static void serve(struct session *session, int signals)
{
    struct pollfd watched[] = {
        {.fd = wire_fd(session->channel), .events = POLLIN},
        {.fd = signals, .events = POLLIN},
        {.fd = session->notifier, .events = POLLIN},
    };
    for (bool going = true; going && !session->failure;) {
        alarm(HANG_S);
        relay_events(session);
        if (poll(watched, G_N_ELEMENTS(watched), REFRESH_MS) == 0)
            relay_refresh(session);
        going = (!watched[0].revents || take_command(session)) &&
                (!watched[1].revents || take_signal(session, signals));
    }
}

/* Returns 0 if no wave can have been left stopped. */
static int run_sampler(pid_t pid, const sigset_t *blocked)
{
    auto_fd signals = signalfd(-1, blocked, SFD_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    alarm(4 * HANG_S);
    struct session session;
    struct error error;
    int result = session_open(&session, pid, child_parent(), &error);
    if (result == 0)
        serve(&session, signals);
    if (session.failure)
        result = error_set(&error, -EIO, "amd-dbgapi failed on process %d (status %d)", pid, session.failure);
    bool detached = session_close(&session);
    send_end(result < 0 ? error.text : NULL);
    return !detached;
}

/* Waves that were left stopped are reported as stop events to whoever attaches next. */
static void rescue(pid_t pid)
{
    alarm(4 * HANG_S);
    struct session session;
    struct error error;
    if (session_open(&session, pid, NULL, &error) == 0)
        relay_events(&session);
    session_close(&session);
}

int main(int argc, char **argv)
{
    guint64 pid;
    if (argc != 2 || !g_ascii_string_to_unsigned(argv[1], 10, 1, INT32_MAX, &pid, NULL)) {
        g_printerr("causald-gpu-debugger is started by causald, not by hand\n");
        return 2;
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    for (const int *signal = (const int[]){SIGCHLD, SIGTERM, SIGINT, SIGHUP, 0}; *signal; signal++)
        sigaddset(&blocked, *signal);
    sigprocmask(SIG_BLOCK, &blocked, NULL);

    pid_t sampler = fork();
    if (sampler <= 0)
        return sampler < 0 || run_sampler((pid_t)pid, &blocked);
    int status = 0;
    while (waitpid(sampler, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
        kill(sampler, SIGKILL);
    if (status == 0)
        return 0;
    rescue((pid_t)pid);
    send_end("the amd-dbgapi helper crashed, hung or was killed");
    return 1;
}
