#include "daemon/tracer/syscalls.h"

#include <bpf/bpf.h>

#define FUNCTION_PREFIX "__x64_sys_"

/* A program is bound to its function when it is loaded, so each hook is a copy of one that is never attached.
 */
static int hook(const struct bpf_program *model, const char *name)
{
    g_autofree char *function = g_strconcat(FUNCTION_PREFIX, name, NULL);
    int id = libbpf_find_vmlinux_btf_id(function, BPF_TRACE_FENTRY);
    if (id < 0)
        return id;
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY, .attach_btf_id = id);
    auto_fd copy = bpf_prog_load(BPF_PROG_TYPE_TRACING, "on_syscall_hook", "Dual MIT/GPL",
                                 bpf_program__insns(model), bpf_program__insn_cnt(model), &options);
    return copy < 0 ? copy : bpf_raw_tracepoint_open(NULL, copy);
}

int syscalls_add(struct syscalls *syscalls, struct tracer *tracer, const char *name,
                 struct syscall_point point, struct error *error)
{
    struct causald_bpf *bpf = tracer->bpf;
    uint32_t index = syscalls->count++;
    g_assert(index < SYSCALL_POINTS_MAX);
    bool hooked = false;
    for (uint32_t i = 0; i < index; i++)
        hooked |= bpf->bss->syscall_points[i].number == point.number;
    syscalls->hook_fds[index] = hooked ? -1 : hook(bpf->progs.on_syscall_hook, name);
    bpf->bss->syscall_points[index] = point;
    bpf->bss->syscall_point_count = syscalls->count;
    return tracer_attach(bpf->progs.on_syscall, &bpf->links.on_syscall, error);
}

void syscalls_settle(struct tracer *tracer)
{
    struct causald_bpf *bpf = tracer->bpf;
    for (uint32_t i = 0; i < bpf->bss->syscall_point_count; i++)
        if (!bpf->bss->syscall_points[i].hooked)
            return;
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_syscall));
}

void syscalls_clear(struct syscalls *syscalls)
{
    for (uint32_t i = 0; i < syscalls->count; i++)
        fd_close(&syscalls->hook_fds[i]);
}
