#include "daemon/job/access.h"
#include "base/host.h"
#include "base/proc.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PF_KTHREAD 0x00200000
#define YAMA_ADMIN_ONLY 2

/* The number in a column, counted from 0, of a text whose columns white space divides. */
static int64_t column(const char *text, unsigned index, unsigned base)
{
    for (text += strspn(text, " \t"); index; index--) {
        text += strcspn(text, " \t");
        text += strspn(text, " \t");
    }
    return g_ascii_strtoll(text, NULL, base);
}

/* What follows a key such as "\nUid:" in a file of /proc, which escapes the newlines in names. */
static const char *field(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? found + strlen(key) : "-1 -1 -1";
}

/* The real, effective and saved ids all are this one. */
static bool ids_are(const char *ids, int64_t id)
{
    return column(ids, 0, 10) == id && column(ids, 1, 10) == id && column(ids, 2, 10) == id;
}

static int gone(pid_t pid, struct error *error)
{
    return error_set(error, -ESRCH, "process %d has exited; name one that is running", pid);
}

static bool yama_forbids_ptrace(void)
{
    g_autofree char *scope = proc_text("/proc/sys/kernel/yama/ptrace_scope");
    return column(scope, 0, 10) >= YAMA_ADMIN_ONLY;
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
    if (!ids_are(field(status, "\nUid:"), uid) || !ids_are(field(status, "\nGid:"), gid))
        obstacle = "it runs as another user or group";
    else if (column(field(status, "\nCapPrm:"), 0, 16))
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
    int64_t pid = column(field(info, "\nPid:"), 0, 10);
    return pid > 0 ? pid : -ESRCH;
}

int access_check_holdable(pid_t pid, struct error *error)
{
    g_autofree char *stat = proc_read(pid, "stat");
    const char *state = stat ? strrchr(stat, ')') : NULL;
    if (!state)
        return gone(pid, error);

    const char *what = NULL;
    if (host_is_init(pid))
        what = "the init process";
    else if (column(state, 7, 10) & PF_KTHREAD)
        what = "a kernel thread";
    else if (pid == getpid() || column(state, 2, 10) == getpid())
        what = "causald itself";
    if (what)
        return error_set(error, -EPERM, "process %d is %s, which is never held; name another", pid, what);
    return 0;
}
