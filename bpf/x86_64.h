/* x86-64's registers, calls, frames and system calls. */
#pragma once

#include "bpf/kernel.h"

#define TS_COMPAT 2
#define USER32_CS 0x23

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
    unsigned long bp, ax, bx, cx, dx, si, di, r8, r9, r13, r14, r15, orig_ax, ip, cs, sp;
};

struct thread_info {
    __u32 cpu, status;
};

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct___processor {
    struct thread_info thread_info;
    struct thread_struct thread;
};

#pragma clang attribute pop

/* A perf program's context starts with the interrupted registers, in the order of ptrace(2). */
#define SAMPLE_IP(context) (((const __u64 *)(context))[16])

#define REGS_IP(regs) ((regs)->ip)
#define REGS_SP(regs) ((regs)->sp)
#define REGS_FP(regs) ((regs)->bp)
#define REGS_LINK(regs) 0          /* the register that a call leaves its return address in */
#define REGS_G(regs) ((regs)->r14) /* where Go keeps its goroutine */
#define REGS_ARG1(regs) ((regs)->di)
#define REGS_ARG2(regs) ((regs)->si)
#define REGS_ARG3(regs) ((regs)->dx)
#define REGS_RESULT(regs) ((regs)->ax)
#define TASK_TLS(task) (TASK_PROCESSOR(task)->thread.fsbase)
#define RETURN_ADDRESS_SIZE 8 /* what a call pushes */

/* A thread's pthread_t lies at most this far below its TASK_TLS. Two keys that far apart cover that span. */
#define PTHREAD_REACH 0
#define PTHREAD_KEY(address) (address)

/* Another CPU that sees a later store sees all earlier ones. */
static __always_inline void store_fence(void)
{
    barrier();
}

/* Of a return address, as the stack or a register holds it. */
static __always_inline __u64 code_address(__u64 word)
{
    return word;
}

/* As in struct syscall_point. The way in decides, not the program: 64-bit code can use `int 0x80` too. */
static __always_inline __u64 task_syscall(struct task_struct *task)
{
    const struct pt_regs *regs = user_regs(task);
    __u32 number = regs->orig_ax;
    if (!(TASK_PROCESSOR(task)->thread_info.status & TS_COMPAT))
        return number;
    return SYSCALL_32_BIT(number, number == I386_SOCKETCALL || number == I386_IPC ? (__u16)regs->bx : 0);
}

/* Whether it runs 32-bit code, or is in a 32-bit system call. */
static __always_inline bool task_is_32_bit(struct task_struct *task)
{
    return TASK_PROCESSOR(task)->thread_info.status & TS_COMPAT ||
           BPF_CORE_READ_BITFIELD_PROBED(user_regs(task), cs) == USER32_CS;
}

/* At a function's first instruction. */
static __always_inline __u64 caller_address(const struct pt_regs *regs)
{
    return user_word(REGS_SP(regs));
}

/* Likewise. Counts from 1, in machine words; number 0 gives 0. */
static __always_inline __u64 call_argument(const struct pt_regs *regs, __u32 number)
{
    /* Read first: the verifier refuses an access at a computed offset. */
    volatile __u64 in_registers[] = {0, regs->di, regs->si, regs->dx, regs->cx, regs->r8, regs->r9};
    __u64 argument = 0;
    for (__u32 i = 1; i <= 6; i++)
        argument |= in_registers[i] & -(__u64)(i == number);
    return number <= 6 ? argument : user_word(REGS_SP(regs) + (number - 6) * sizeof(__u64));
}

/* Likewise: whether an earlier call, which began with `sp` and returns to `site`, has led here. */
static __always_inline bool call_is_open(const struct pt_regs *regs, __u64 sp, __u64 site)
{
    return REGS_SP(regs) < sp && user_word(sp) == site;
}

/* `rule` is the row's, or UNWIND_NONE without one. */
static __always_inline struct frame_layout frame_layout(struct frame frame, int rule,
                                                        const struct unwind_row *row)
{
    __u64 cfa = 0;
    __s64 fp_offset = row->fp_offset;
    if (rule == UNWIND_SP || rule == UNWIND_FP) {
        cfa = (rule == UNWIND_SP ? frame.sp : frame.fp) + row->cfa_offset;
    } else if (rule == UNWIND_PLT) {
        cfa = frame.sp + (frame.ip % 16 >= 11 ? 16 : 8);
    } else if (rule == UNWIND_NONE) {
        /* Generated code has no table, but often a frame pointer. */
        cfa = frame.fp + 16;
        fp_offset = -16;
    }
    return (struct frame_layout){cfa > frame.sp, false, cfa, fp_offset, -RETURN_ADDRESS_SIZE};
}

/* From the stack pointer that a signal's handler returns with. */
#define SIGNAL_SAVED_FP 120
#define SIGNAL_SAVED_SP 160
#define SIGNAL_SAVED_IP 168

/* By DWARF's number. Only these two are followed up the stack. */
static __always_inline __u64 frame_register(struct frame frame, __u32 number)
{
    const __u64 words = 0x0123678904ed5bca; /* a digit for each: its place in pt_regs */
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof(value),
                          (const __u64 *)user_regs(bpf_get_current_task_btf()) + (words >> 4 * number & 15));
    return number == X86_SP ? frame.sp : number == X86_FP ? frame.fp : value;
}

static __always_inline struct frame_layout frame_layout_odd(struct frame frame, const struct unwind_row *row)
{
    if (row->rule == UNWIND_RECORD)
        return (struct frame_layout){true, false, frame.fp + 16, -16, -RETURN_ADDRESS_SIZE};
    __u64 cfa = frame_register(frame, row->base);
    if (row->rule == UNWIND_SAVED) {
        cfa += row->index == X86_SP ? 0 : frame_register(frame, row->index) * sizeof(__u64);
        cfa = user_word(cfa + row->saved_at) + row->beyond;
    } else {
        cfa += row->cfa_offset;
    }
    __s64 fp_offset = row->fp_offset == UNWIND_FP_AT_FP ? (__s64)(frame.fp - cfa) : row->fp_offset;
    return (struct frame_layout){cfa > frame.sp, false, cfa, fp_offset, -RETURN_ADDRESS_SIZE};
}

/* A direct call takes five bytes, and one through a register or memory two, three, four, six or seven. */
static __always_inline bool follows_call(__u64 address)
{
    __u64 before = user_word(address - sizeof(before)), found = (__u8)(before >> 24) == 0xe8;
    for (int length = 2; length <= 7; length++) /* without a branch, which the verifier would follow */
        found |= ((((before >> (64 - 8 * length)) & 0x38ff) ^ 0x10ff) - 1) >> 63;
    return found;
}
