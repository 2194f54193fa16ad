#include "base/host.h"

#include "base/proc.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/oom.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCU    /* the kernel's PROC_PID_INIT_INO */
#define FIRST_CGROUP_NAMESPACE_INODE 0xEFFFFFFBU /* and its PROC_CGROUP_INIT_INO */

int host_check_root(struct error *error)
{
    if (geteuid() == 0)
        return 0;
    return error_set(error, -EPERM, "loading BPF programs needs root; use sudo or `systemctl start causald`");
}

bool host_has_capability(int capability)
{
    struct __user_cap_header_struct self = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &self, held);
    return held[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

void host_volunteer_for_oom(void)
{
    auto_fd score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(score, "%d", OOM_SCORE_ADJ_MAX);
}

static bool namespace_is_not(const char *path, ino_t inode)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino != inode;
}

bool host_in_pid_namespace(void)
{
    return namespace_is_not("/proc/self/ns/pid", FIRST_PID_NAMESPACE_INODE);
}

bool host_in_cgroup_namespace(void)
{
    return namespace_is_not("/proc/self/ns/cgroup", FIRST_CGROUP_NAMESPACE_INODE);
}

bool host_is_init(pid_t pid)
{
    return pid == 1 && !host_in_pid_namespace();
}

/* NSpid has our id in each namespace from that of /proc down to our own. */
int host_check_pid_namespace(struct error *error)
{
    g_autofree char *status = proc_text("/proc/self/status");
    if (g_regex_match_simple("^NSpid:\\t\\d+$", status, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return 0;
    return error_set(
        error, -ENOTSUP,
        "/proc does not show this pid namespace; mount one that does, as `unshare --mount-proc` would");
}

int host_check_btf(struct error *error)
{
    if (access("/sys/kernel/btf/vmlinux", R_OK) == 0)
        return 0;
    return error_set(error, -ENOTSUP,
                     "the kernel has no BTF at /sys/kernel/btf/vmlinux; boot Linux 6.1 or later, built with "
                     "CONFIG_DEBUG_INFO_BTF=y");
}
