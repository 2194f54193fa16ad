#include "base/child.h"

#include "base/host.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARENT_FD 3
#define MAX_MESSAGE_BYTES (256 << 20)

/* The child must not inherit a real-time policy or blocked signals. It stays in its parent's session, and so
 * yields the CPU with that. */
static void init_attributes(posix_spawnattr_t *attributes)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setschedpolicy(attributes, SCHED_OTHER);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSCHEDULER);
}

static int start(const char *const *argv, char *const *environment, int socket, pid_t *pid)
{
    posix_spawnattr_t attributes;
    init_attributes(&attributes);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, PARENT_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, PARENT_FD + 1);

    int failure =
        posix_spawn(pid, argv[0], &actions, &attributes, (char **)argv, environment ?: (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -failure;
}

int child_spawn(const char *name, const char *argument, char *const *environment, struct child **child,
                struct error *error)
{
    if (geteuid() == 0 && !(host_has_capability(CAP_SETUID) && host_has_capability(CAP_SETGID)))
        return error_set(error, -EPERM, "cannot run %s as the user nobody; grant CAP_SETUID and CAP_SETGID",
                         name);
    g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name) : libexec_path(name);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, -errno, "cannot start %s: %s", path, g_strerror(errno));
    pid_t pid;
    int r = start((const char *[]){path, argument, NULL}, environment, ends[1], &pid);
    close(ends[1]);
    if (r < 0) {
        close(ends[0]);
        return error_set(error, r, "cannot start %s: %s; check that causald is fully installed", path,
                         g_strerror(-r));
    }
    *child = g_new(struct child, 1);
    **child = (struct child){pid, wire_new(ends[0], MAX_MESSAGE_BYTES)};
    return 0;
}

void child_free(struct child *child)
{
    if (!child)
        return;
    wire_free(child->wire);
    if (kill(child->pid, SIGKILL) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    g_free(child);
}

void child_clear(struct child **child)
{
    child_free(g_steal_pointer(child));
}

struct wire *child_parent(void)
{
    static struct wire *parent;
    return parent = parent ?: wire_new(PARENT_FD, MAX_MESSAGE_BYTES);
}
