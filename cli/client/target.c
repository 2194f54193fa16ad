#include "cli/client/target.h"

#include "base/engines.h"
#include "base/proc.h"
#include "cli/client/usage.h"

#include <pwd.h>
#include <unistd.h>

void target_clear(struct target *target)
{
    g_strfreev(target->pid);
    g_strfreev(target->comm);
    g_strfreev(target->unit);
    g_strfreev(target->cgroup);
    g_strfreev(target->container);
    g_strfreev(target->pod);
    g_strfreev(target->with);
    *target = (struct target){0};
}

void target_add_options(GOptionContext *context, struct target *target)
{
    const GOptionArg list = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        {"pid", 0, 0, list, &target->pid, "Target: a process with its descendants", "PID"},
        {"comm", 0, 0, list, &target->comm, "Target: all processes of this name", "NAME"},
        {"unit", 0, 0, list, &target->unit, "Target: a systemd unit", "NAME"},
        {"cgroup", 0, 0, list, &target->cgroup, "Target: a cgroup", "PATH"},
        {"container", 0, 0, list, &target->container, "Target: a container, by name or id", "NAME"},
        {"pod", 0, 0, list, &target->pod, "Target: a Kubernetes pod on this node", "[NAMESPACE/]NAME"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

bool target_is_empty(const struct target *target)
{
    return !target->pid && !target->comm && !target->unit && !target->cgroup && !target->container &&
           !target->pod;
}

/* 0 for anything but a pid. */
static pid_t parse_pid(const char *text)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    guint64 pid = 0;
    return g_ascii_string_to_unsigned(digits, 10, 1, G_MAXINT, &pid, NULL) ? pid : 0;
}

int target_check_usage(const struct target *target, bool required)
{
    if (required && target_is_empty(target))
        return fail_usage("no target; name one with --pid, --comm, --unit, --cgroup, --container or --pod");
    char **lists[] = {target->pid, target->with};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **text = lists[i]; text && *text; text++)
            if (!parse_pid(*text))
                return fail_usage("'%s' is no pid; give one number to each --pid or --with", *text);
    return 0;
}

int target_append_process(const char *kind, pid_t pid, json_t *targets, struct fds *fds, struct error *error)
{
    if (fds->count >= WIRE_MAX_TARGETS)
        return error_set(error, -E2BIG, "more than %d processes are named; use --comm, --unit or --cgroup",
                         WIRE_MAX_TARGETS);
    int pidfd = proc_pidfd(pid);
    if (pidfd < 0 && errno == ESRCH)
        return error_set(error, -ESRCH, "no such process: %d; `causalctl top` shows what is running", pid);
    if (pidfd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_set(error, -ESRCH, "%d is a thread; name its process, the Tgid in /proc/%d/status", pid,
                         pid);
    if (pidfd < 0)
        return error_set(error, -errno, "cannot open process %d: %s", pid, g_strerror(errno));
    json_array_append_new(targets, json_pack("{ss si}", "kind", kind, "fd", fds_add(fds, pidfd)));
    return 0;
}

static int append_processes(const char *kind, char **pids, json_t *targets, struct fds *fds,
                            struct error *error)
{
    int r = 0;
    for (; pids && *pids && r == 0; pids++)
        r = target_append_process(kind, parse_pid(*pids), targets, fds, error);
    return r;
}

static void append_names(const char *kind, char **names, json_t *targets)
{
    for (; names && *names; names++)
        json_array_append_new(targets, json_pack("{ss so}", "kind", kind, "name", json_text(*names)));
}

/* sudo leaves root's home in the environment, but the rootless containers are its caller's. */
static GPtrArray *rootless_containers(void)
{
    const char *caller = geteuid() == 0 ? g_getenv("SUDO_USER") : NULL;
    const struct passwd *user = caller ? getpwnam(caller) : NULL;
    if (!user)
        return engines_of_user(g_get_user_config_dir(), g_get_user_data_dir());
    g_autofree char *config = g_build_filename(user->pw_dir, ".config", NULL);
    g_autofree char *data = g_build_filename(user->pw_dir, ".local/share", NULL);
    return engines_of_user(config, data);
}

/* The daemon reads no user's files, so it is told the ids that a name has there. */
static void append_containers(char **names, json_t *targets)
{
    g_autoptr(GPtrArray) own = names ? rootless_containers() : NULL;
    for (; names && *names; names++) {
        json_t *ids = json_array();
        ptr_array_foreach(const struct engine_entry, entry, own)
            if (g_str_equal(entry->name, *names))
                json_array_append_new(ids, json_text(entry->id));
        json_array_append_new(
            targets, json_pack("{ss so so}", "kind", "container", "name", json_text(*names), "ids", ids));
    }
}

int target_append(const struct target *target, json_t *targets, struct fds *fds, struct error *error)
{
    append_names("comm", target->comm, targets);
    append_names("unit", target->unit, targets);
    append_names("cgroup", target->cgroup, targets);
    append_containers(target->container, targets);
    append_names("pod", target->pod, targets);
    int r = append_processes("pid", target->pid, targets, fds, error);
    return r < 0 ? r : append_processes("with", target->with, targets, fds, error);
}
