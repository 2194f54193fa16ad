/* Stands in for daemon/worker/kernel, and for the BPF programs behind it. */
#include "causald/gpu.h"
#include "daemon/worker/kernel/counts.h"
#include "tests/unit/worker/fake.h"

#include <fcntl.h>

#define PROBE_REACH 16 /* a function's probe may go on a later instruction than its first */

static const struct {
    size_t key, value;
} sizes[] = {
    [MAP_PROCESSES] = {sizeof(uint32_t), sizeof(struct process_entry)},
    [MAP_SPACES] = {sizeof(uint32_t), sizeof(struct space_entry)},
    [MAP_CHUNKS] = {sizeof(struct chunk_key), sizeof(struct table_chunk)},
    [MAP_PEERS] = {sizeof(uint32_t), sizeof(uint32_t)},
    [MAP_EXCLUDED_NAMES] = {COMM_SIZE, sizeof(bool)},
    [MAP_GPU_DEVICES] = {sizeof(uint32_t), sizeof(struct gpu_work)},
    [MAP_GPU_KERNELS] = {sizeof(struct gpu_address), sizeof(uint64_t)},
    [MAP_GPU_KERNEL_TABLES] = {sizeof(uint64_t), sizeof(uint32_t)},
    [MAP_GPU_SITE_TABLES] = {sizeof(struct gpu_address), sizeof(uint32_t)},
};

struct probe_set {
    enum probe_program program;
    pid_t pid;
    GArray *probes;
    bool breaks;
};

static struct { /* NOLINT(clang-analyzer-optin.performance.Padding): there is only one */
    struct tracer tracer;
    struct control control;
    struct global_delay global;
    struct cpu_state cpu;
    struct recorder_control recorder;
    struct track_head track;
    GArray *events;
    struct counter counters[COUNTERS_MAX];
    struct counter_rule counter_rules[COUNTERS_MAX];
    struct call_rule call_rules[CALLS_MAX];
    bool report_launches, urgent, counting_syscalls;
    GHashTable *maps[G_N_ELEMENTS(sizes)];
    GQueue ring;
    record_fn *on_record;
    void *owner;
    GSList *sets, *syscall_counters;
    int64_t worked_ms, unsampled_ns;
    int64_t removed_ms; /* when the probes that were closed are gone */
    unsigned hot_due_pct, trap_sets;
    bool track_lost;
} kernel;

static void expect_debuggers_noticed(void)
{
    cr_assert(kernel.tracer.hooks & (HOOKS_SWITCHES | HOOKS_SCHEDULER) || !kernel.trap_sets,
              "at %d ms, a probe is in the target and no hook would notice a debugger", (int)fake.ms);
}

int tracer_new(unsigned hooks, record_fn *on_record, void *owner, struct tracer **tracer,
               struct error *error G_GNUC_UNUSED)
{
    fake.hooks_loaded = hooks;
    for (int ms = 0; ms < FAKE_LOAD_MS; ms++)
        fake_pass_ms();
    kernel.tracer = (struct tracer){.control = &kernel.control,
                                    .global = &kernel.global,
                                    .cpus = &kernel.cpu,
                                    .counters = kernel.counters,
                                    .counter_rules = kernel.counter_rules,
                                    .call_rules = kernel.call_rules,
                                    .gpu_report_launches = &kernel.report_launches,
                                    .recorder = &kernel.recorder,
                                    .tracks = &kernel.track,
                                    .socket_events = !fake.no_socket_events,
                                    .cpu_count = 1,
                                    .sampled_cpus = 1,
                                    .fd = -1,
                                    .breakpoints = !fake.no_breakpoints,
                                    .multi_links = true};
    kernel.control.period_ns = TRACER_PERIOD_NS;
    kernel.recorder.track_bits = 16;
    kernel.events = g_array_new(false, false, sizeof(struct event));
    kernel.on_record = on_record;
    kernel.owner = owner;
    for (size_t map = 0; map < G_N_ELEMENTS(sizes); map++)
        kernel.maps[map] =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    *tracer = fake.tracer = &kernel.tracer;
    return 0;
}

int tracer_load(struct tracer *tracer G_GNUC_UNUSED, unsigned hooks, struct error *error G_GNUC_UNUSED)
{
    fake.hooks_loaded |= hooks;
    return 0;
}

void tracer_free(struct tracer *tracer G_GNUC_UNUSED)
{
    fake.tracer = NULL;
}

int tracer_attach(struct tracer *tracer, unsigned hooks, struct error *error)
{
    if (hooks & fake.refused_hooks)
        return error_set(error, -EPERM, "the hooks are refused");
    tracer->hooks |= hooks;
    fake.hooks_used |= hooks;
    cr_assert(!fake.yields || !(hooks & (HOOKS_SWITCHES | HOOKS_SCHEDULER)), "a hook needs a prompt worker");
    return 0;
}

void tracer_detach(struct tracer *tracer, unsigned hooks)
{
    tracer->hooks &= ~hooks;
    expect_debuggers_noticed();
}

void tracer_set_period(struct tracer *tracer, int64_t period_ns)
{
    tracer->control->period_ns = period_ns;
}

void tracer_drain(struct tracer *tracer G_GNUC_UNUSED)
{
    kernel.urgent = false;
    for (struct record *record; (record = g_queue_pop_head(&kernel.ring)); g_free(record))
        kernel.on_record(kernel.owner, record);
}

bool tracks_read(struct tracer *tracer G_GNUC_UNUSED, GArray *events, GByteArray *bytes)
{
    for (guint i = 0; i < kernel.events->len; i++) {
        struct event *event = &g_array_index(kernel.events, struct event, i);
        if (event->type == TRACK_BYTES)
            event->offset =
                g_byte_array_append(bytes, (const guint8 *)g_quark_to_string(event->offset), event->length)
                    ->len -
                event->length;
    }
    g_array_append_vals(events, kernel.events->data, kernel.events->len);
    g_array_set_size(kernel.events, 0);
    bool whole = !kernel.track_lost;
    kernel.track_lost = false;
    return whole;
}

int tracks_time(struct tracer *tracer, struct error *error)
{
    kernel.recorder.event_ns = 200;
    return tracer_attach(tracer, HOOKS_OF_SLICES, error);
}

static void *find(enum tracer_map map, const void *key)
{
    g_autoptr(GBytes) bytes = g_bytes_new(key, sizes[map].key);
    return g_hash_table_lookup(kernel.maps[map], bytes);
}

static void put(enum tracer_map map, const void *key, const void *value)
{
    g_hash_table_insert(kernel.maps[map], g_bytes_new(key, sizes[map].key),
                        g_memdup2(value, sizes[map].value));
}

int tracer_try_write(struct tracer *tracer G_GNUC_UNUSED, enum tracer_map map, const void *key,
                     const void *value, enum map_write how)
{
    if (how == (find(map, key) ? MAP_ADD : MAP_REPLACE))
        return how == MAP_ADD ? -EEXIST : -ENOENT;
    if (fake.full_maps & 1U << map)
        return -ENOMEM;
    put(map, key, value);
    return 0;
}

int tracer_read(const struct tracer *tracer G_GNUC_UNUSED, enum tracer_map map, const void *key, void *value)
{
    const void *found = find(map, key);
    if (found)
        memcpy(value, found, sizes[map].value);
    return found ? 0 : -ENOENT;
}

void tracer_delete(struct tracer *tracer G_GNUC_UNUSED, enum tracer_map map, const void *key)
{
    g_autoptr(GBytes) bytes = g_bytes_new(key, sizes[map].key);
    g_hash_table_remove(kernel.maps[map], bytes);
}

int tracer_next_key(const struct tracer *tracer G_GNUC_UNUSED, enum tracer_map map, const void *key,
                    void *next)
{
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(kernel.maps[map]), g_bytes_compare);
    GList *item = keys;
    while (item && key && memcmp(g_bytes_get_data(item->data, NULL), key, sizes[map].key) <= 0)
        item = item->next;
    if (item)
        memcpy(next, g_bytes_get_data(item->data, NULL), sizes[map].key);
    return item ? 0 : -ENOENT;
}

int syscalls_add(struct tracer *tracer G_GNUC_UNUSED, const char *name G_GNUC_UNUSED, uint32_t counter,
                 struct error *error G_GNUC_UNUSED)
{
    kernel.syscall_counters = g_slist_prepend(kernel.syscall_counters, GUINT_TO_POINTER(counter));
    return 0;
}

void syscalls_settle(struct tracer *tracer G_GNUC_UNUSED, bool counting)
{
    kernel.counting_syscalls = counting;
}

int brakes_new(struct tracer *tracer G_GNUC_UNUSED, const cpu_set_t *wanted, struct brakes **brakes,
               struct error *error)
{
    if (fake.brakes_refused)
        return error_set(error, -EPERM, "the brakes are refused");
    fake.brakes = CPU_COUNT(wanted);
    fake.brakes_started++;
    *brakes = (void *)&kernel;
    return 0;
}

void brakes_free(struct brakes *brakes G_GNUC_UNUSED)
{
    fake.brakes = 0;
}

int brakes_lock(void)
{
    fake.turns_asked++;
    return fake.turn_taken ? -EWOULDBLOCK : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int costs_new(struct tracer *tracer G_GNUC_UNUSED, struct prober *prober G_GNUC_UNUSED,
              struct symbols *symbols G_GNUC_UNUSED, struct costs **costs, struct error *error G_GNUC_UNUSED)
{
    *costs = NULL;
    costs_update(NULL);
    return 0;
}

void costs_free(struct costs *costs G_GNUC_UNUSED)
{
}

void costs_update(struct costs *costs)
{
    kernel.control.sample_cost_ns = fake.sample_cost_ns;
    costs_update_probes(costs);
}

void costs_update_probes(struct costs *costs G_GNUC_UNUSED)
{
    kernel.control.breakpoint_cost_ns = fake.breakpoint_cost_ns ?: fake.probe_cost_ns;
    kernel.control.probe_cost_ns = kernel.control.emulated_probe_cost_ns = fake.probe_cost_ns;
}

/* A prober is its gate. */
int prober_new(const struct tracer *tracer G_GNUC_UNUSED, struct symbols *symbols, struct prober **prober,
               struct error *error G_GNUC_UNUSED)
{
    *prober = (struct prober *)gate_new(symbols);
    return 0;
}

void prober_free(struct prober *prober)
{
    gate_free((struct gate *)prober);
}

int prober_prove(struct prober *prober, const struct module *module, struct claim claim,
                 const struct proof **proof, struct error *error)
{
    return gate_prove((struct gate *)prober, module, claim, proof, error);
}

int prober_backlog(const struct prober *prober G_GNUC_UNUSED)
{
    return fake.ms < kernel.removed_ms;
}

void prober_rest(struct prober *prober G_GNUC_UNUSED, enum probe_program program G_GNUC_UNUSED)
{
}

void prober_resume(struct prober *prober G_GNUC_UNUSED, enum probe_program program G_GNUC_UNUSED)
{
}

bool prober_can_resume(const struct prober *prober G_GNUC_UNUSED)
{
    return true;
}

void prober_mend(struct prober *prober G_GNUC_UNUSED)
{
}

struct outages prober_outages(struct prober *prober G_GNUC_UNUSED)
{
    return fake.outages;
}

static int add_set(struct probe_set made, struct probe_set **set, struct error *error)
{
    if (fake.refused_programs & 1U << made.program)
        return error_set(error, -ENOTSUP, "the probe is refused");
    made.probes = g_array_copy(made.probes);
    *set = g_memdup2(&made, sizeof(made));
    kernel.sets = g_slist_prepend(kernel.sets, *set);
    fake.probe_sets[made.program]++;
    kernel.trap_sets += !made.breaks;
    fake.traps_placed[made.program] += !made.breaks;
    expect_debuggers_noticed();
    return 0;
}

int probe_set_attach(struct prober *prober G_GNUC_UNUSED, enum probe_program program,
                     const struct module *module G_GNUC_UNUSED, pid_t pid, const GArray *probes,
                     struct probe_set **set, struct error *error)
{
    return add_set((struct probe_set){program, pid, (GArray *)probes, false}, set, error);
}

int probe_set_break(struct prober *prober G_GNUC_UNUSED, pid_t pid, uint64_t bias G_GNUC_UNUSED,
                    const GArray *probes, struct probe_set **set, struct error *error)
{
    if (fake.no_breakpoints || probes->len > BREAKPOINTS_MAX)
        return error_set(error, -ENOSPC, "no breakpoint is left");
    return add_set((struct probe_set){PROGRAM_PROGRESS, pid, (GArray *)probes, true}, set, error);
}

struct probe_set *probe_set_defer(struct prober *prober G_GNUC_UNUSED,
                                  enum probe_program program G_GNUC_UNUSED,
                                  const struct module *module G_GNUC_UNUSED, pid_t pid G_GNUC_UNUSED,
                                  const GArray *probes G_GNUC_UNUSED,
                                  const struct error *reason G_GNUC_UNUSED)
{
    g_assert_not_reached(); /* no attach here finds a debugger */
}

void probe_set_close(struct probe_set *set)
{
    if (!set)
        return;
    kernel.sets = g_slist_remove(kernel.sets, set);
    fake.probe_sets[set->program]--;
    kernel.trap_sets -= !set->breaks;
    if (!set->breaks)
        kernel.removed_ms = fake.ms + fake.removal_ms;
    g_array_unref(set->probes);
    g_free(set);
}

void fake_emit(const void *record, size_t size)
{
    enum record_type type = ((const struct record *)record)->type;
    if (fake.lost_types & 1U << type) {
        kernel.cpu.counts.lost_records++;
        return;
    }
    g_queue_push_tail(&kernel.ring, g_memdup2(record, size));
    kernel.urgent |= type != RECORD_SAMPLE && type != RECORD_CALL;
}

void fake_note_bytes(struct event transfer, const char *text)
{
    transfer.type = TRACK_BYTES;
    transfer.offset = g_quark_from_string(text);
    if (kernel.recorder.reads_bytes)
        fake_note(transfer);
}

void fake_note(struct event event)
{
    if (kernel.recorder.recording && fake.track_overflows)
        kernel.track_lost = true;
    else if (kernel.recorder.recording)
        g_array_append_val(kernel.events, event);
}

bool fake_kernel_urgent(void)
{
    return kernel.urgent;
}

/* As bpf/lifecycle.h. */
void fake_kernel_event(enum record_type type, pid_t pid, pid_t parent)
{
    struct process_entry *process = fake.tracer ? find(MAP_PROCESSES, parent ? &parent : &pid) : NULL;
    if (!process)
        return;
    if (type == RECORD_FORK)
        put(MAP_PROCESSES, &pid, process);
    if (type == RECORD_EXEC)
        process->space = 0;
    if (type == RECORD_EXIT || (type == RECORD_EXEC && kernel.control.recheck_exec))
        tracer_delete(fake.tracer, MAP_PROCESSES, &pid);
    fake_emit(&(struct record){type, pid, pid, parent}, sizeof(struct record));
}

static bool in_location(uint32_t space_id, uint32_t table, uint64_t address)
{
    const struct space_entry *space = find(MAP_SPACES, &space_id);
    bool inside = false;
    for (size_t i = 0; space && i < SPACE_MAPPINGS && space->mappings[i].start <= address; i++) {
        const struct mapping_entry *mapping = &space->mappings[i];
        const struct table_chunk *chunk =
            address < mapping->end ? find(MAP_CHUNKS, &(struct chunk_key){table, mapping->module, 0}) : NULL;
        for (size_t row = 0; chunk && row < CHUNK_ROWS && chunk->rows[row].address <= address - mapping->bias;
             row++)
            inside = chunk->rows[row].rule;
    }
    return inside;
}

static void sample(uint64_t address, bool hit)
{
    struct sample_record record = {
        .head = {RECORD_SAMPLE, fake_actor.pid, fake_actor.pid, 0},
        .comm = "actor",
        .time_ns = fake_now_ns() - 1 - (kernel.unsampled_ns - (int64_t)kernel.control.period_ns) % NS_PER_MS,
        .depth = 1,
        .frames = {address}};
    fake_emit(&record, sizeof(record));
    kernel.cpu.counts.samples++;
    kernel.cpu.counts.hits += hit;
    kernel.cpu.counts.sampled_ns += kernel.control.period_ns;
}

static void count(uint32_t index, int64_t paid, enum trap trap)
{
    int64_t cost_ns = trap == TRAP_BREAKPOINT ? kernel.control.breakpoint_cost_ns
                      : trap                  ? fake.probe_cost_ns
                                              : 0;
    kernel.cpu.counts.probes_ns += cost_ns;
    fake_note((struct event){fake_now_ns(), fake_actor.pid, index, 1, EVENT_PROGRESS, .detail = trap});
    kernel.track.progress_ns += kernel.recorder.recording ? cost_ns : 0;
    kernel.counters[index].count++;
    kernel.counters[index].paired += fake.pairs;
    kernel.counters[index].paired_sum_ns += fake.pairs * NS_PER_MS;
    kernel.counters[index].last_ns = fake_now_ns();
    kernel.counters[index].last_virtual_ns = fake_now_ns() - paid;
}

static void pass(uint64_t function, int64_t paid)
{
    for (GSList *item = kernel.sets; item && fake_actor.has_points; item = item->next) {
        const struct probe_set *set = item->data;
        for (guint i = 0;
             set->program == PROGRAM_PROGRESS && set->pid == fake_actor.pid && i < set->probes->len; i++) {
            const struct probe *probe = &g_array_index(set->probes, struct probe, i);
            if (probe->at.address - function >= PROBE_REACH)
                continue;
            count(probe->cookie % COUNTERS_MAX, paid, set->breaks ? TRAP_BREAKPOINT : TRAP_EMULATED);
        }
    }
}

/* One millisecond of the target's. */
void fake_kernel_work(void)
{
    const struct process_entry *process =
        fake.tracer && !fake.idle ? find(MAP_PROCESSES, &fake_actor.pid) : NULL;
    union trial_word trial = {.word = kernel.control.trial};
    kernel.cpu.counts.frozen = fake.frozen;
    fake.held_ms += trial.braking;
    fake.probed_ms += fake.probe_sets[PROGRAM_PROGRESS] > 0;
    if (kernel.tracer.hooks & HOOKS_RECORDER) {
        fake.hooked_ms++;
        kernel.track.hook_runs++;
        kernel.cpu.counts.hooks_ns += fake.recorder_ns_each_ms;
    } else if (kernel.tracer.hooks & HOOKS_TRANSFERS) {
        kernel.cpu.counts.hooks_ns += fake.following_ns_each_ms;
    }
    fake.own_ns += kernel.tracer.hooks & (HOOKS_RECORDER | HOOKS_SCHEDULER) ? fake.own_ns_each_ms : 0;
    if (!process)
        return;
    uint64_t hot = fake_actor.bias + fake_actor.hot, cold = fake_actor.bias + fake_actor.cold;
    bool hot_hits = in_location(process->space, trial.table, hot),
         cold_hits = in_location(process->space, trial.table, cold);
    if (kernel.tracer.hooks & HOOKS_SCHEDULER && fake.brakes)
        kernel.global.paid += NS_PER_MS * (hot_hits * fake.hot_pct + cold_hits * (100 - fake.hot_pct)) / 100 *
                              trial.speedup_pct / 100;

    kernel.unsampled_ns += kernel.tracer.hooks & (HOOKS_SAMPLER | HOOKS_STACKS) ? NS_PER_MS : 0;
    for (; kernel.unsampled_ns >= (int64_t)kernel.control.period_ns;
         kernel.unsampled_ns -= (int64_t)kernel.control.period_ns) {
        kernel.hot_due_pct = kernel.hot_due_pct % 100 + fake.hot_pct;
        sample(kernel.hot_due_pct >= 100 ? hot : cold, kernel.hot_due_pct >= 100 ? hot_hits : cold_hits);
    }
    kernel.cpu.counts = counts_sum(kernel.cpu.counts, fake.each_ms);
    for (size_t row = 0; fake.probe_sets[PROGRAM_CALL] && row < CALLS_MAX; row++)
        kernel.cpu.call_hits[row] += fake.call_hits_each_ms[row];

    kernel.worked_ms++;
    if (fake.tock_ms && kernel.worked_ms % fake.tock_ms == 0)
        pass(fake_actor.tock, fake.tock_never_gains ? 0 : kernel.global.paid);
    if (!fake.tick_ms || kernel.worked_ms % fake.tick_ms)
        return;
    pass(fake_actor.tick, kernel.global.paid);
    for (GSList *item = kernel.syscall_counters; item && kernel.counting_syscalls; item = item->next)
        count(GPOINTER_TO_UINT(item->data), kernel.global.paid, TRAP_NONE);
}
