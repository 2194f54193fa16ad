#include "daemon/worker/experiment/call_probes.h"

#include "daemon/worker/progress/movers.h"

#include <string.h>

/* Beyond these, and in young processes, the wake edge does the work alone. Without multi links each
 * probe takes the kernel tens of milliseconds to remove. */
#define MAX_PROCESSES 16
#define MAX_PROCESSES_WITHOUT_MULTI_LINKS 2
#define MIN_AGE_NS (100 * NS_PER_MS)

struct imports {
    bool calls[CALLS_MAX];
};

void call_probes_init(struct call_probes *probes, struct session *session, struct writer *writer)
{
    *probes = (struct call_probes){
        .session = session,
        .writer = writer,
        .budget.max_slowdown_pct = session->job->options.max_slowdown_pct,
        .sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .imports = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (size_t row = 0; row < call_count; row++)
        session->tracer->call_rules[row] = calls[row].rule;
}

void call_probes_clear(struct call_probes *probes)
{
    targets_unprobe(&probes->session->targets, PROBES_CALLS);
    g_clear_pointer(&probes->sites, g_hash_table_unref);
    g_clear_pointer(&probes->imports, g_hash_table_unref);
}

static GArray *sites_of_call(struct symbols *symbols, const struct module *module, const char *name)
{
    GArray *sites;
    return symbols_call_sites(symbols, module, name, &sites) == 0
               ? sites
               : g_array_new(false, false, sizeof(struct call_site));
}

/* Empty unless the module is a thread library or OpenMP's. */
static const GPtrArray *sites_of(struct call_probes *probes, const struct module *module)
{
    GPtrArray *rows = g_hash_table_lookup(probes->sites, module);
    if (rows)
        return rows;
    rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) telltale = sites_of_call(probes->session->symbols, module, "pthread_mutex_lock");
    g_autoptr(GArray) openmp = sites_of_call(probes->session->symbols, module, "omp_set_lock");
    for (size_t row = 0; (telltale->len || openmp->len) && row < call_count; row++)
        g_ptr_array_add(rows, sites_of_call(probes->session->symbols, module, calls[row].name));
    g_hash_table_insert(probes->sites, (gpointer)module, rows);
    return rows;
}

static const struct imports *imports_of(struct call_probes *probes, const struct module *module)
{
    struct imports *imports = g_hash_table_lookup(probes->imports, module);
    if (imports)
        return imports;
    imports = g_new0(struct imports, 1);
    const char *names[CALLS_MAX + 1] = {NULL};
    for (size_t row = 0; row < call_count; row++)
        names[row] = calls[row].name;
    symbols_imports(probes->session->symbols, module, names, imports->calls);
    g_hash_table_insert(probes->imports, (gpointer)module, imports);
    return imports;
}

static struct imports imports_of_process(struct call_probes *probes, const struct process *process)
{
    struct imports all = {0};
    SPACE_FOR_EACH_MODULE(process->space, mapping) {
        const struct imports *imports = imports_of(probes, mapping->module);
        for (size_t row = 0; row < call_count; row++)
            all.calls[row] |= imports->calls[row];
    }
    return all;
}

static void add_probe(GArray *list, uint64_t address, enum probe_site site, uint64_t cookie)
{
    for (guint i = 0; i < list->len; i++)
        if (g_array_index(list, struct probe, i).at.address == address)
            return;
    g_array_append_val(list, ((struct probe){.at = {.address = address, .site = site}, .cookie = cookie}));
}

/* A call is closed at its return instructions. A uretprobe would replace the return address, which breaks
 * whatever unwinds or switches the stack meanwhile, shadow stacks, and some seccomp filters. */
static void add_call(GArray *list, size_t row, const struct call_site *site)
{
    bool waits = calls[row].rule.credit != CREDIT_NEVER;
    if (waits && !site->return_count)
        return;
    add_probe(list, site->entry, site->at_first_instruction ? SITE_ENTRY : SITE_INSTRUCTION, row);
    for (uint32_t i = 0; waits && i < site->return_count; i++)
        add_probe(list, site->returns[i], SITE_RETURN, CALL_RETURNING);
}

static struct probe_set *attach_module(struct call_probes *probes, const struct process *process,
                                       const struct module *module)
{
    struct imports imports = imports_of_process(probes, process);
    const GPtrArray *rows = sites_of(probes, module);
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct probe));
    struct error ignored;
    for (size_t row = 0; row < call_count; row++) {
        const GArray *sites = rows->pdata[row];
        if (!imports.calls[row] || probes->dropped & 1U << calls[row].family)
            continue;
        for (guint i = 0; i < sites->len; i++)
            add_call(list, row, &g_array_index(sites, struct call_site, i));
        if (calls[row].family == FAMILY_SIGNAL)
            tracer_attach(probes->session->tracer, HOOKS_SIGNALS, &ignored);
    }
    struct probe_set *set = NULL;
    struct error reason;
    int result =
        list->len && movers_judge(&probes->session->targets, process) != COPYING_UNSEEN
            ? error_set(&reason, -ENOTSUP,
                        "the program has the means to copy its code, and a copied probe would kill it")
            : probe_set_attach(probes->session->prober, PROGRAM_CALL, module, process->pid, list, &set,
                               &reason);
    if (result < 0 && result != -ESRCH)
        writer_warn(
            probes->writer, "calls-unprobed",
            "the thread calls are not probed, so waits are not listed and spinning earns no credit: %s",
            reason.text);
    return set;
}

bool call_probes_attach(struct call_probes *probes)
{
    struct session *session = probes->session;
    unsigned room = session->tracer->multi_links ? MAX_PROCESSES : MAX_PROCESSES_WITHOUT_MULTI_LINKS;
    TARGETS_FOR_EACH(&session->targets, process)
        room -= room && g_hash_table_size(process->probes[PROBES_CALLS]);

    bool attached = false;
    TARGETS_FOR_EACH(&session->targets, process) {
        GHashTable *sets = process->probes[PROBES_CALLS];
        if (!room || process->role == ROLE_LAUNCHER || !process->space || g_hash_table_size(sets) ||
            now_ns() - process->born_ns < MIN_AGE_NS)
            continue;
        SPACE_FOR_EACH_MODULE(process->space, mapping) {
            if (sites_of(probes, mapping->module)->len && !g_hash_table_contains(sets, mapping->module))
                g_hash_table_insert(sets, (gpointer)mapping->module,
                                    attach_module(probes, process, mapping->module));
        }
        room -= g_hash_table_size(sets) > 0;
        attached |= g_hash_table_size(sets) > 0;
    }
    return attached;
}

static void drop(struct call_probes *probes, unsigned families)
{
    probes->dropped |= families;
    probes->changes++;
    /* Threads that are inside such a call will never be seen to return. */
    for (size_t row = 0; row < call_count; row++)
        if (families & 1U << calls[row].family)
            probes->session->tracer->control->dropped_calls |= UINT64_C(1) << row;
    targets_unprobe(&probes->session->targets, PROBES_CALLS);

    g_autoptr(GString) names = g_string_new(NULL);
    for (enum call_family family = 0; family < FAMILY_COUNT; family++)
        if (families & 1U << family)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", call_family_names[family]);
    writer_warn(probes->writer, "calls-too-hot",
                "calls on %s were too frequent to keep probing, so the list of waits holds only their "
                "first; gains are not affected; to see which locks are contended, use --method forecast",
                names->str);
    if (families & 1U << FAMILY_SPIN)
        writer_warn(
            probes->writer, "spinning-unprobed",
            "time spent on spin locks earns no credit, so gains for code that holds one may be too low");
}

void call_probes_check_budget(struct call_probes *probes)
{
    const struct tracer *tracer = probes->session->tracer;
    uint64_t recent[CALLS_MAX], cpu_ns = tracer_counts(tracer).sampled_ns;
    for (size_t row = 0; row < call_count; row++) {
        uint64_t hits = 0;
        for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
            hits += tracer->cpus[cpu].call_hits[row];
        recent[row] =
            probes->dropped & 1U << calls[row].family ? 0 : (uint32_t)(hits - probes->checked_hits[row]);
        probes->checked_hits[row] = hits;
    }
    unsigned families = budget_spend(&probes->budget, recent, tracer->control->probe_cost_ns,
                                     (int64_t)(cpu_ns - probes->checked_cpu_ns));
    probes->checked_cpu_ns = cpu_ns;
    if (families)
        drop(probes, families);
}
