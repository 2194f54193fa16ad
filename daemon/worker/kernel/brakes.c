/* The brakes: on each CPU a pinned SCHED_FIFO thread, asleep until BPF rings for it. It then preempts the
 * debtor and spins for its debt. That touches nothing in the target, and ends with this process. */
#include "base/host.h"
#include "daemon/worker/kernel/counts.h"
#include "daemon/worker/kernel/loaded.h"
#include "model/trials/stall.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FOLDER "/run/causald"
#define STACK_BYTES (128 * 1024)

#ifdef __aarch64__
#define SPIN_HINT() __asm__ volatile("yield")
#else
#define SPIN_HINT() __builtin_ia32_pause()
#endif

struct brake {
    struct brakes *brakes;
    size_t doorbell;
    int clock_fd;
    pthread_t thread;
    struct stall stall;
};

struct brakes {
    struct tracer *tracer;
    struct perf_buffer *doorbells;
    int quit_fd;
    int count;
    struct brake brake[];
};

static void stall(struct brake *brake)
{
    int64_t start_ns = now_ns();
    bool pauses = stall_pauses_sampling(&brake->stall);
    if (pauses)
        ioctl(brake->clock_fd, PERF_EVENT_IOC_DISABLE, 0);
    while (stall_goes_on(&brake->stall, start_ns, now_ns()))
        SPIN_HINT();
    if (pauses)
        ioctl(brake->clock_fd, PERF_EVENT_IOC_ENABLE, 0);
    stall_ends(&brake->stall, start_ns, now_ns());
}

static void *brake_main(void *argument)
{
    struct brake *brake = argument;
    struct perf_buffer *doorbells = brake->brakes->doorbells;
    struct pollfd watched[] = {{.fd = perf_buffer__buffer_fd(doorbells, brake->doorbell), .events = POLLIN},
                               {.fd = brake->brakes->quit_fd, .events = POLLIN}};
    pthread_setname_np(pthread_self(), "causald-brake");
    brake->stall.cpu->brake_tid = gettid();
    /* Anything but a ring ends it: at this priority a poll that keeps returning would take the CPU. */
    for (;;) {
        int ready = poll(watched, G_N_ELEMENTS(watched), -1);
        if (ready < 0 && errno == EINTR)
            continue;
        if (ready != 1 || watched[0].revents != POLLIN)
            break;
        perf_buffer__consume_buffer(doorbells, brake->doorbell);
        stall(brake);
    }
    brake->stall.cpu->brake_tid = 0;
    return NULL;
}

static bool took_effect(pthread_t thread, const cpu_set_t *pinned)
{
    cpu_set_t allowed;
    struct sched_param priority;
    int policy;
    return pthread_getaffinity_np(thread, sizeof(allowed), &allowed) == 0 && CPU_EQUAL(&allowed, pinned) &&
           pthread_getschedparam(thread, &policy, &priority) == 0 && policy == SCHED_FIFO;
}

/* With CAP_SYS_NICE, what still refuses SCHED_FIFO is a cgroup with no real-time budget. Cgroup v2 has no
 * file to grant one, but the kernel asks for it only while it throttles real-time threads. */
static const char *remedy(int code)
{
    if (code != EPERM)
        return "let causald use every CPU of the target";
    if (!host_has_capability(CAP_SYS_NICE))
        return "give causald CAP_SYS_NICE";
    return "if the kernel has CONFIG_RT_GROUP_SCHED, causald's cgroup has no real-time budget: run `sysctl "
           "kernel.sched_rt_runtime_us=-1`, which lifts the limit for the whole host, or on Linux 6.16 and "
           "later boot with rt_group_sched=0";
}

static int brake_start(struct brakes *brakes, int cpu, struct error *error)
{
    struct brake *brake = &brakes->brake[brakes->count];
    *brake = (struct brake){
        .brakes = brakes,
        .stall = {&brakes->tracer->cpus[cpu], brakes->tracer->control, &brakes->tracer->global->paid, 0},
        .doorbell = brakes->count,
        .clock_fd = brakes->tracer->loaded->clock_fds[cpu]};
    cpu_set_t pinned;
    CPU_ZERO(&pinned);
    CPU_SET(cpu, &pinned);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setaffinity_np(&attributes, sizeof(pinned), &pinned);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
    pthread_attr_setschedparam(&attributes, &(struct sched_param){.sched_priority = 1});
    int code = pthread_create(&brake->thread, &attributes, brake_main, brake);
    pthread_attr_destroy(&attributes);
    brakes->count += code == 0;
    if (code == 0 && took_effect(brake->thread, &pinned))
        return 0;
    return error_set(error, -EPERM, "cannot run a real-time thread on CPU %d (%s); %s", cpu,
                     code ? g_strerror(code) : "the settings did not take effect", remedy(code));
}

static struct perf_buffer *doorbells_new(const struct tracer *tracer, int *cpus, int count)
{
    struct perf_event_attr each_ring = {.type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof(each_ring),
                                        .config = PERF_COUNT_SW_BPF_OUTPUT,
                                        .sample_type = PERF_SAMPLE_RAW,
                                        .sample_period = 1,
                                        .wakeup_events = 1};
    LIBBPF_OPTS(perf_buffer_raw_opts, options, .cpu_cnt = count, .cpus = cpus, .map_keys = cpus);
    return perf_buffer__new_raw(bpf_map__fd(tracer->loaded->bpf->maps.doorbells), 1, &each_ring, NULL, NULL,
                                &options);
}

int brakes_new(struct tracer *tracer, const cpu_set_t *wanted, struct brakes **brakes, struct error *error)
{
    g_autofree int *cpus = g_new(int, tracer->cpu_count);
    int count = 0;
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
        if (CPU_ISSET(cpu, wanted))
            cpus[count++] = cpu;

    struct brakes *made = g_malloc0(sizeof(*made) + count * sizeof(struct brake));
    made->tracer = tracer;
    made->quit_fd = eventfd(0, EFD_CLOEXEC);
    made->doorbells = doorbells_new(tracer, cpus, count);
    int result = 0;
    if (made->quit_fd < 0 || !made->doorbells)
        result = error_set(error, -errno, "cannot make the brakes' ring buffers: %s", g_strerror(errno));
    for (int i = 0; result == 0 && i < count; i++)
        result = brake_start(made, cpus[i], error);
    if (result < 0)
        brakes_free(made);
    else
        *brakes = made;
    return result;
}

void brakes_free(struct brakes *brakes)
{
    if (!brakes)
        return;
    brakes->tracer->control->lease_ns = 0;
    eventfd_write(brakes->quit_fd, 1);
    for (int i = 0; i < brakes->count; i++)
        pthread_join(brakes->brake[i].thread, NULL);
    perf_buffer__free(brakes->doorbells);
    fd_close(&brakes->quit_fd);
    g_free(brakes);
}

int brakes_lock(void)
{
    mkdir(LOCK_FOLDER, 0755);
    auto_fd lock = open(LOCK_FOLDER "/brakes.lock", O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    return lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0 ? -errno : fd_steal(&lock);
}
