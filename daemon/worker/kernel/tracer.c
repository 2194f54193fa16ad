#include "base/host.h"
#include "daemon/worker/kernel/host.h"
#include "daemon/worker/kernel/loaded.h"
#include "daemon/worker/kernel/multi_link.h"
#include "daemon/worker/kernel/needs.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define SPARE_THREADS 8192
#define RING_BYTES_PER_CPU (512 * 1024)
#define RING_MAX_BYTES (32 * 1024 * 1024)
#define TRACK_MOST_BITS 17
#define TRACKS_MOST_EVENTS (1 << 21) /* on all CPUs */
#define SAMPLERS (HOOKS_SAMPLER | HOOKS_SURVEY | HOOKS_STACKS)
#define EDGES (HOOKS_SCHEDULER | HOOKS_RECORDER)

/* A program that is not listed is loaded for every job but a survey. */
static const struct hook {
    enum hooks hooks;
    const char *program;
} hook_rows[] = {
    /* An interrupt's end comes first, so that none seems to last for ever. */
    {EDGES, "on_hrtimer_exit"},
    {EDGES, "on_hrtimer_entry"},
    {EDGES, "on_irq_exit"},
    {EDGES, "on_irq_entry"},
    {EDGES, "on_softirq_exit"},
    {EDGES, "on_softirq_entry"},
    {EDGES, "on_local_packet"},
    {HOOKS_SWITCHES, "record_switch"},
    {HOOKS_RECORDER, "record_waking"},
    {HOOKS_RECORDER, "record_birth"},
    {HOOKS_RECORDER, "record_delivery"},
    {HOOKS_TRANSFERS, "record_sent"},
    {HOOKS_TRANSFERS, "record_receipt"},
    {HOOKS_RECORDER, "record_splice"},
    {HOOKS_STACKS, "record_sample"},
    {HOOKS_SCHEDULER, "on_waking"},
    {HOOKS_SCHEDULER, "on_wakeup"},
    {HOOKS_SCHEDULER, "on_switch"},
    {HOOKS_SCHEDULER, "on_first_wakeup"},
    {HOOKS_LIFECYCLE, "on_fork"},
    {HOOKS_LIFECYCLE, "on_exec"},
    {HOOKS_LIFECYCLE, "on_exit"},
    {HOOKS_SIGNALS, "on_signal"},
    {HOOKS_SYSCALLS, "on_syscall"},
    {HOOKS_SAMPLER, "on_sample"},
    {HOOKS_SURVEY, "on_survey_sample"},
    {HOOKS_CALLS, "on_call"},
    {HOOKS_GPU, "on_gpu_call"},
};

static const char *const map_names[] = {
    [MAP_PROCESSES] = "processes",
    [MAP_SPACES] = "spaces",
    [MAP_CHUNKS] = "chunks",
    [MAP_PEERS] = "peers",
    [MAP_EXCLUDED_NAMES] = "excluded_names",
    [MAP_GPU_DEVICES] = "gpu_devices",
    [MAP_GPU_KERNELS] = "gpu_kernels",
    [MAP_GPU_KERNEL_TABLES] = "gpu_kernel_tables",
    [MAP_GPU_SITE_TABLES] = "gpu_site_tables",
};

struct link {
    enum hooks hooks;
    struct bpf_link *link;
};

static int explain(int code, const char *step, struct error *error)
{
    if (code == -EPERM || code == -EACCES)
        return error_set(error, code,
                         "no privilege to %s; run causald as root, outside any sandbox that forbids BPF",
                         step);
    return error_set(error, code, "cannot %s: %s; causald needs Linux 6.1 or later, see `causalctl doctor`",
                     step, g_strerror(-code));
}

/* Chooses the programs that `hooks` need, less those that are loaded. */
static void choose_programs(struct tracer *tracer, struct causald_bpf *bpf, unsigned hooks)
{
    unsigned loaded = tracer->loaded->hooks;
    struct bpf_program *program;
    bpf_object__for_each_program(program, bpf->obj) {
        bool wanted = !loaded && hooks != HOOKS_SURVEY;
        for (const struct hook *row = hook_rows; row < hook_rows + G_N_ELEMENTS(hook_rows); row++)
            if (g_str_equal(row->program, bpf_program__name(program)))
                wanted = row->hooks & hooks && !(row->hooks & loaded);
        bpf_program__set_autoload(program, wanted);
        if (tracer->multi_links && bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
            bpf_program__set_expected_attach_type(program, MULTI_LINK_ATTACH_TYPE);
    }
    struct bpf_program *of_sockets[] = {bpf->progs.record_delivery, bpf->progs.record_sent,
                                        bpf->progs.record_receipt, bpf->progs.record_splice};
    for (size_t i = 0; !tracer->socket_events && i < G_N_ELEMENTS(of_sockets); i++)
        bpf_program__set_autoload(of_sockets[i], false);
    bpf_program__set_autoload(bpf->progs.on_syscall_hook, false);
    bpf_program__set_autoload(bpf->progs.find_pid_namespace, !loaded && bpf->rodata->in_pid_namespace);
}

static int verify(struct tracer *tracer, struct causald_bpf *bpf, unsigned hooks, struct error *error)
{
    choose_programs(tracer, bpf, hooks);
    int result = causald_bpf__load(bpf);
    int lacking = result < 0 ? needs_check(error) : 0;
    if (lacking < 0)
        return lacking;
    if (result == -EACCES)
        return error_set(
            error, result,
            "this kernel's verifier or security policy refuses the BPF programs; run causald with "
            "CAUSALD_DEBUG_BPF=1 to see why");
    if (result < 0)
        return explain(result, "load the BPF programs", error);
    tracer->loaded->hooks |= hooks;
    return 0;
}

int loaded_open_copy(const struct loaded *loaded, struct causald_bpf **copy)
{
    struct causald_bpf *bpf = causald_bpf__open();
    if (!bpf)
        return -errno;
    int result = 0;
    struct bpf_map *map, *first = NULL;
    bpf_object__for_each_map(map, bpf->obj)
    {
        first = bpf_object__next_map(loaded->bpf->obj, first);
        result = result ?: bpf_map__reuse_fd(map, bpf_map__fd(first));
    }
    if (result < 0)
        causald_bpf__destroy(bpf);
    else
        *copy = bpf;
    return result;
}

int tracer_load(struct tracer *tracer, unsigned hooks, struct error *error)
{
    struct loaded *loaded = tracer->loaded;
    if (!(hooks & ~loaded->hooks))
        return 0;
    struct causald_bpf *bpf = NULL;
    int result = loaded_open_copy(loaded, &bpf);
    if (!bpf)
        return explain(result, "share the BPF maps", error);
    result = verify(tracer, bpf, hooks, error);
    if (result < 0)
        causald_bpf__destroy(bpf);
    else
        loaded->later = g_slist_prepend(loaded->later, bpf);
    return result;
}

struct bpf_program *loaded_program(const struct loaded *loaded, const char *name)
{
    for (const GSList *item = &(GSList){loaded->bpf, loaded->later}; item; item = item->next) {
        struct bpf_program *program =
            bpf_object__find_program_by_name(((struct causald_bpf *)item->data)->obj, name);
        if (bpf_program__autoload(program))
            return program;
    }
    return NULL;
}

static void configure(struct tracer *tracer, unsigned hooks, uint32_t track_bits)
{
    struct causald_bpf *bpf = tracer->loaded->bpf;
    bpf->rodata->in_pid_namespace = host_in_pid_namespace();
    bpf_map__set_max_entries(bpf->maps.tracks, tracer->cpu_count << track_bits);
    bpf_map__set_max_entries(bpf->maps.track_heads, tracer->cpu_count);
    bpf->rodata->byte_ring_size = TRACK_BYTES_PER_EVENT << track_bits;
    bpf_map__set_max_entries(bpf->maps.byte_rings, tracer->cpu_count);
    bpf_map__set_value_size(bpf->maps.byte_rings, bpf->rodata->byte_ring_size + 2 * MESSAGE_MOST_BYTES);
    unsigned ring_bytes = 1U << g_bit_storage((gulong)tracer->sampled_cpus * RING_BYTES_PER_CPU);
    bpf_map__set_max_entries(bpf->maps.records, MIN(ring_bytes, RING_MAX_BYTES));
    bpf_map__set_max_entries(bpf->maps.threads,
                             hooks != HOOKS_SURVEY ? 2 * host_thread_count() + SPARE_THREADS : 1);
    bpf_map__set_max_entries(bpf->maps.cpus, tracer->cpu_count);
    bpf_map__set_max_entries(bpf->maps.counters, tracer->cpu_count * COUNTERS_MAX);
}

static void *map_memory(struct loaded *loaded, const struct bpf_map *map)
{
    size_t bytes = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    if (memory == MAP_FAILED)
        return NULL;
    g_assert(loaded->mapped_count < G_N_ELEMENTS(loaded->mapped));
    loaded->mapped[loaded->mapped_count++] = (struct iovec){memory, bytes};
    return memory;
}

static int deliver(void *context, void *record, size_t size G_GNUC_UNUSED)
{
    struct loaded *loaded = context;
    loaded->on_record(loaded->owner, record);
    return 0;
}

static int load(struct tracer *tracer, unsigned hooks, struct error *error)
{
    if (access(KERNEL_BTF, R_OK) != 0)
        return error_set(error, -ENOTSUP,
                         "this kernel has no BTF (" KERNEL_BTF
                         "); boot one built with CONFIG_DEBUG_INFO_BTF=y");
    /* libbpf's own account runs to many lines. */
    if (!g_getenv("CAUSALD_DEBUG_BPF"))
        libbpf_set_print(NULL);
    tracer->cpu_count = libbpf_num_possible_cpus();
    tracer->loaded->clock_fds = g_new(int, tracer->cpu_count);
    tracer->multi_links = multi_link_works();
#ifdef __aarch64__
    tracer->emulates_marks = libbpf_find_vmlinux_btf_id("simulate_nop", BPF_TRACE_FENTRY) > 0;
#else /* Some arm64 kernels never step over a breakpoint that has a BPF program. */
    tracer->breakpoints = !g_getenv("CAUSALD_NO_BREAKPOINTS");
#endif
    struct causald_bpf *bpf = tracer->loaded->bpf = causald_bpf__open();
    if (!bpf)
        return explain(-errno, "open the BPF object", error);
    /* The three tracepoints on sockets came with Linux 6.3. */
    tracer->socket_events = hooks & HOOKS_STACKS && !g_getenv("CAUSALD_NO_SOCKET_EVENTS") &&
                            libbpf_find_vmlinux_btf_id("sock_recv_length", BPF_TRACE_RAW_TP) > 0;
    uint32_t track_bits =
        hooks & HOOKS_STACKS ? MIN(g_bit_storage(TRACKS_MOST_EVENTS / tracer->cpu_count) - 1, TRACK_MOST_BITS)
                             : 0;
    configure(tracer, hooks, track_bits);
    int result = verify(tracer, bpf, hooks == HOOKS_SURVEY ? hooks : hooks | HOOKS_SYSCALLS, error);
    if (result < 0)
        return result;
    if (bpf->rodata->in_pid_namespace)
        result = bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.find_pid_namespace), NULL);
    if (result < 0)
        return explain(result, "find its pid namespace", error);

    tracer->control = &bpf->bss->control;
    tracer->global = &bpf->bss->global;
    tracer->counter_rules = bpf->bss->counter_rules;
    tracer->call_rules = bpf->bss->call_rules;
    tracer->gpu_report_launches = &bpf->bss->gpu_report_launches;
    tracer->recorder = &bpf->bss->recorder;
    tracer->recorder->track_bits = track_bits;
    tracer->tracks = map_memory(tracer->loaded, bpf->maps.track_heads);
    tracer->loaded->track_events = map_memory(tracer->loaded, bpf->maps.tracks);
    tracer->loaded->byte_rings = map_memory(tracer->loaded, bpf->maps.byte_rings);
    tracer->loaded->tracks_read = g_new0(uint64_t, tracer->cpu_count);
    tracer->control->period_ns = TRACER_PERIOD_NS;
    tracer->control->worker_pid = getpid();
    tracer->cpus = map_memory(tracer->loaded, bpf->maps.cpus);
    tracer->counters = map_memory(tracer->loaded, bpf->maps.counters);
    tracer->loaded->ring = ring_buffer__new(bpf_map__fd(bpf->maps.records), deliver, tracer->loaded, NULL);
    if (!tracer->cpus || !tracer->counters || !tracer->tracks || !tracer->loaded->track_events ||
        !tracer->loaded->byte_rings || !tracer->loaded->ring)
        return explain(-errno, "map the BPF programs' memory", error);
    tracer->fd = ring_buffer__epoll_fd(tracer->loaded->ring);
    return 0;
}

int tracer_new(unsigned hooks, record_fn *on_record, void *owner, struct tracer **tracer, struct error *error)
{
    cpu_set_t ordinary = host_ordinary_cpus(), own = host_own_cpus();
    sched_setaffinity(0, sizeof(own), &own);

    struct tracer *made = g_new0(struct tracer, 1);
    made->sampled_cpus = CPU_COUNT(&ordinary);
    made->loaded = g_new(struct loaded, 1);
    *made->loaded = (struct loaded){
        .on_record = on_record, .owner = owner, .links = g_array_new(false, false, sizeof(struct link))};
    int result = load(made, hooks, error);
    if (result < 0)
        tracer_free(made);
    else
        *tracer = made;
    return result;
}

void tracer_free(struct tracer *tracer)
{
    if (!tracer)
        return;
    struct loaded *loaded = tracer->loaded;
    tracer_detach(tracer, UINT_MAX);
    for (uint32_t i = 0; tracer->control && i < loaded->bpf->bss->syscall_point_count; i++) {
        fd_close(&loaded->syscall_hooks[i].link_fd);
        fd_close(&loaded->syscall_hooks[i].program_fd);
    }
    g_array_unref(loaded->links);
    g_free(loaded->clock_fds);
    ring_buffer__free(loaded->ring);
    for (guint i = 0; i < loaded->mapped_count; i++)
        munmap(loaded->mapped[i].iov_base, loaded->mapped[i].iov_len);
    g_free(loaded->tracks_read);
    g_slist_free_full(loaded->later, (GDestroyNotify)causald_bpf__destroy);
    causald_bpf__destroy(loaded->bpf);
    g_free(loaded);
    g_free(tracer);
}

static int keep(struct tracer *tracer, enum hooks hooks, struct bpf_link *link, struct error *error)
{
    if (!link)
        return explain(-errno, hooks & SAMPLERS ? "attach the sampler" : "attach to a tracepoint", error);
    g_array_append_val(tracer->loaded->links, ((struct link){hooks, link}));
    return 0;
}

static int attach_to_clocks(struct tracer *tracer, enum hooks hooks, const struct bpf_program *program,
                            struct error *error)
{
    /* An idle CPU has no timer tick, so its samples would seem to come too fast, and be throttled. */
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(clock),
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = tracer->control->period_ns,
                                    .exclude_idle = true};
    cpu_set_t ordinary = host_ordinary_cpus();
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
        tracer->loaded->clock_fds[cpu] = -1;
        if (!CPU_ISSET(cpu, &ordinary))
            continue;
        auto_fd fd = (int)syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && errno == ENODEV) /* it has just gone offline */
            continue;
        int result = fd < 0 ? explain(-errno, "open a sampling clock", error)
                            : keep(tracer, hooks, bpf_program__attach_perf_event(program, fd), error);
        if (result < 0)
            return result;
        tracer->loaded->clock_fds[cpu] = fd_steal(&fd);
    }
    return 0;
}

int tracer_attach(struct tracer *tracer, unsigned hooks, struct error *error)
{
    hooks &= ~tracer->hooks;
    g_assert(!(hooks & SAMPLERS) || !(tracer->hooks & SAMPLERS));
    int result = tracer_load(tracer, hooks, error);
    for (const struct hook *row = hook_rows; result == 0 && row < hook_rows + G_N_ELEMENTS(hook_rows);
         row++) {
        if (!(row->hooks & hooks))
            continue;
        struct bpf_program *program = loaded_program(tracer->loaded, row->program);
        if (!program)
            continue;
        result = row->hooks & SAMPLERS
                     ? attach_to_clocks(tracer, row->hooks, program, error)
                     : keep(tracer, row->hooks & hooks, bpf_program__attach(program), error);
    }
    tracer->hooks |= hooks;
    if (result < 0)
        tracer_detach(tracer, hooks);
    return result;
}

void tracer_detach(struct tracer *tracer, unsigned hooks)
{
    GArray *links = tracer->loaded->links;
    for (guint i = links->len; i-- > 0;) {
        if (!(g_array_index(links, struct link, i).hooks & hooks))
            continue;
        bpf_link__destroy(g_array_index(links, struct link, i).link);
        g_array_remove_index(links, i);
    }
    tracer->hooks &= ~hooks;
}

void tracer_set_period(struct tracer *tracer, int64_t period_ns)
{
    tracer->control->period_ns = period_ns;
    for (int cpu = 0; tracer->hooks & SAMPLERS && cpu < tracer->cpu_count; cpu++)
        ioctl(tracer->loaded->clock_fds[cpu], PERF_EVENT_IOC_PERIOD, &period_ns);
}

void tracer_drain(struct tracer *tracer)
{
    ring_buffer__consume(tracer->loaded->ring);
}

static int map_fd(const struct tracer *tracer, enum tracer_map map)
{
    return bpf_object__find_map_fd_by_name(tracer->loaded->bpf->obj, map_names[map]);
}

int tracer_try_write(struct tracer *tracer, enum tracer_map map, const void *key, const void *value,
                     enum map_write how)
{
    static const uint64_t flags[] = {[MAP_SET] = BPF_ANY, [MAP_ADD] = BPF_NOEXIST, [MAP_REPLACE] = BPF_EXIST};
    struct causald_bpf *bpf = tracer->loaded->bpf;
    if (map == MAP_PROCESSES)
        bpf->bss->maybe_member[*(const uint32_t *)key % G_N_ELEMENTS(bpf->bss->maybe_member)] = true;
    return bpf_map_update_elem(map_fd(tracer, map), key, value, flags[how]);
}

int tracer_read(const struct tracer *tracer, enum tracer_map map, const void *key, void *value)
{
    return bpf_map_lookup_elem(map_fd(tracer, map), key, value);
}

void tracer_delete(struct tracer *tracer, enum tracer_map map, const void *key)
{
    bpf_map_delete_elem(map_fd(tracer, map), key);
}

int tracer_next_key(const struct tracer *tracer, enum tracer_map map, const void *key, void *next)
{
    return bpf_map_get_next_key(map_fd(tracer, map), key, next);
}
