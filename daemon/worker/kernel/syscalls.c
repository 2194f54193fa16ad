/* Counts system calls as progress.
 *
 * The tracepoint sees every call, and so slows every call on the host. A hook on the call's own function does
 * not, but a kernel may lack it, name it otherwise or have inlined it. So the tracepoint counts until each
 * hook has been seen to fire. 32-bit calls enter by other functions, and are always left to the tracepoint.
 */
#include "daemon/worker/kernel/loaded.h"
#include "daemon/worker/kernel/syscall_numbers.h"

#include <fcntl.h>
#include <unistd.h>

#define TIMED_CALLS 16
#define TIMING_TRIES 32

/* A program is bound to its function when it is loaded, so each hook takes a copy of the object. */
static int load_hook(const struct loaded *loaded, const char *name)
{
    struct causald_bpf *copy = NULL;
    int result = loaded_open_copy(loaded, &copy);
    if (!copy)
        return result;
    struct bpf_program *program, *hook = copy->progs.on_syscall_hook;
    bpf_object__for_each_program(program, copy->obj)
        bpf_program__set_autoload(program, program == hook);
    g_autofree char *function = g_strconcat(SYSCALL_FUNCTION_PREFIX, name, NULL);
    result = bpf_program__set_attach_target(hook, 0, function) ?: causald_bpf__load(copy);
    if (result == 0)
        result = fcntl(bpf_program__fd(hook), F_DUPFD_CLOEXEC, 0);
    causald_bpf__destroy(copy);
    return result;
}

/* The least of all tries so far, since whatever gets in between only adds, and a CPU's speed changes. */
static void time_call(int64_t *least_ns)
{
    for (int tries = 0; tries < TIMING_TRIES; tries++) {
        int64_t start_ns = now_ns();
        for (int i = 0; i < TIMED_CALLS; i++)
            getppid();
        int64_t each_ns = (now_ns() - start_ns) / TIMED_CALLS;
        *least_ns = MIN(*least_ns ?: each_ns, each_ns);
    }
}

/* Most of its cost is the kernel's way to the program, which that cannot meter from inside. */
static void attach_tracepoint(struct tracer *tracer)
{
    if (tracer->hooks & HOOKS_SYSCALLS)
        return;
    struct loaded *loaded = tracer->loaded;
    time_call(&loaded->plain_call_ns);
    tracer_attach(tracer, HOOKS_SYSCALLS, &(struct error){0});
    time_call(&loaded->traced_call_ns);
    tracer->control->syscall_cost_ns = MAX(loaded->traced_call_ns - loaded->plain_call_ns, 0);
}

int syscalls_add(struct tracer *tracer, const char *name, uint32_t counter, struct error *error)
{
    struct syscall_point point = {.counter = counter};
    int result = syscall_numbers(name, point.numbers, error);
    if (result < 0)
        return result;
    struct causald_bpf *bpf = tracer->loaded->bpf;
    uint32_t index = bpf->bss->syscall_point_count;
    g_assert(index < SYSCALL_POINTS_MAX);
    bool hooked = false;
    for (uint32_t i = 0; i < index; i++)
        hooked |= bpf->bss->syscall_points[i].numbers[0] == point.numbers[0];
    int program_fd = hooked ? -1 : load_hook(tracer->loaded, name);
    tracer->loaded->syscall_hooks[index] = (struct syscall_hook){program_fd, -1};
    bpf->bss->syscall_points[index] = point;
    bpf->bss->syscall_point_count = index + 1;
    return 0;
}

void syscalls_settle(struct tracer *tracer, bool counting)
{
    struct causald_bpf *bpf = tracer->loaded->bpf;
    bool needed = false;
    for (uint32_t i = 0; i < bpf->bss->syscall_point_count; i++) {
        struct syscall_hook *hook = &tracer->loaded->syscall_hooks[i];
        if (!counting)
            fd_close(&hook->link_fd);
        else if (hook->link_fd < 0 && hook->program_fd >= 0)
            hook->link_fd = bpf_raw_tracepoint_open(NULL, hook->program_fd);
        needed |= bpf->bss->seen_32_bit || !bpf->bss->syscall_points[i].hooked;
    }
    if (needed && counting)
        attach_tracepoint(tracer);
    else
        tracer_detach(tracer, HOOKS_SYSCALLS);
}
