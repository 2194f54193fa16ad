#include "daemon/worker/kernel/links.h"
#include "base/proc.h"

#include "daemon/worker/kernel/loaded.h"
#include "daemon/worker/kernel/multi_link.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CLOSING_THREADS 32
#define KERNEL_ENOTSUPP 524
#define UPROBE_TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"
#define SEMAPHORE_SHIFT 32
/* Looking for threads that have ended takes one part in this many of the time, at most. */
#define MEND_PARTS 200
#define MEND_MIN_NS (20 * NS_PER_MS)

struct linker {
    const struct tracer *tracer;
    GThreadPool *closers;
    gint backlog;
    GHashTable *sets; /* those that are open */
    int64_t mend_ns;
};

struct links {
    struct linker *linker;
    const struct bpf_program *program;
    char *path;
    GArray *probes;
    pid_t pid;
    pid_t thread;          /* the kernel keeps the breakpoints in the memory of this one, while it has any */
    int multi_fds[2];      /* entry and return */
    GPtrArray *perf_links; /* without multi links, one for each probe */
    GArray *holders;       /* int: see hold_each() */
};

static void close_now(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    struct links *set = data;
    fd_close(&set->multi_fds[0]);
    fd_close(&set->multi_fds[1]);
    for (guint i = 0; i < set->perf_links->len; i++)
        bpf_link__destroy(set->perf_links->pdata[i]);
    g_ptr_array_unref(set->perf_links);
    g_array_unref(set->holders);
    g_array_unref(set->probes);
    g_free(set->path);
    g_atomic_int_add(&set->linker->backlog, -1);
    g_free(set);
}

struct linker *linker_new(const struct tracer *tracer)
{
    struct linker *linker = g_new0(struct linker, 1);
    linker->tracer = tracer;
    linker->sets = g_hash_table_new(NULL, NULL);
    linker->closers = g_thread_pool_new(close_now, NULL, CLOSING_THREADS, false, NULL);
    return linker;
}

void linker_free(struct linker *linker)
{
    if (!linker)
        return;
    g_thread_pool_free(linker->closers, false, true);
    g_hash_table_unref(linker->sets);
    g_free(linker);
}

int linker_backlog(const struct linker *linker)
{
    return g_atomic_int_get(&linker->backlog);
}

static int attach_multi(struct links *set, bool at_return)
{
    const GArray *probes = set->probes;
    g_autofree uint64_t *offsets = g_new(uint64_t, probes->len);
    g_autofree uint64_t *semaphores = g_new(uint64_t, probes->len);
    g_autofree uint64_t *cookies = g_new(uint64_t, probes->len);
    struct multi_link_request request = {
        bpf_program__fd(set->program), set->path, set->pid, at_return, 0, offsets, semaphores, cookies};
    array_foreach(const struct admitted_probe, probe, probes) {
        if (probe->at_return != at_return)
            continue;
        offsets[request.count] = probe->offset;
        semaphores[request.count] = probe->semaphore_offset;
        cookies[request.count++] = probe->cookie;
    }
    if (!request.count)
        return 0;
    set->multi_fds[at_return] = multi_link_create(&request);
    return MIN(set->multi_fds[at_return], 0);
}

static int attach_each(struct links *set)
{
    array_foreach(const struct admitted_probe, probe, set->probes) {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = probe->semaphore_offset,
                    .bpf_cookie = probe->cookie, .retprobe = probe->at_return);
        struct bpf_link *link =
            bpf_program__attach_uprobe_opts(set->program, set->thread, set->path, probe->offset, &options);
        if (!link)
            return -errno;
        g_ptr_array_add(set->perf_links, link);
    }
    return 0;
}

/* A multi link runs its program for every thread, but sets breakpoints only in the main thread's memory. Once
 * that has none, an event without a program on another thread sets each. */
static int hold_each(struct links *set)
{
    g_autofree char *type = proc_text(UPROBE_TYPE_FILE);
    if (!*type)
        return -ENOTSUP;
    array_foreach(const struct admitted_probe, probe, set->probes) {
        struct perf_event_attr event = {.type = strtoul(type, NULL, 10),
                                        .size = sizeof(event),
                                        .config = probe->semaphore_offset << SEMAPHORE_SHIFT,
                                        .disabled = true,
                                        .uprobe_path = (uintptr_t)set->path,
                                        .probe_offset = probe->offset};
        int fd = (int)syscall(SYS_perf_event_open, &event, set->thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0)
            return -errno;
        g_array_append_val(set->holders, fd);
    }
    return 0;
}

static int bind_to_thread(struct links *set)
{
    if (!set->linker->tracer->multi_links)
        return attach_each(set);
    return set->thread == set->pid ? 0 : hold_each(set);
}

static struct links *set_new(struct linker *linker, const struct bpf_program *program, const char *path,
                             pid_t pid, const GArray *probes)
{
    struct links *set = g_new(struct links, 1);
    *set = (struct links){.linker = linker,
                          .program = program,
                          .path = g_strdup(path),
                          .probes = g_array_copy((GArray *)probes),
                          .pid = pid,
                          .thread = proc_thread(pid),
                          .multi_fds = {-1, -1},
                          .perf_links = g_ptr_array_new(),
                          .holders = g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(set->holders, (GDestroyNotify)fd_close);
    return set;
}

/* The new binding comes first, or closing the old would take the breakpoints out. */
static void rebind(struct links *set)
{
    struct links *other = set_new(set->linker, set->program, set->path, set->pid, set->probes);
    if (proc_thread_lives(set->pid, other->thread) && bind_to_thread(other) == 0) {
        struct links old = *set;
        set->thread = other->thread;
        set->perf_links = other->perf_links;
        set->holders = other->holders;
        other->perf_links = old.perf_links;
        other->holders = old.holders;
    }
    links_close(other);
}

void linker_mend(struct linker *linker)
{
    int64_t start_ns = now_ns(), rebinding_ns = 0;
    if (start_ns < linker->mend_ns)
        return;
    g_autoptr(GList) sets = g_hash_table_get_keys(linker->sets);
    for (GList *item = sets; item; item = item->next) {
        struct links *set = item->data;
        if (proc_thread_lives(set->pid, set->thread))
            continue;
        rebinding_ns -= now_ns();
        rebind(set);
        rebinding_ns += now_ns();
    }
    linker->mend_ns = now_ns() + MAX(MEND_MIN_NS, MEND_PARTS * (now_ns() - start_ns - rebinding_ns));
}

int links_attach(struct linker *linker, enum probe_program kind, int file_fd, pid_t pid, const GArray *probes,
                 struct links **set)
{
    /* Probes bind to the file, and pid 0 or -1 would put them into every process that maps it. */
    g_assert(pid > 0);
    static const char *const names[] = {
        [PROGRAM_PROGRESS] = "on_progress", [PROGRAM_CALL] = "on_call", [PROGRAM_GPU] = "on_gpu_call"};
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file_fd);
    struct links *made =
        set_new(linker, loaded_program(linker->tracer->loaded, names[kind]), path, pid, probes);
    int result = 0;
    if (linker->tracer->multi_links)
        result = attach_multi(made, false) ?: attach_multi(made, true);
    if (result == 0)
        result = bind_to_thread(made);
    /* Only that thread has ended, so linker_mend() will choose another. */
    if (result == -ESRCH && proc_thread(pid) != pid)
        result = 0;
    if (result < 0) {
        links_close(made);
        return result == -KERNEL_ENOTSUPP ? -ENOTSUP : result;
    }
    g_hash_table_add(linker->sets, made);
    *set = made;
    return 0;
}

void links_close(struct links *set)
{
    if (!set)
        return;
    g_hash_table_remove(set->linker->sets, set);
    /* The two links share their traps, which must not wait while the kernel sees the first one out. */
    if (set->multi_fds[0] >= 0 && set->multi_fds[1] >= 0) {
        struct links *half = set_new(set->linker, set->program, set->path, set->pid, set->probes);
        half->multi_fds[0] = fd_steal(&set->multi_fds[1]);
        g_atomic_int_inc(&set->linker->backlog);
        g_thread_pool_push(set->linker->closers, half, NULL);
    }
    g_atomic_int_inc(&set->linker->backlog);
    g_thread_pool_push(set->linker->closers, set, NULL);
}
