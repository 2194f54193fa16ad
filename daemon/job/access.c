#include "daemon/job/access.h"
#include "base/host.h"
#include "base/proc.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define YAMA_ADMIN_ONLY 2

/* The real, effective and saved ids all are this one. */
static bool ids_are(const char *status, const char *key, uint32_t id)
{
    g_autoptr(GArray) ids = proc_numbers(status, key);
    return ids->len >= 3 && memcmp(ids->data, (uint32_t[]){id, id, id}, 3 * sizeof(id)) == 0;
}

static int gone(pid_t pid, struct error *error)
{
    return error_set(error, -ESRCH, "process %d has exited; name one that is running", pid);
}

static bool yama_forbids_ptrace(void)
{
    g_autofree char *scope = proc_text("/proc/sys/kernel/yama/ptrace_scope");
    return strtol(scope, NULL, 10) >= YAMA_ADMIN_ONLY;
}

int access_check(uid_t uid, gid_t gid, pid_t pid, struct error *error)
{
    g_autofree char *status = proc_read(pid, "status");
    g_autofree char *path = proc_path(pid, "status");
    struct stat file;
    if (!status || stat(path, &file) < 0)
        return gone(pid, error);
    if (uid == 0)
        return 0;

    const char *obstacle = NULL;
    if (!ids_are(status, "\nUid:", uid) || !ids_are(status, "\nGid:", gid))
        obstacle = "it runs as another user or group";
    else if (!g_str_has_prefix(proc_field(status, "\nCapPrm:\t"), "0000000000000000\n"))
        obstacle = "it has capabilities";
    else if (!strstr(status, "\nVmSize:"))
        return gone(pid, error);
    else if (file.st_uid != uid) /* /proc gives the files of such a process to root */
        obstacle = "it is not dumpable";
    else if (yama_forbids_ptrace())
        obstacle = "kernel.yama.ptrace_scope keeps ptrace for root";
    if (obstacle)
        return error_set(error, -EPERM, "you may not profile process %d, as %s; use sudo", pid, obstacle);
    return 0;
}

pid_t access_pidfd_pid(int pidfd)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", pidfd);
    g_autofree char *info = proc_read(getpid(), name);
    if (!info || !strstr(info, "\nPid:"))
        return -EBADF;
    int64_t pid = strtoll(proc_field(info, "\nPid:"), NULL, 10);
    return pid > 0 ? pid : -ESRCH;
}

int access_check_holdable(pid_t pid, struct error *error)
{
    struct task_stat stat;
    if (task_stat_read(pid, pid, &stat) < 0)
        return gone(pid, error);

    const char *what = NULL;
    if (host_is_init(pid))
        what = "the init process";
    else if (stat.kernel_thread)
        what = "a kernel thread";
    else if (pid == getpid() || stat.parent == getpid())
        what = "causald itself";
    if (what)
        return error_set(error, -EPERM, "process %d is %s, which is never held; name another", pid, what);
    return 0;
}
