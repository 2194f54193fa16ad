#include "daemon/sandbox/sandbox.h"

#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc's fstat() is newfstatat, so the child can learn that a path exists, but never open it. */
static const char *const allowed[] = {
    "brk",
    "clock_gettime",
    "close",
    "exit",
    "exit_group",
    "fstat",
    "futex",
    "getpid",
    "getrandom",
    "gettid",
    "gettimeofday",
    "lseek",
    "madvise",
    "mprotect",
    "mremap",
    "munmap",
    "newfstatat",
    "poll",
    "ppoll",
    "pread64",
    "read",
    "recvmsg",
    "restart_syscall",
    "rt_sigaction",
    "rt_sigprocmask",
    "rt_sigreturn",
    "sched_yield",
    "sendmsg",
    "sysinfo",
    "write",
    "writev",
    NULL,
};

int sandbox_drop_privileges(void)
{
    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(SANDBOX_ID, SANDBOX_ID, SANDBOX_ID) < 0 ||
                           setresuid(SANDBOX_ID, SANDBOX_ID, SANDBOX_ID) < 0))
        return -errno;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    /* Not dumpable, so that nobody's other processes cannot reach the descriptors that it is handed. */
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -errno;
    return 0;
}

static int fix_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return -errno;
    limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_max);
    return setrlimit(resource, &limit) < 0 ? -errno : 0;
}

static int set_limits(const struct sandbox_limits *limits)
{
    const struct {
        int resource;
        rlim_t value;
    } rows[] = {
        {RLIMIT_DATA, limits->memory_bytes},
        {RLIMIT_CPU, limits->cpu_s},
        {RLIMIT_CORE, 0},
        {RLIMIT_RTPRIO, 0},
        {RLIMIT_NOFILE, RLIM_INFINITY}, /* up to the hard limit: one for each binary of a host */
    };
    int r = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(rows) && r == 0; i++)
        r = fix_limit(rows[i].resource, rows[i].value);
    return r;
}

static int allow(scmp_filter_ctx filter, const char *const *names)
{
    int r = 0;
    for (; names && *names && r == 0; names++)
        r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*names), 0);
    return r;
}

static int load_filter(const char *const *more)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return -ENOMEM;
    /* Shared and stack mappings would escape the limit on memory. */
    int r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1,
                             SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN, 0));
    if (r == 0)
        r = allow(filter, allowed);
    if (r == 0)
        r = allow(filter, more);
    if (r == 0)
        r = seccomp_load(filter);
    seccomp_release(filter);
    return r;
}

int sandbox_enter(const struct sandbox_limits *limits)
{
    int r = set_limits(limits);
    if (r == 0)
        r = sandbox_drop_privileges();
    return r < 0 ? r : load_filter(limits->syscalls);
}
