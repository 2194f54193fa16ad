/* Tells a wake-up by the running task from one by an interrupt that happened to land on it. */
#pragma once

#include "bpf/track.h"

/* No switch shows the time that a device's interrupts take of an idle CPU. */
static __always_inline void interrupt_time(struct cpu_state *cpu, __u8 before)
{
    bool was = before & (IN_HARDIRQ | IN_SOFTIRQ), is = cpu->interrupt & (IN_HARDIRQ | IN_SOFTIRQ);
    if (was == is || !recorder.recording || bpf_get_current_task_btf()->pid)
        return;
    __s64 now_ns = now();
    if (was && cpu->interrupted_ns >= recorder.opened_ns)
        cpu->idle_work_ns += now_ns - cpu->interrupted_ns;
    cpu->interrupted_ns = is ? now_ns : 0;
}

static __always_inline int interrupt_mark(__u8 set, __u8 clear)
{
    struct cpu_state *cpu = cpu_here();
    if (!cpu)
        return 0;
    __u8 before = cpu->interrupt;
    cpu->interrupt = (before | set) & ~clear;
    interrupt_time(cpu, before);
    if (cpu->ready_in & clear)
        cpu->ready_socket = 0;
    /* The next softirq is a card's, though the sender's packet went to another CPU. */
    if (set == IN_HARDIRQ)
        cpu->loopback = false;
    return 0;
}

SEC("tp_btf/hrtimer_expire_entry")
int on_hrtimer_entry(const __u64 *arguments)
{
    struct cpu_state *cpu = cpu_here();
    if (cpu)
        cpu->timer_due_ns = ((const struct hrtimer *)arguments[0])->_softexpires;
    return interrupt_mark(IN_HRTIMER, 0);
}

SEC("tp_btf/hrtimer_expire_exit")
int on_hrtimer_exit(void)
{
    return interrupt_mark(0, IN_HRTIMER);
}

SEC("tp_btf/irq_handler_entry")
int on_irq_entry(void)
{
    return interrupt_mark(IN_HARDIRQ, 0);
}

SEC("tp_btf/irq_handler_exit")
int on_irq_exit(void)
{
    return interrupt_mark(0, IN_HARDIRQ);
}

/* A packet over loopback or veth is received in its sender's softirq, which is the sender's own work. */
SEC("tp_btf/netif_rx")
int on_local_packet(void)
{
    struct cpu_state *cpu = cpu_here();
    if (cpu && !cpu->interrupt)
        cpu->loopback = true;
    return 0;
}

SEC("tp_btf/softirq_entry")
int on_softirq_entry(const __u64 *arguments)
{
    __u32 vector = arguments[0];
    struct cpu_state *cpu = cpu_here();
    if (!cpu)
        return 0;
    if (vector == NET_RX_SOFTIRQ && cpu->loopback)
        cpu->loopback = false;
    else
        interrupt_mark(vector == TIMER_SOFTIRQ ? IN_TIMER_SOFTIRQ : IN_SOFTIRQ, 0);
    return 0;
}

SEC("tp_btf/softirq_exit")
int on_softirq_exit(void)
{
    return interrupt_mark(0, IN_SOFTIRQ | IN_TIMER_SOFTIRQ);
}
