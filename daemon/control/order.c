#include "daemon/control/order.h"

#include "base/marks.h"
#include "daemon/control/cgroups.h"
#include "daemon/control/containers.h"
#include "daemon/job/access.h"
#include "daemon/job/job.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define COMM_BYTES 15 /* the kernel keeps no more of a name */

struct target_kind {
    const char *name;
    int (*add)(const struct target_kind *kind, const json_t *item, const struct order_request *request,
               struct order *order, struct error *error);
    enum root_role role;
};

void order_clear(struct order *order)
{
    json_decref(order->message);
    fds_close(&order->fds);
    if (order->target)
        g_string_free(order->target, TRUE);
    *order = (struct order){0};
}

static void append(struct order *order, const char *list, json_t *item)
{
    json_array_append_new(json_object_get(order->message, list), item);
}

static void describe(struct order *order, const char *kind, const char *name)
{
    g_string_append_printf(order->target, "%s%s %s", order->target->len ? ", " : "", kind, name);
}

static bool has_exited(int pidfd)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) != 0;
}

static int add_process(const struct target_kind *kind, const json_t *item,
                       const struct order_request *request, struct order *order, struct error *error)
{
    auto_fd pidfd = fds_take(request->fds, json_object_get(item, "fd"));
    pid_t pid = access_pidfd_pid(pidfd);
    if (pid == -EBADF)
        return error_set(error, -EBADF, "a process must be named by a pidfd sent with the request");
    if (pid < 0)
        error_set(error, pid,
                  "the process is outside the daemon's pid namespace; run causald where it sees it");
    int r = pid < 0 ? pid : access_check_holdable(pid, error);
    if (r == 0)
        r = access_check(request->peer.uid, request->peer.gid, pid, error);
    /* Last: while the pidfd's process lives, what /proc said of its pid was about it. */
    if (has_exited(pidfd))
        return error_set(error, -ESRCH, "the process has already exited; name one that keeps running");
    if (r < 0)
        return r;

    int index = fds_add(&order->fds, fd_steal(&pidfd));
    append(order, "roots", json_pack("{si si si}", "pid", pid, "fd", index, "role", kind->role));
    g_autofree char *number = g_strdup_printf("%d", pid);
    describe(order, kind->name, number);
    return 0;
}

static int find_cgroup(const char *root, const char *kind, const json_t *item, uid_t uid, char **path,
                       struct error *error)
{
    const char *name = json_member_text(item, "name");
    if (g_str_equal(kind, "unit"))
        return cgroups_find_unit(root, name, path, error);
    if (g_str_equal(kind, "cgroup"))
        return cgroups_find_path(root, name, path, error);
    g_autoptr(GPtrArray) entries = engines_of_system("");
    g_auto(GStrv) ids = json_to_strv(json_object_get(item, "ids"));
    struct container_query query = {g_str_equal(kind, "pod") ? CONTAINER_POD : CONTAINER_SINGLE, name, ids,
                                    uid != 0};
    return containers_find(root, entries, &query, path, error);
}

static int add_name(const struct target_kind *kind, const json_t *item, const struct order_request *request,
                    struct order *order, struct error *error)
{
    const char *name = json_member_text(item, "name");
    if (!*name)
        return error_set(error, -EINVAL, "the name of a %s cannot be empty", kind->name);
    describe(order, kind->name, name);
    if (g_str_equal(kind->name, "comm")) {
        g_autofree char *kept = g_strndup(name, COMM_BYTES);
        append(order, "comms", json_text(kept));
        return 0;
    }

    const char *root = cgroups_root();
    if (!root)
        return error_set(error, -ENOTSUP, "cgroup2 is not mounted under /sys/fs/cgroup; use --pid or --comm");
    g_autofree char *path = NULL;
    int r = find_cgroup(root, kind->name, item, request->peer.uid, &path, error);
    if (r == 0)
        append(order, "cgroups", json_text(path));
    return r;
}

static const struct target_kind target_kinds[] = {
    {"pid", add_process, ROOT_TARGET},        {"with", add_process, ROOT_WITH},
    {"launcher", add_process, ROOT_LAUNCHER}, {"comm", add_name, ROOT_TARGET},
    {"unit", add_name, ROOT_TARGET},          {"cgroup", add_name, ROOT_TARGET},
    {"container", add_name, ROOT_TARGET},     {"pod", add_name, ROOT_TARGET},
};

static const struct target_kind *find_kind(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(target_kinds); i++)
        if (g_str_equal(name, target_kinds[i].name))
            return &target_kinds[i];
    return NULL;
}

static int add_targets(const struct order_request *request, struct order *order, struct error *error)
{
    const json_t *targets = json_object_get(request->parameters, "targets");
    if (json_array_size(targets) > WIRE_MAX_TARGETS)
        return error_set(error, -E2BIG, "too many targets; name at most %d", WIRE_MAX_TARGETS);
    bool has_candidates = false;
    json_foreach(item, targets) {
        const struct target_kind *kind = find_kind(json_member_text(item, "kind"));
        if (!kind)
            return error_set(error, -EINVAL, "'%s' is no kind of target", json_member_text(item, "kind"));
        int r = kind->add(kind, item, request, order, error);
        if (r < 0)
            return r;
        has_candidates |= kind->role != ROOT_WITH;
    }
    if (!has_candidates && g_str_equal(request->kind, ORDER_EXPERIMENT))
        return error_set(error, -EINVAL,
                         "an experiment needs a target; name a pid, comm, unit, cgroup, container or pod");
    return 0;
}

/* The worker maps it, so it must be plain memory that cannot shrink under the mapping. */
static int add_marks(const struct order_request *request, struct order *order, struct error *error)
{
    const json_t *index = json_object_get(request->parameters, "marks_fd");
    if (!index)
        return 0;
    auto_fd fd = fds_take(request->fds, index);
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat file;
    struct statfs system;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0 ||
        file.st_size < (off_t)sizeof(struct marks) || fstatfs(fd, &system) < 0 ||
        system.f_type != TMPFS_MAGIC)
        return error_set(error, -EINVAL, "the marks must be a memfd of %zu bytes, sealed against shrinking",
                         sizeof(struct marks));
    return json_object_set_new(order->message, "marks_fd", json_integer(fds_add(&order->fds, fd_steal(&fd))));
}

/* Strictly, as the options are: a bound under a misspelt key would be none. */
static int check_parameters(const json_t *parameters, struct error *error)
{
    json_error_t problem;
    if (parameters &&
        json_unpack_ex((json_t *)parameters, &problem, JSON_VALIDATE_ONLY, "{s?s s?[] s?{} s?i s?b s?b !}",
                       "kind", "targets", "options", "marks_fd", "stop_with_client", "gpu_debug") < 0)
        return error_set(error, -EINVAL, "the parameters are malformed: %s", problem.text);
    return 0;
}

int order_make(const struct order_request *request, struct order *order, struct error *error)
{
    auto_options options = {0};
    int r = check_parameters(request->parameters, error);
    if (r == 0)
        r = options_from_json(json_object_get(request->parameters, "options"), &options, error);
    if (r < 0)
        return r;
    /* amd-dbgapi reads what the target controls, and cannot be sandboxed. */
    if (request->peer.uid != 0 && (options.gpu_debug || json_member_true(request->parameters, "gpu_debug")))
        return error_set(error, -EPERM, "--gpu-debug is for root only; use sudo");
    options.max_slowdown_pct = MIN(options.max_slowdown_pct, request->slowdown_ceiling_pct);

    auto_order made = {
        .message = json_pack("{ss sI sI so sO? s[] s[] s[]}", "kind", request->kind, "uid",
                             (json_int_t)request->peer.uid, "gid", (json_int_t)request->peer.gid, "options",
                             options_to_json(&options), "parameters", request->parameters, "roots", "comms",
                             "cgroups"),
        .target = g_string_new(NULL),
        .duration_ns = options.duration_ns,
        .max_slowdown_pct = options.max_slowdown_pct,
    };
    r = add_targets(request, &made, error);
    if (r == 0)
        r = add_marks(request, &made, error);
    if (r < 0)
        return r;
    *order = made;
    made = (struct order){0};
    return 0;
}
