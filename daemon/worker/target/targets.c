#include "daemon/worker/target/targets.h"

#include "base/proc.h"
#include "daemon/worker/target/scan.h"

#include <poll.h>

#define FIRST_RETRY_NS (10 * NS_PER_MS)
#define LAST_RETRY_NS NS_PER_S

static void process_free(gpointer pointer)
{
    struct process *process = pointer;
    for (int owner = 0; owner < PROBE_OWNERS; owner++)
        g_hash_table_unref(process->probes[owner]);
    runtime_free(process->runtime);
    space_unref(process->space);
    g_free(process);
}

static int by_pid(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

void targets_init(struct targets *targets, const struct job *job, struct tracer *tracer,
                  struct symbols *symbols)
{
    *targets = (struct targets){.job = job, .tracer = tracer, .symbols = symbols, .runtimes.job = job};
    targets->processes = g_tree_new_full(by_pid, NULL, NULL, process_free);
    targets->departed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)space_unref);
    tracer->control->recheck_exec = job->uid != 0;
}

void targets_clear(struct targets *targets)
{
    runtimes_clear(&targets->runtimes);
    g_clear_pointer(&targets->processes, g_tree_unref);
    g_clear_pointer(&targets->departed, g_hash_table_unref);
}

struct process *targets_find(const struct targets *targets, pid_t pid)
{
    return g_tree_lookup(targets->processes, GINT_TO_POINTER(pid));
}

const struct space *targets_last_space(const struct targets *targets, pid_t pid)
{
    const struct space *departed = g_hash_table_lookup(targets->departed, GINT_TO_POINTER(pid));
    const struct process *process = targets_find(targets, pid);
    return departed || !process ? departed : process->space;
}

void targets_bury(struct targets *targets)
{
    g_hash_table_remove_all(targets->departed);
}

static struct process *remember(struct targets *targets, pid_t pid, enum role role)
{
    struct process *process = g_new0(struct process, 1);
    *process = (struct process){.pid = pid, .role = role, .stale = true};
    for (int owner = 0; owner < PROBE_OWNERS; owner++)
        process->probes[owner] = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)probe_set_close);
    g_tree_insert(targets->processes, GINT_TO_POINTER(pid), process);
    targets->generation++;
    return process;
}

static void forget(struct targets *targets, pid_t pid)
{
    struct process *process = targets_find(targets, pid);
    if (g_hash_table_size(process->probes[PROBES_CALLS]))
        g_hash_table_insert(targets->departed, GINT_TO_POINTER(pid), space_ref(process->space));
    g_tree_remove(targets->processes, GINT_TO_POINTER(pid));
    targets->generation++;
}

struct process *targets_admit(struct targets *targets, pid_t pid, enum role role)
{
    /* If the descriptor's process is still alive afterwards, the number meant it all along. */
    auto_fd pidfd = proc_pidfd(pid);
    struct error refusal;
    int result = pidfd < 0 ? -ESRCH : job_may_profile(targets->job, pid, &refusal);
    if (result == -EPERM)
        targets->refusal = refusal;
    if (result < 0)
        return NULL;
    tracer_write(targets->tracer, MAP_PROCESSES, &pid, &(struct process_entry){.role = role}, MAP_ADD);
    if (poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) == 0 &&
        job_may_profile(targets->job, pid, &refusal) == 0)
        return remember(targets, pid, role);
    tracer_delete(targets->tracer, MAP_PROCESSES, &pid);
    return NULL;
}

/* Records get lost when the ring buffer is full, and a survey has none. */
static void catch_up(struct targets *targets)
{
    TARGETS_FOR_EACH(targets, process) {
        pid_t pid = process->pid;
        struct process_entry entry;
        struct task_stat stat;
        if (task_stat_read(pid, pid, &stat) < 0 || stat.dead)
            tracer_delete(targets->tracer, MAP_PROCESSES, &pid);
        if (tracer_read(targets->tracer, MAP_PROCESSES, &pid, &entry) < 0)
            forget(targets, pid);
    }
}

void targets_scan(struct targets *targets)
{
    targets->unscanned = false;
    catch_up(targets);
    g_autoptr(GArray) members = scan_members(targets->job);
    array_foreach(const struct member, member, members)
        if (!targets_find(targets, member->pid))
            targets_admit(targets, member->pid, member->role);
}

static void publish_space(const struct targets *targets, const struct process *process)
{
    struct process_entry entry;
    if (tracer_read(targets->tracer, MAP_PROCESSES, &process->pid, &entry) == 0 &&
        entry.space != process->space->id) {
        entry.space = process->space->id;
        tracer_write(targets->tracer, MAP_PROCESSES, &process->pid, &entry, MAP_REPLACE);
    }
}

/* Takes over the reference. */
static void give_space(struct targets *targets, struct process *process, struct space *space)
{
    space_unref(process->space);
    process->space = space;
    const struct language *language = space ? space->language : NULL;
    if (process->runtime && process->runtime->language != language)
        g_clear_pointer(&process->runtime, runtime_free);
    if (language && !process->runtime)
        process->runtime = runtime_new(&targets->runtimes, language, process->pid);
}

static void load_space(struct targets *targets, const struct process *process)
{
    struct space *space = process->space;
    int result = process->runtime ? runtime_attach(process->runtime, space, &space->facts) : -ENOENT;
    space->attached = result == 0;
    space->pause_ns = CLAMP(space->pause_ns * 3 / 2, FIRST_RETRY_NS, LAST_RETRY_NS);
    space->retry_ns = result == -EAGAIN ? now_ns() + space->pause_ns : 0;
    space_load(space, targets->tracer, targets->symbols);
}

static void on_fork(struct targets *targets, pid_t pid, const struct process *parent)
{
    if (targets_find(targets, pid))
        return;
    struct process *child =
        remember(targets, pid, parent && parent->role == ROLE_WITH ? ROLE_WITH : ROLE_TARGET);
    child->born_ns = now_ns();
    /* A launcher's child is about to exec. */
    if (parent && parent->role != ROLE_LAUNCHER) {
        give_space(targets, child, space_ref(parent->space));
        child->stale = parent->stale || parent->unread;
        child->sampled = parent->sampled;
        child->program = parent->program;
        if (child->runtime)
            runtime_inherit(child->runtime, parent->runtime);
    }
    /* BPF gave it the space that its parent had at the fork, which may have been replaced since. */
    if (child->space)
        publish_space(targets, child);
}

static void on_exec(struct targets *targets, const struct process *before)
{
    struct process old = *before;
    forget(targets, old.pid);
    targets->exec_seen = true;
    targets->executed_ns = now_ns();
    /* For root, BPF has kept it in the target. */
    struct process *process = targets->tracer->control->recheck_exec
                                  ? targets_admit(targets, old.pid, old.role)
                                  : remember(targets, old.pid, old.role);
    if (process) {
        process->born_ns = now_ns();
        process->former = old.born_ns ? old.former : old.program;
    }
    /* It was out of the target until now, so what it forked meanwhile is unknown. */
    targets->unscanned |= targets->tracer->control->recheck_exec;
}

static bool missed_its_probes(const struct targets *targets, const struct process *process)
{
    if (!targets->probing || !process->born_ns || !process->space ||
        g_hash_table_size(process->probes[PROBES_PROGRESS]))
        return false;
    SPACE_FOR_EACH_MODULE(process->space, mapping)
        if (g_hash_table_contains(targets->probing, mapping->module))
            return true;
    return false;
}

void targets_on_record(struct targets *targets, const struct record *record)
{
    struct process *process = targets_find(targets, (pid_t)record->pid);
    if (record->type == RECORD_FORK) {
        on_fork(targets, (pid_t)record->pid, targets_find(targets, (pid_t)record->other));
    } else if (process && record->type == RECORD_EXEC) {
        on_exec(targets, process);
    } else if (process && record->type == RECORD_REMAP) {
        process->stale = true;
    } else if (process && record->type == RECORD_EXIT) {
        targets->brief_lives += missed_its_probes(targets, process);
        forget(targets, process->pid);
    }
}

static void refresh(struct targets *targets, struct process *process)
{
    process->stale = false;
    struct space *space;
    int result = space_read(targets->symbols, process->pid, targets->job->options.scope, &space);
    process->unread = result < 0 || !space->mappings->len;
    if (result < 0)
        return;
    /* It may have executed a program that the client has no right to, with the record still to come. */
    struct error refusal;
    if (targets->tracer->control->recheck_exec && job_may_profile(targets->job, process->pid, &refusal) < 0) {
        space_unref(space);
        return;
    }
    if (space_equal(space, process->space)) {
        space_unref(space);
        publish_space(targets, process);
        return;
    }
    /* The sampler needs the old one until it has the new. */
    struct space *old = space_ref(process->space);
    space->id = ++targets->last_space_id;
    give_space(targets, process, space);
    load_space(targets, process);
    publish_space(targets, process);
    space_unref(old);
    targets->generation++;
}

void targets_refresh(struct targets *targets)
{
    TARGETS_FOR_EACH(targets, process) {
        if (process->stale)
            refresh(targets, process);
        if (process->space && process->space->retry_ns && now_ns() >= process->space->retry_ns)
            load_space(targets, process);
    }
}

/* BPF's map tells of each fork, also of an orphan that no scan would find, and an exec empties its space. */
bool targets_recover(struct targets *targets)
{
    uint64_t generation = targets->generation;
    pid_t pid;
    for (int left = tracer_next_key(targets->tracer, MAP_PROCESSES, NULL, &pid); left == 0;
         left = tracer_next_key(targets->tracer, MAP_PROCESSES, &pid, &pid)) {
        struct process_entry entry;
        struct process *process = targets_find(targets, pid);
        if (tracer_read(targets->tracer, MAP_PROCESSES, &pid, &entry) < 0)
            continue;
        if (!process)
            remember(targets, pid, entry.role)->born_ns = now_ns();
        else if (process->space && entry.space != process->space->id)
            on_exec(targets, process);
        else
            process->stale = true;
    }
    targets_scan(targets);
    targets_refresh(targets);
    /* Where an exec takes a process out of the map, it looks like an exit. */
    targets->exec_seen |= generation != targets->generation;
    return generation != targets->generation;
}

const struct mapping *targets_find_code(struct targets *targets, struct process *process, uint64_t address)
{
    const struct mapping *mapping = space_find_code(process->space, address);
    if (mapping || !process->stale)
        return mapping;
    refresh(targets, process);
    return space_find_code(process->space, address);
}

struct process *targets_next(const struct targets *targets, pid_t *pid)
{
    GTreeNode *node = g_tree_upper_bound(targets->processes, GINT_TO_POINTER(*pid));
    *pid = node ? GPOINTER_TO_INT(g_tree_node_key(node)) : 0;
    return node ? g_tree_node_value(node) : NULL;
}

void targets_unprobe(struct targets *targets, enum probe_owner owner)
{
    TARGETS_FOR_EACH(targets, process)
        g_hash_table_remove_all(process->probes[owner]);
}

unsigned targets_count(const struct targets *targets, enum role role)
{
    unsigned count = 0;
    TARGETS_FOR_EACH(targets, process)
        count += process->role == role;
    return count;
}

char *targets_describe(const struct targets *targets)
{
    unsigned count = targets_count(targets, ROLE_TARGET);
    TARGETS_FOR_EACH(targets, process) {
        struct task_stat stat;
        if (process->role != ROLE_TARGET || task_stat_read(process->pid, process->pid, &stat) < 0)
            continue;
        return count > 1 ? g_strdup_printf("%s (pid %d and %u more)", stat.name, stat.pid, count - 1)
                         : g_strdup_printf("%s (pid %d)", stat.name, stat.pid);
    }
    return g_strdup("a process that has ended");
}
