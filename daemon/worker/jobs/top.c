/* `causalctl top`: where the samples fall, by unit, process and function. It holds and probes nothing. */
#include "base/host.h"
#include "base/order.h"
#include "daemon/worker/jobs/jobs.h"
#include "daemon/worker/location/samples.h"
#include "daemon/worker/target/cgroups.h"
#include "daemon/worker/target/scan.h"

#define STEP_NS (250 * NS_PER_MS)
#define MAX_ROWS 20

struct busy_process {
    pid_t pid;
    char name[sizeof(((struct task_stat *)NULL)->name)];
    char *unit;
    bool hidden, profilable;
    uint64_t samples;
    GHashTable *sites; /* counts by struct site */
};

struct top {
    struct session session;
    struct samples stacks;
    GHashTable *processes; /* struct busy_process, by pid */
    uint64_t samples;
};

static void busy_process_free(gpointer pointer)
{
    struct busy_process *busy = pointer;
    g_hash_table_unref(busy->sites);
    g_free(busy->unit);
    g_free(busy);
}

static struct busy_process *busy_process_of(struct top *top, const struct sample_record *sample)
{
    pid_t pid = (pid_t)sample->head.pid;
    struct busy_process *busy = g_hash_table_lookup(top->processes, GINT_TO_POINTER(pid));
    if (busy)
        return busy;
    busy = g_new(struct busy_process, 1);
    *busy =
        (struct busy_process){.pid = pid, .unit = cgroups_unit(pid), .sites = g_hash_table_new(NULL, NULL)};
    struct task_stat stat;
    bool alive = task_stat_read(pid, pid, &stat) == 0;
    g_strlcpy(busy->name, alive ? stat.name : sample->comm, sizeof(busy->name));
    struct targets *targets = &top->session.targets;
    bool known = targets_find(targets, pid) || (sample->depth && targets_admit(targets, pid, ROLE_TARGET));
    busy->hidden = !known && top->session.job->uid != 0;
    busy->profilable = known && !host_is_init(pid);
    g_hash_table_insert(top->processes, GINT_TO_POINTER(pid), busy);
    return busy;
}

/* The innermost frame, but for a runtime's the managed function that it runs. NULL if there is none. */
static struct site *site_of(struct top *top, struct process *process, const struct sample_record *sample)
{
    bool managed = sample->frames[0] & FRAME_MANAGED;
    const struct mapping *mapping = targets_find_code(&top->session.targets, process, sample->frames[0]);
    process->stale |= !mapping && !managed;
    if (!process->runtime || (mapping && mapping->module && !mapping->runtime))
        return sites_at(&top->stacks.sites, mapping, sample->frames[0]);
    g_autoptr(GBytes) bytes = samples_add(&top->stacks, sample);
    const struct stack *stack = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->managed)
            return stack->frames[i];
    return stack && stack->depth ? stack->frames[0] : NULL;
}

static void on_record(void *owner, const struct record *record)
{
    struct top *top = owner;
    const struct sample_record *sample = (const struct sample_record *)record;
    struct busy_process *busy = busy_process_of(top, sample);
    if (busy->hidden)
        return;
    top->samples++;
    busy->samples++;
    struct process *process = targets_find(&top->session.targets, busy->pid);
    if (!process || !sample->depth)
        return;
    struct site *site = site_of(top, process, sample);
    if (!site)
        return;
    g_hash_table_insert(busy->sites, site,
                        GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(busy->sites, site)) + 1));
}

/* Rows are objects by key. Takes the references to `key` and `row`. */
static void add_share(GHashTable *rows, char *key, json_t *row, double share)
{
    json_t *known = g_hash_table_lookup(rows, key);
    json_object_set_new(row, "share", json_real(share + json_number_value(json_object_get(known, "share"))));
    g_hash_table_insert(rows, key, row);
}

static int by_share(gconstpointer a, gconstpointer b)
{
    double left = json_number_value(json_object_get(a, "share")),
           right = json_number_value(json_object_get(b, "share"));
    return ORDER(right, left);
}

static json_t *busiest(GHashTable *rows)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(rows), by_share);
    json_t *array = json_array();
    for (GList *row = sorted; row && json_array_size(array) < MAX_ROWS; row = row->next)
        json_array_append(array, row->data);
    return array;
}

static GHashTable *rows_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)json_decref);
}

static void add_functions(GHashTable *rows, const struct busy_process *busy, double per_sample)
{
    HASH_FOR_EACH(busy->sites, key, count) {
        const struct site *site = key;
        const char *module = site->module ? site->module->called : NULL;
        add_share(rows,
                  g_strdup_printf("%d %p %s", busy->pid, (const void *)site->module, site->place.function),
                  json_pack("{so so si}", "name", json_text(site->place.function), "module",
                            json_text(module), "pid", busy->pid),
                  per_sample * (double)GPOINTER_TO_SIZE(count));
    }
}

/* A forecast of the busiest process. It holds nothing, and needs no progress point. */
static json_t *suggestion(const struct busy_process *busy)
{
    if (!busy)
        return json_array();
    g_autofree char *pid = g_strdup_printf("%d", busy->pid);
    bool service = busy->unit && g_str_has_suffix(busy->unit, ".service");
    return json_pack("[ssss o sss]", "causalctl", "experiment", "start", service ? "--unit" : "--pid",
                     json_text(service ? busy->unit : pid), "--method", "forecast", "--wait");
}

static json_t *summary(struct top *top, int64_t elapsed_ns)
{
    g_autoptr(GHashTable) units = rows_new();
    g_autoptr(GHashTable) processes = rows_new();
    g_autoptr(GHashTable) functions = rows_new();
    const struct busy_process *leader = NULL;
    double per_sample = 100.0 / (double)MAX(top->samples, 1);
    HASH_FOR_EACH(top->processes, key, value) {
        const struct busy_process *busy = value;
        double share = per_sample * (double)busy->samples;
        if (busy->hidden)
            continue;
        if (busy->unit)
            add_share(units, g_strdup(busy->unit), json_pack("{so}", "name", json_text(busy->unit)), share);
        add_share(processes, g_strdup_printf("%d", busy->pid),
                  json_pack("{si so so}", "pid", busy->pid, "name", json_text(busy->name), "unit",
                            json_text(busy->unit)),
                  share);
        add_functions(functions, busy, per_sample);
        if (busy->profilable && targets_find(&top->session.targets, busy->pid) &&
            (!leader || busy->samples > leader->samples))
            leader = busy;
    }
    return json_pack("{ss sI sI so so so so}", "type", "top", "duration_ns", (json_int_t)elapsed_ns,
                     "samples", (json_int_t)top->samples, "units", busiest(units), "processes",
                     busiest(processes), "functions", busiest(functions), "suggestion", suggestion(leader));
}

int top_run(struct job *job, struct error *error)
{
    struct top top = {.session = {.job = job, .owner = &top, .on_record = on_record},
                      .processes = g_hash_table_new_full(NULL, NULL, NULL, busy_process_free)};
    samples_init(&top.stacks, &top.session);
    int result = session_open(&top.session, HOOKS_SURVEY, error);
    if (result == 0) {
        int64_t start_ns = now_ns(), end_ns = start_ns + job->options.duration_ns;
        while (now_ns() < end_ns && session_wait(&top.session, MIN(now_ns() + STEP_NS, end_ns)))
            if (!top.session.tracer->control->whole_host)
                targets_scan(&top.session.targets);
        int64_t elapsed_ns = now_ns() - start_ns;
        sites_describe(&top.stacks.sites);
        job_emit(job, summary(&top, elapsed_ns));
    }
    g_hash_table_unref(top.processes);
    samples_clear(&top.stacks);
    session_close(&top.session);
    return result;
}
