#include "cli/verbs/launch.h"

#include "base/marks.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int create_marks(struct error *error)
{
    auto_fd fd = memfd_create("causal-marks", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, sizeof(struct marks)) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return error_set(error, -errno, "cannot make memory for progress marks: %s", g_strerror(errno));
    return fd_steal(&fd);
}

static char **environment_with_marks(int marks_fd)
{
    g_autofree char *marks = g_strdup_printf("/proc/%d/fd/%d", getpid(), marks_fd);
    g_autofree char *library = libexec_path("libcausald-coz.so");
    const char *others = g_getenv("LD_PRELOAD");
    g_autofree char *preload = others ? g_strjoin(":", others, library, NULL) : g_strdup(library);
    /* AddressSanitizer refuses to start behind a preloaded library, though this one replaces nothing. */
    g_autofree char *sanitizer = g_strjoin(":", "verify_asan_link_order=0", g_getenv("ASAN_OPTIONS"), NULL);
    char **environment = g_environ_setenv(g_get_environ(), "CAUSAL_MARKS", marks, TRUE);
    environment = g_environ_setenv(environment, "ASAN_OPTIONS", sanitizer, TRUE);
    return g_environ_setenv(environment, "LD_PRELOAD", preload, TRUE);
}

static int spawn_launcher(struct launch *launch, char **command, bool repeat, int report_fd,
                          struct error *error)
{
    g_autofree char *program = libexec_path("causald-launcher");
    g_autofree char *report = g_strdup_printf("%d", report_fd);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_add(builder, report);
    g_strv_builder_add(builder, repeat ? "repeat" : "once");
    while (*command)
        g_strv_builder_add(builder, *command++);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment =
        launch->marks_fd >= 0 ? environment_with_marks(launch->marks_fd) : g_get_environ();
    int r = posix_spawn(&launch->pid, program, NULL, NULL, argv, environment);
    return r ? error_set(error, -r, "cannot start %s: %s; reinstall causald", program, g_strerror(r)) : 0;
}

int launch_start(struct launch *launch, char **command, bool repeat, bool with_marks, struct error *error)
{
    *launch = (struct launch){.marks_fd = with_marks ? create_marks(error) : -1,
                              .report_fd = -1,
                              .command = command[0],
                              .status = EXIT_FAILURE};
    if (with_marks && launch->marks_fd < 0)
        return launch->marks_fd;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return error_set(error, -errno, "cannot make a socket: %s", g_strerror(errno));
    launch->report_fd = ends[0];
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    int r = spawn_launcher(launch, command, repeat, ends[1], error);
    close(ends[1]);
    return r;
}

int launch_release(struct launch *launch, struct error *error)
{
    auto_fd report = fd_steal(&launch->report_fd);
    int code = ECHILD;
    if (report < 0 || (send(report, "", 1, MSG_NOSIGNAL) == 1 &&
                       read(report, &code, sizeof(code)) == sizeof(code) && code == 0))
        return 0;
    waitpid(launch->pid, NULL, 0);
    launch->pid = 0;
    launch->failed = true;
    launch->status = code == ENOENT ? 127 : 126;
    return error_set(error, -code, "cannot run '%s': %s; check the command after --", launch->command,
                     g_strerror(code));
}

bool launch_has_ended(struct launch *launch)
{
    int status;
    if (launch->pid && waitpid(launch->pid, &status, WNOHANG) == launch->pid) {
        launch->pid = 0;
        launch->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return !launch->pid;
}

void launch_signal(const struct launch *launch, int number)
{
    if (launch->pid)
        kill(launch->pid, number);
}

void launch_clear(struct launch *launch)
{
    fd_close(&launch->marks_fd);
    fd_close(&launch->report_fd);
}
