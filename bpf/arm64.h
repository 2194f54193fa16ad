/* arm64's registers, calls, frames and system calls. x86_64.h says what each name stands for. */
#pragma once

#include "bpf/kernel.h"

#define PSTATE_32_BIT 0x10
#define ARGUMENT_REGISTERS 8
#define OPEN_CALL_MOST_FRAMES 8

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
    __u64 regs[31], sp, pc, pstate;
    __s32 syscallno;
};

struct thread_info {
    __u32 cpu;
};

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

struct mm_struct___processor {
    unsigned long task_size;
};

struct task_struct___processor {
    struct thread_info thread_info;
    struct mm_struct___processor *mm;
    struct thread_struct thread;
};

#pragma clang attribute pop

#define SAMPLE_IP(context) (((const __u64 *)(context))[32])

#define REGS_IP(saved) ((saved)->pc)
#define REGS_SP(saved) ((saved)->sp)
#define REGS_FP(saved) ((saved)->regs[29])
#define REGS_LINK(saved) ((saved)->regs[30])
#define REGS_G(saved) ((saved)->regs[28])
#define REGS_ARG1(saved) ((saved)->regs[0])
#define REGS_ARG2(saved) ((saved)->regs[1])
#define REGS_ARG3(saved) ((saved)->regs[2])
#define REGS_RESULT(saved) ((saved)->regs[0])
#define TASK_TLS(task) (TASK_PROCESSOR(task)->thread.uw.tp_value)
#define RETURN_ADDRESS_SIZE 0

/* The distance is the size of the C library's own structure. No address has the top bit. */
#define PTHREAD_REACH 4096
#define PTHREAD_KEY(address) ((address) / PTHREAD_REACH | 1ULL << 63)

/* BPF has no fence before Linux 6.15, but an exchange is one. */
static __always_inline void store_fence(void)
{
    volatile __u64 word = 0;
    barrier();
    __sync_lock_test_and_set(&word, 0);
    barrier();
}

/* Pointer authentication keeps a signature in the bits that no address of this kernel uses. */
static __always_inline __u64 code_address(__u64 word)
{
    return word & (TASK_PROCESSOR(bpf_get_current_task_btf())->mm->task_size - 1);
}

static __always_inline bool task_is_32_bit(struct task_struct *task)
{
    return user_regs(task)->pstate & PSTATE_32_BIT;
}

static __always_inline __u64 task_syscall(struct task_struct *task)
{
    __s32 number = user_regs(task)->syscallno;
    return number >= 0 && task_is_32_bit(task) ? SYSCALL_32_BIT((__u32)number, 0) : (__u32)number;
}

static __always_inline __u64 caller_address(const struct pt_regs *regs)
{
    return code_address(REGS_LINK(regs));
}

static __always_inline __u64 call_argument(const struct pt_regs *regs, __u32 number)
{
    /* Read first: the verifier refuses an access at a computed offset. */
    volatile __u64 in_registers[] = {regs->regs[0], regs->regs[1], regs->regs[2], regs->regs[3],
                                     regs->regs[4], regs->regs[5], regs->regs[6], regs->regs[7]};
    __u64 argument = 0;
    for (__u32 i = 0; i < ARGUMENT_REGISTERS; i++)
        argument |= in_registers[i] & -(__u64)(i + 1 == number);
    return number <= ARGUMENT_REGISTERS
               ? argument
               : user_word(REGS_SP(regs) + (number - ARGUMENT_REGISTERS - 1) * sizeof(__u64));
}

/* Its return address is in one of the frame records on the way. */
static __always_inline bool call_is_open(const struct pt_regs *regs, __u64 sp, __u64 site)
{
    __u64 record = REGS_FP(regs);
    for (int i = 0; i < OPEN_CALL_MOST_FRAMES && record && record < sp; i++) {
        if (code_address(user_word(record + sizeof(__u64))) == site)
            return true;
        record = user_word(record);
    }
    return false;
}

/* The frame pointer points at a record of the caller's frame pointer and the return address. That may lie
 * anywhere in the frame, so it does not tell the caller's stack pointer; the caller's own row then does. */
static __always_inline struct frame_layout frame_layout(struct frame frame, int rule,
                                                        const struct unwind_row *row)
{
    if (rule != UNWIND_SP && rule != UNWIND_FP && rule != UNWIND_NONE)
        return (struct frame_layout){0};
    __s64 fp_offset = row->fp_offset, return_offset = row->return_offset;
    __u64 cfa = (rule == UNWIND_SP ? frame.sp : frame.fp) + row->frame_size;
    bool by_record = rule == UNWIND_NONE;
    if (rule == UNWIND_SP && frame.sp_is_bound) {
        by_record = !fp_offset || return_offset != fp_offset + 8;
        cfa = frame.fp - fp_offset;
    }
    if (by_record)
        return (struct frame_layout){frame.fp + 16 > frame.sp, true, frame.fp + 16, -16, -8};
    return (struct frame_layout){return_offset ? cfa > frame.sp : cfa >= frame.sp, false, cfa, fp_offset,
                                 return_offset};
}
