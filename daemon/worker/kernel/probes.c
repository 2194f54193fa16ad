#include "daemon/worker/kernel/probes.h"

#include "daemon/worker/gate/tracee.h"
#include "daemon/worker/kernel/breakpoints.h"
#include "daemon/worker/kernel/links.h"
#include "daemon/worker/kernel/lookout.h"

#define RETRY_NS (100 * NS_PER_MS)
#define RECHECK_PARTS 500 /* looking at every thread takes one part in this many of the time */

struct prober {
    const struct tracer *tracer;
    struct gate *gate;
    struct lookout *lookout;
    int64_t retry_ns, returns_ns;

    GMutex lock; /* against the lookout's thread, for what follows and the sets' links */
    struct linker *linker;
    GHashTable *placed, *out; /* each struct probe_set is in one, unless its process has gone */
    GHashTable *resting;      /* or here, while its program rests */
    unsigned rests;           /* a bit for each such program */
    GHashTable *barred;       /* the pids that have had a foreign debugger */
    struct outages outages;
};

struct probe_set {
    struct prober *prober;
    enum probe_program program;
    const struct module *module;
    pid_t pid;
    GArray *probes;
    struct links *links; /* NULL unless it is placed */
    bool returns;        /* some of them are uretprobes */
    GArray *breakpoints; /* int: their descriptors, instead */
};

static void note_outage(struct probe_set *set, const struct error *reason)
{
    g_hash_table_add(set->prober->out, set);
    set->prober->outages.count++;
    set->prober->outages.reason = *reason;
}

/* A debugger takes whatever byte it finds for the original, and writes that back when it is done. If that
 * was our trap and the probe has gone meanwhile, the trap kills the process. */
static void on_debugger(void *owner, pid_t pid, pid_t debugger)
{
    struct prober *prober = owner;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&prober->lock);
    if (debugger == TRACEE_FOREIGN)
        g_hash_table_add(prober->barred, GINT_TO_POINTER(pid));
    HASH_FOR_EACH(prober->placed, key, unused) {
        struct probe_set *set = key;
        if (set->pid != pid)
            continue;
        g_clear_pointer(&set->links, links_close);
        g_hash_table_iter_remove(key_at);
        struct error reason;
        tracee_explain(pid, debugger, &reason);
        note_outage(set, &reason);
    }
}

int prober_new(const struct tracer *tracer, struct symbols *symbols, struct prober **prober,
               struct error *error)
{
    struct prober *made = g_new(struct prober, 1);
    *made = (struct prober){.tracer = tracer,
                            .gate = gate_new(symbols),
                            .linker = linker_new(tracer),
                            .placed = g_hash_table_new(NULL, NULL),
                            .resting = g_hash_table_new(NULL, NULL),
                            .barred = g_hash_table_new(NULL, NULL),
                            .out = g_hash_table_new(NULL, NULL)};
    g_mutex_init(&made->lock);
    gate_set_marks_emulated(made->gate, tracer->emulates_marks);
    int result = lookout_new(tracer, on_debugger, made, &made->lookout, error);
    if (result < 0)
        prober_free(made);
    else
        *prober = made;
    return result;
}

void prober_free(struct prober *prober)
{
    if (!prober)
        return;
    lookout_free(prober->lookout);
    linker_free(prober->linker);
    gate_free(prober->gate);
    g_hash_table_unref(prober->placed);
    g_hash_table_unref(prober->out);
    g_hash_table_unref(prober->resting);
    g_hash_table_unref(prober->barred);
    g_mutex_clear(&prober->lock);
    g_free(prober);
}

int prober_backlog(const struct prober *prober)
{
    return linker_backlog(prober->linker);
}

int prober_prove(struct prober *prober, const struct module *module, struct claim claim,
                 const struct proof **proof, struct error *error)
{
    return gate_prove(prober->gate, module, claim, proof, error);
}

struct outages prober_outages(struct prober *prober)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&prober->lock);
    prober->outages.ongoing = g_hash_table_size(prober->out) > 0;
    return prober->outages;
}

static int place(struct probe_set *set, struct error *error)
{
    struct prober *prober = set->prober;
    g_autoptr(GArray) admitted = NULL;
    int result = gate_admit(prober->gate, set->module, set->pid, set->probes, &admitted, error);
    if (result < 0)
        return result;
    /* The lookout may have called while the gate waited for the reader. From here on it waits for the lock.
     */
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&prober->lock);
    if (g_hash_table_contains(prober->barred, GINT_TO_POINTER(set->pid)))
        return tracee_explain(set->pid, TRACEE_FOREIGN, error);
    struct tracee tracee;
    if (tracee_read(set->pid, false, &tracee) == 0 && tracee.debugger)
        return tracee_explain(set->pid, tracee.debugger, error);
    if (prober->rests >> set->program & 1) {
        g_hash_table_remove(prober->out, set);
        g_hash_table_add(prober->resting, set);
        return 0;
    }
    result = links_attach(prober->linker, set->program, set->module->fd, set->pid, admitted, &set->links);
    if (result < 0)
        return error_set(error, result, "the kernel refuses a probe in %s (%s)", set->module->path,
                         g_strerror(-result));
    g_hash_table_remove(prober->out, set);
    g_hash_table_add(prober->placed, set);
    set->returns = false;
    for (guint i = 0; i < admitted->len; i++)
        set->returns |= g_array_index(admitted, struct admitted_probe, i).at_return;
    return 0;
}

static void put_back(struct probe_set *set)
{
    struct tracee tracee;
    struct error reason;
    int result = tracee_read(set->pid, true, &tracee);
    if (result == 0)
        result = tracee.debugger ? tracee_explain(set->pid, tracee.debugger, &reason) : place(set, &reason);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&set->prober->lock);
    if (result == -ESRCH)
        g_hash_table_remove(set->prober->out, set);
    else if (result < 0)
        set->prober->outages.reason = reason;
}

/* Those that are taken out come back without their uretprobes. */
static void recheck_returns(struct prober *prober)
{
    int64_t start_ns = now_ns();
    if (start_ns < prober->returns_ns)
        return;
    HASH_FOR_EACH(prober->placed, key, unused) {
        struct probe_set *set = key;
        if (!set->returns || tracee_takes_return_probes(set->pid))
            continue;
        g_clear_pointer(&set->links, links_close);
        g_hash_table_iter_remove(key_at);
        g_hash_table_add(prober->out, set);
    }
    prober->returns_ns = now_ns() + MAX(RETRY_NS, RECHECK_PARTS * (now_ns() - start_ns));
}

void prober_mend(struct prober *prober)
{
    g_mutex_lock(&prober->lock);
    linker_mend(prober->linker);
    recheck_returns(prober);
    /* A probe that is back before its former self has gone would count twice. */
    bool due = now_ns() >= prober->retry_ns && !prober_backlog(prober);
    g_autoptr(GList) out = due ? g_hash_table_get_keys(prober->out) : NULL;
    g_mutex_unlock(&prober->lock);
    for (GList *item = out; item; item = item->next)
        put_back(item->data);
    if (out)
        prober->retry_ns = now_ns() + RETRY_NS;
}

void prober_rest(struct prober *prober, enum probe_program program)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&prober->lock);
    prober->rests |= 1U << program;
    HASH_FOR_EACH(prober->placed, key, unused) {
        struct probe_set *set = key;
        if (set->program != program)
            continue;
        g_clear_pointer(&set->links, links_close);
        g_hash_table_iter_remove(key_at);
        g_hash_table_add(prober->resting, set);
    }
}

bool prober_can_resume(const struct prober *prober)
{
    return !g_hash_table_size(prober->resting) || !prober_backlog(prober);
}

void prober_resume(struct prober *prober, enum probe_program program)
{
    prober->rests &= ~(1U << program);
    g_autoptr(GList) resting = g_hash_table_get_keys(prober->resting);
    for (GList *item = resting; item; item = item->next) {
        struct probe_set *set = item->data;
        if (set->program != program)
            continue;
        g_hash_table_remove(prober->resting, set);
        /* prober_mend() tries again, and waits until its former self has gone. */
        struct error reason;
        int result = prober_backlog(prober) ? -EAGAIN : place(set, &reason);
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&prober->lock);
        if (result == -EBUSY)
            note_outage(set, &reason);
        else if (result < 0 && result != -ESRCH)
            g_hash_table_add(prober->out, set);
    }
}

static struct probe_set *set_new(struct prober *prober, enum probe_program program,
                                 const struct module *module, pid_t pid, const GArray *probes)
{
    struct probe_set set = {prober, program, module, pid, g_array_copy((GArray *)probes), .links = NULL};
    return g_memdup2(&set, sizeof(set));
}

int probe_set_attach(struct prober *prober, enum probe_program program, const struct module *module,
                     pid_t pid, const GArray *probes, struct probe_set **set, struct error *error)
{
    struct probe_set *made = set_new(prober, program, module, pid, probes);
    int result = probes->len ? place(made, error) : 0;
    if (result < 0)
        probe_set_close(made);
    else
        *set = made;
    return result;
}

int probe_set_break(struct prober *prober, pid_t pid, uint64_t bias, const GArray *probes,
                    struct probe_set **set, struct error *error)
{
    if (!prober->tracer->breakpoints)
        return error_set(error, -ENOTSUP, "this machine has no hardware breakpoints");
    for (guint i = 0; i < probes->len; i++)
        if (g_array_index(probes, struct probe, i).at.semaphore)
            return error_set(error, -ENOTSUP, "a hardware breakpoint cannot raise a USDT probe's semaphore");
    struct probe_set *made = set_new(prober, PROGRAM_PROGRESS, NULL, pid, probes);
    made->breakpoints = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(made->breakpoints, (GDestroyNotify)fd_close);
    int result = breakpoints_open(prober->tracer, pid, bias, probes, made->breakpoints);
    if (result == 0) {
        *set = made;
        return 0;
    }
    probe_set_close(made);
    return result == -ENOSPC
               ? error_set(error, result,
                           "the points lie at more places than the %d hardware breakpoints can cover",
                           BREAKPOINTS_MAX)
               : error_set(error, result, "the kernel refuses a hardware breakpoint (%s)",
                           g_strerror(-result));
}

struct probe_set *probe_set_defer(struct prober *prober, enum probe_program program,
                                  const struct module *module, pid_t pid, const GArray *probes,
                                  const struct error *reason)
{
    struct probe_set *set = set_new(prober, program, module, pid, probes);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&prober->lock);
    note_outage(set, reason);
    return set;
}

void probe_set_close(struct probe_set *set)
{
    if (!set)
        return;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&set->prober->lock);
    g_hash_table_remove(set->prober->placed, set);
    g_hash_table_remove(set->prober->out, set);
    g_hash_table_remove(set->prober->resting, set);
    links_close(set->links);
    g_clear_pointer(&set->breakpoints, g_array_unref);
    g_array_unref(set->probes);
    g_free(set);
}
