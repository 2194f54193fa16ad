#include "base/child/child.h"

#include "base/host.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child must not inherit a real-time policy, blocked signals, or the terminal's Ctrl-C. */
static void init_attributes(posix_spawnattr_t *attributes)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setschedpolicy(attributes, SCHED_OTHER);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSCHEDULER | POSIX_SPAWN_SETSID);
}

static int start(char **argv, const char *const *environment, int socket, pid_t *pid)
{
    posix_spawnattr_t attributes;
    init_attributes(&attributes);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, SANDBOX_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, SANDBOX_FD + 1);

    const char *const empty[] = {NULL};
    int failure =
        posix_spawn(pid, argv[0], &actions, &attributes, argv, (char **)(environment ? environment : empty));
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -failure;
}

int sandbox_spawn(const char *name, const char *const *arguments, const char *const *environment,
                  struct sandbox **sandbox, struct error *error)
{
    if (geteuid() == 0 && !(host_has_capability(CAP_SETUID) && host_has_capability(CAP_SETGID)))
        return error_set(error, -EPERM, "cannot run %s as the user nobody; grant CAP_SETUID and CAP_SETGID",
                         name);
    g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name) : libexec_path(name);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    if (arguments)
        g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, -errno, "cannot start %s: %s", path, g_strerror(errno));
    pid_t pid;
    int r = start(argv, environment, ends[1], &pid);
    close(ends[1]);
    if (r < 0) {
        close(ends[0]);
        return error_set(error, r, "cannot start %s: %s; check that causald is fully installed", path,
                         g_strerror(-r));
    }
    *sandbox = g_new(struct sandbox, 1);
    **sandbox = (struct sandbox){.pid = pid, .fd = ends[0]};
    return 0;
}

void sandbox_free(struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    close(sandbox->fd);
    if (kill(sandbox->pid, SIGKILL) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(sandbox->pid, NULL, 0));
    g_free(sandbox);
}

void sandbox_clear(struct sandbox **sandbox)
{
    sandbox_free(g_steal_pointer(sandbox));
}
