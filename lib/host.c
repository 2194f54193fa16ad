#include "lib/host.h"

#include <sys/stat.h>
#include <unistd.h>

#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCU /* the kernel's PROC_PID_INIT_INO */

int host_check_root(struct error *error)
{
    if (geteuid() == 0)
        return 0;
    return error_set(error, -EPERM, "loading BPF programs needs root; use sudo or `systemctl start causald`");
}

int host_check_pid_namespace(struct error *error)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == FIRST_PID_NAMESPACE_INODE)
        return 0;
    return error_set(error, -ENOTSUP,
                     "this is not the host's pid namespace, whose pids BPF reports; run causald on the host, "
                     "or in a container that shares its pids");
}

int host_check_btf(struct error *error)
{
    if (access("/sys/kernel/btf/vmlinux", R_OK) == 0)
        return 0;
    return error_set(error, -ENOTSUP,
                     "the kernel has no BTF at /sys/kernel/btf/vmlinux; boot Linux 6.1 or later, built with "
                     "CONFIG_DEBUG_INFO_BTF=y");
}
