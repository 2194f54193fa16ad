#include "daemon/worker/progress/triggers.h"

#include "daemon/worker/kernel/tables.h"
#include "daemon/worker/progress/movers.h"

#include <string.h>

/* While probes go faster than the kernel removes them, a process must live this long to get any. */
#define BACKLOG_LIMIT 8
#define BACKLOG_MIN_AGE_NS (200 * NS_PER_MS)
/* A sample in a probe shows its address, or the one just after its breakpoint. */
#define PROBE_SPAN 2
#define WEIGHED_NS (20 * NS_PER_MS)

static void trigger_free(gpointer pointer)
{
    struct trigger *trigger = pointer;
    lookup_clear(&trigger->lookup);
    g_free(trigger);
}

void triggers_init(struct triggers *triggers, struct session *session)
{
    *triggers =
        (struct triggers){.session = session,
                          .list = g_ptr_array_new_with_free_func(trigger_free),
                          .modules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                          .sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                          .landings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
}

void triggers_clear(struct triggers *triggers)
{
    triggers->session->targets.probing = NULL;
    g_ptr_array_unref(triggers->list);
    g_hash_table_unref(triggers->modules);
    g_hash_table_unref(triggers->sites);
    g_hash_table_unref(triggers->landings);
}

static int add_syscall(struct trigger *trigger, struct error *error)
{
    int result =
        syscalls_add(trigger->all->session->tracer, trigger->lookup.spec.name, trigger->counter, error);
    trigger->lookup.found = trigger->placed = result == 0;
    trigger->all->syscalls |= result == 0;
    return result;
}

static const struct trigger_kind kinds[] = {
    [SPEC_FUNCTION] = {.name = "function"},
    [SPEC_LINE] = {.name = "line"},
    [SPEC_USDT] = {.name = "usdt", .marked = true},
    [SPEC_SYSCALL] = {.name = "syscall", .hook = add_syscall},
};

int triggers_add(struct triggers *triggers, const char *text, struct counter_rule rule, struct error *error)
{
    g_assert(triggers->list->len < COUNTERS_MAX);
    struct spec spec;
    int result = spec_parse_point(text, &spec, error);
    if (result < 0)
        return result;
    struct trigger *trigger = g_new0(struct trigger, 1);
    trigger->kind = &kinds[spec.kind];
    trigger->all = triggers;
    trigger->counter = triggers->list->len;
    lookup_init(&trigger->lookup, text, spec);
    g_ptr_array_add(triggers->list, trigger);
    triggers->session->tracer->counter_rules[trigger->counter] = rule;
    triggers->generation = 0;
    result = trigger->kind->hook ? trigger->kind->hook(trigger, error) : 0;
    return result < 0 ? result : (int)trigger->counter;
}

static GArray *array_for(GHashTable *table, const struct module *module, size_t element_size)
{
    GArray *array = g_hash_table_lookup(table, module);
    if (!array) {
        array = g_array_new(false, false, element_size);
        g_hash_table_insert(table, (gpointer)module, array);
    }
    return array;
}

/* So that the sampler knows a probe's time. */
static void note_site(struct triggers *triggers, const struct module *module, uint64_t address,
                      const struct proof *proof)
{
    GArray *sites = array_for(triggers->sites, module, sizeof(struct range));
    GArray *landings = array_for(triggers->landings, module, sizeof(struct range));
    uint64_t next = proof->start + g_bytes_get_size(proof->code);
    g_array_append_val(sites, ((struct range){address, address + PROBE_SPAN}));
    g_array_append_val(landings, ((struct range){next, next + 1}));
    if (proof->target)
        g_array_append_val(landings, ((struct range){proof->target, proof->target + 1}));
}

static void add_probe(struct trigger *trigger, const struct module *module, struct claim claim)
{
    struct triggers *triggers = trigger->all;
    const struct proof *proof;
    struct error reason;
    int result = prober_prove(triggers->session->prober, module, claim, &proof, &reason);
    if (result < 0) {
        error_set(&triggers->refusal, result, "for '%s', %s; choose another point", trigger->lookup.text,
                  reason.text);
        return;
    }
    struct probe probe = {claim, trigger->counter | (proof->emulated ? PROBE_EMULATED : 0),
                          .emulated = proof->emulated};
    g_array_append_val(array_for(triggers->modules, module, sizeof(struct probe)), probe);
    trigger->placed = true;
    trigger->places++;
    trigger->guarded |= claim.semaphore != 0;
    trigger->stepped |= !probe.emulated;
    note_site(triggers, module, claim.address, proof);
}

static void on_found(void *owner, const struct mapping *mapping, struct symbols_match *match)
{
    struct trigger *trigger = owner;
    struct session *session = trigger->all->session;
    const struct module *module = mapping->module;
    bool marked = trigger->kind->marked;
    for (guint i = 0; i < match->entries->len; i += 1 + marked) {
        const uint64_t *entry = &g_array_index(match->entries, uint64_t, i);
        add_probe(trigger, module,
                  (struct claim){entry[0], marked ? entry[1] : 0, marked ? SITE_MARK : SITE_INSTRUCTION});
    }
    table_load_ranges(session->tracer, TABLE_PROBES, module->id,
                      array_for(trigger->all->sites, module, sizeof(struct range)));
    table_load_ranges(session->tracer, TABLE_LANDINGS, module->id,
                      array_for(trigger->all->landings, module, sizeof(struct range)));
    symbols_match_clear(match);

    TARGETS_FOR_EACH(&session->targets, process)
        g_hash_table_remove(process->probes[PROBES_PROGRESS], module);
}

static bool all_emulated(const GArray *probes)
{
    for (guint i = 0; i < probes->len; i++)
        if (!g_array_index(probes, struct probe, i).emulated)
            return false;
    return true;
}

/* Breakpoints come first, since only they are safe from whatever the process does to its code. */
static int place(struct triggers *triggers, const struct process *process, const struct mapping *mapping,
                 const GArray *probes, struct probe_set **set, struct error *error)
{
    struct prober *prober = triggers->session->prober;
    const struct targets *targets = &triggers->session->targets;
    const struct module *module = mapping->module;
    if (triggers->hot && all_emulated(probes) && movers_judge(targets, process) == COPYING_UNSEEN &&
        probe_set_attach(prober, PROGRAM_PROGRESS, module, process->pid, probes, set, error) == 0)
        return 0;
    struct error reason;
    int result = probe_set_break(prober, process->pid, mapping->bias, probes, set, &reason);
    if (result == 0 || result == -ESRCH)
        return result;
    if (movers_judge(targets, process) == COPYING_LIKELY)
        return error_set(
            error, -ENOTSUP,
            "%s, and any other probe would kill process %d if it copied its code, as it has the means to",
            reason.text, process->pid);
    result = probe_set_attach(prober, PROGRAM_PROGRESS, module, process->pid, probes, set, error);
    if (result != -EBUSY)
        return result;
    *set = probe_set_defer(prober, PROGRAM_PROGRESS, module, process->pid, probes, error);
    return 0;
}

static GArray *chosen_probes(const struct triggers *triggers, const GArray *probes)
{
    GArray *chosen = g_array_new(false, false, sizeof(struct probe));
    for (guint i = 0; i < probes->len; i++) {
        struct probe probe = g_array_index(probes, struct probe, i);
        if (((const struct trigger *)triggers->list->pdata[probe.cookie % COUNTERS_MAX])->left_out)
            continue;
        for (guint other = 0; other < chosen->len; other++)
            if (g_array_index(chosen, struct probe, other).at.address == probe.at.address)
                probe.cookie |= PROBE_SHARES_TRAP;
        g_array_append_val(chosen, probe);
    }
    return chosen;
}

static void attach(struct triggers *triggers, struct process *process)
{
    SPACE_FOR_EACH_MODULE(process->space, mapping) {
        const struct module *module = mapping->module;
        const GArray *probes = g_hash_table_lookup(triggers->modules, module);
        if (!probes || g_hash_table_contains(process->probes[PROBES_PROGRESS], module))
            continue;
        struct probe_set *set = NULL;
        struct error reason;
        g_autoptr(GArray) chosen = chosen_probes(triggers, probes);
        int result = chosen->len ? place(triggers, process, mapping, chosen, &set, &reason) : 0;
        if (result < 0 && result != -ESRCH)
            error_set(&triggers->refusal, result, "%s; choose another point, such as a syscall: one",
                      reason.text);
        g_hash_table_insert(process->probes[PROBES_PROGRESS], (gpointer)module, set);
    }
}

static void weigh(struct triggers *triggers)
{
    const struct tracer *tracer = triggers->session->tracer;
    struct cpu_counts now = tracer_counts(tracer), lately = counts_since(now, triggers->weighed);
    int64_t passed_ns = now_ns() - triggers->weighed_ns;
    if (!triggers->hot && !triggers->choosing && tracer->breakpoints &&
        (double)lately.probes_ns >
            TRIGGERS_HOT_SHARE * (double)MAX(MAX(passed_ns, WEIGHED_NS), (int64_t)lately.sampled_ns)) {
        triggers->hot = true;
        /* A slice would miss the events in between, so it keeps what it has. */
        if (!tracer->recorder->recording) {
            targets_unprobe(&triggers->session->targets, PROBES_PROGRESS);
            triggers->generation = 0;
        }
    }
    if (passed_ns >= 5 * WEIGHED_NS || triggers->paused) {
        triggers->weighed_ns = now_ns();
        triggers->weighed = now;
    }
}

void triggers_update(struct triggers *triggers)
{
    struct session *session = triggers->session;
    weigh(triggers);
    session->targets.probing = triggers->paused ? NULL : triggers->modules;
    if (triggers->paused || triggers->generation == session->targets.generation)
        return;
    triggers->generation = session->targets.generation;
    if (!triggers->choosing)
        syscalls_settle(session->tracer, true);
    for (guint i = 0; i < triggers->list->len; i++) {
        struct trigger *trigger = triggers->list->pdata[i];
        if (!trigger->kind->hook)
            lookup_update(&trigger->lookup, session, false, on_found, trigger);
    }
    TARGETS_FOR_EACH(&session->targets, process) {
        if (prober_backlog(session->prober) >= BACKLOG_LIMIT &&
            now_ns() - process->born_ns < BACKLOG_MIN_AGE_NS)
            triggers->generation = 0;
        else if (process->space)
            attach(triggers, process);
    }
}

void triggers_pause(struct triggers *triggers, bool paused)
{
    weigh(triggers);
    triggers->paused = paused;
    triggers->generation = 0;
    if (paused) {
        targets_unprobe(&triggers->session->targets, PROBES_PROGRESS);
        syscalls_settle(triggers->session->tracer, false);
    }
    triggers_update(triggers);
}

void triggers_choose(struct triggers *triggers, const bool *chosen, bool hot)
{
    bool syscalls = false;
    for (guint i = 0; i < triggers->list->len; i++) {
        struct trigger *trigger = triggers->list->pdata[i];
        trigger->left_out = !chosen[i];
        syscalls |= chosen[i] && trigger->kind->hook;
    }
    targets_unprobe(&triggers->session->targets, PROBES_PROGRESS);
    syscalls_settle(triggers->session->tracer, syscalls);
    triggers->choosing = true;
    triggers->hot = hot;
    triggers->generation = 0;
    triggers_update(triggers);
}

int triggers_check(struct triggers *triggers, struct error *error)
{
    for (guint i = 0; i < triggers->list->len; i++) {
        struct trigger *trigger = triggers->list->pdata[i];
        if (!trigger->lookup.found)
            return lookup_failure(&trigger->lookup, triggers->session, error);
        if (!trigger->placed && !triggers->refusal.text[0])
            return error_set(error, -ENOTSUP, "no instruction of '%s' is safe to probe; choose another point",
                             trigger->lookup.text);
    }
    struct outages outages = prober_outages(triggers->session->prober);
    if (outages.ongoing)
        return error_set(error, -EBUSY, "%s; detach the tracer, or use a syscall: point",
                         outages.reason.text);
    return triggers->refusal.text[0] ? error_set(error, -ENOTSUP, "%s", triggers->refusal.text) : 0;
}

bool triggers_alive(const struct triggers *triggers)
{
    bool alive = triggers->syscalls || !triggers->list->len;
    TARGETS_FOR_EACH(&triggers->session->targets, process)
        alive |= g_hash_table_size(process->probes[PROBES_PROGRESS]) > 0;
    return alive;
}

/* Two equal reads in a row make a torn one unlikely; on a busy CPU one event more or less is no matter. */
static struct counter steady(const volatile struct counter *live)
{
    struct counter first = *live, second = *live;
    for (int tries = 0; tries < 4 && memcmp(&first, &second, offsetof(struct counter, paired_sum_ns)) != 0;
         tries++) {
        first = second;
        second = *live;
    }
    return second;
}

struct counter triggers_read(const struct triggers *triggers, uint32_t counter)
{
    const struct tracer *tracer = triggers->session->tracer;
    struct counter sum = {0};
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
        struct counter one = steady(&tracer->counters[cpu * COUNTERS_MAX + counter]);
        sum.count += one.count;
        sum.queued += one.queued;
        sum.virtual_sum_ns += one.virtual_sum_ns;
        sum.keyed += one.keyed;
        sum.keyed_sum_ns += one.keyed_sum_ns;
        sum.misfits += one.misfits;
        sum.paired += one.paired;
        sum.paired_sum_ns += one.paired_sum_ns;
        if (one.last_ns > sum.last_ns) {
            sum.last_ns = one.last_ns;
            sum.last_virtual_ns = one.last_virtual_ns;
        }
    }
    return sum;
}
