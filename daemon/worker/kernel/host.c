#include "daemon/worker/kernel/host.h"

#include "base/proc.h"

#include <string.h>

static void mark_listed(const char *path, bool ordinary, cpu_set_t *cpus)
{
    g_autofree char *text = proc_text("/sys/%s", path);
    for (char *at = text; g_ascii_isdigit(*at); at += *at == ',') {
        unsigned long first = strtoul(at, &at, 10), last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (; first <= last && first < CPU_SETSIZE; first++)
            ordinary ? CPU_SET(first, cpus) : CPU_CLR(first, cpus);
    }
}

cpu_set_t host_ordinary_cpus(void)
{
    cpu_set_t cpus = {0};
    mark_listed("devices/system/cpu/online", true, &cpus);
    mark_listed("devices/system/cpu/isolated", false, &cpus);
    mark_listed("devices/system/cpu/nohz_full", false, &cpus);
    mark_listed("fs/cgroup/cpuset.cpus.isolated", false, &cpus);
    return cpus;
}

cpu_set_t host_own_cpus(void)
{
    cpu_set_t ordinary = host_ordinary_cpus(), own;
    sched_getaffinity(0, sizeof(own), &own);
    CPU_AND(&own, &own, &ordinary);
    return own;
}

/* sysinfo() has the same count, cut to 16 bits. */
unsigned host_thread_count(void)
{
    g_autofree char *text = proc_text("/proc/loadavg");
    const char *slash = strchr(text, '/');
    return slash ? strtoul(slash + 1, NULL, 10) : 0;
}
