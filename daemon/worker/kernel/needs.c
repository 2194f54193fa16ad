#include "daemon/worker/kernel/needs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* Distributions add these to older kernels, so a version does not tell. */
static const struct {
    enum bpf_func_id id;
    const char *name;
} helpers[] = {
    {BPF_FUNC_get_current_task_btf, "bpf_get_current_task_btf"},
    {BPF_FUNC_get_attach_cookie, "bpf_get_attach_cookie"},
    {BPF_FUNC_task_pt_regs, "bpf_task_pt_regs"},
    {BPF_FUNC_loop, "bpf_loop"},
};

static bool may_call(enum bpf_func_id reader)
{
    const struct bpf_insn program[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3},
        {.code = BPF_JMP | BPF_CALL, .imm = reader},
        {.code = BPF_JMP | BPF_EXIT},
    };
    auto_fd loaded = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", program, G_N_ELEMENTS(program), NULL);
    return loaded >= 0;
}

static bool switch_has_argument(int index)
{
    const struct bpf_insn program[] = {
        {.code = BPF_LDX | BPF_MEM | BPF_DW, .src_reg = BPF_REG_1, .off = (short)(index * 8)},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K},
        {.code = BPF_JMP | BPF_EXIT},
    };
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_RAW_TP,
                .attach_btf_id = libbpf_find_vmlinux_btf_id("sched_switch", BPF_TRACE_RAW_TP));
    auto_fd loaded =
        bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", program, G_N_ELEMENTS(program), &options);
    return loaded >= 0;
}

int needs_check(struct error *error)
{
    if (!may_call(BPF_FUNC_probe_read_user))
        return 0;
    /* Only lockdown takes away the one helper and leaves the other. A container cannot read the file that
     * says so. */
    if (!may_call(BPF_FUNC_probe_read_kernel))
        return error_set(
            error, -EPERM,
            "the kernel is in lockdown for confidentiality, which keeps BPF from reading its memory; "
            "boot with lockdown=integrity");
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
        if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, helpers[i].id, NULL) == 0)
            g_string_append_printf(lacking, ", %s", helpers[i].name);
    if (switch_has_argument(2) && !switch_has_argument(3))
        g_string_append(lacking, ", prev_state in sched_switch");
    if (!lacking->len)
        return 0;
    return error_set(error, -ENOTSUP, "this kernel's BPF lacks%s; boot Linux 6.1 or later", lacking->str + 1);
}
