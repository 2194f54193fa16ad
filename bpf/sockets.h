/* The recorder's hooks on sockets. A message to a thread that is not asleep wakes nobody, but that thread
 * depends on it all the same. A socket goes by its cookie, since its address is soon used again. */
#pragma once

#include "bpf/meter.h"
#include "bpf/sleeps.h"
#include "bpf/track.h"

#define ARRIVAL_SLOTS 16384
#define RECEIVE_PEEK 2 /* MSG_PEEK */

/* When data last came to a socket from what is not recorded. Only a recorded thread that reads it makes that
 * an event, so a profile tells nothing of other sockets. */
struct arrival {
    __u64 cookie;
    __s64 time_ns;
};

MAP(arrivals, BPF_MAP_TYPE_ARRAY, ARRIVAL_SLOTS, __u32, struct arrival, 0);

static __always_inline struct arrival *arrival_of(__u64 cookie)
{
    __u32 slot = cookie % ARRIVAL_SLOTS;
    return bpf_map_lookup_elem(&arrivals, &slot);
}

static __always_inline bool runs_recorded(const struct cpu_state *cpu)
{
    return !cpu->interrupt && standing_of(bpf_get_current_task_btf());
}

static __always_inline int note_delivery(struct sock *sock)
{
    struct track_head *head = hook_enter();
    struct cpu_state *cpu = cpu_here();
    if (!head || !cpu)
        return 0;
    __u64 cookie = bpf_get_socket_cookie(sock);
    struct arrival *arrival = arrival_of(cookie);
    if (runs_recorded(cpu)) {
        track_note(head, bpf_get_current_task_btf(), EVENT_DELIVER, cookie, 0);
    } else if (arrival) {
        *arrival = (struct arrival){cookie, now()};
        cpu->ready_socket = cookie;
        cpu->ready_in = cpu->interrupt;
    }
    return 0;
}

static __always_inline int note_sent(struct sock *sock)
{
    struct track_head *head = hook_enter();
    const struct cpu_state *cpu = cpu_here();
    if (head && cpu && runs_recorded(cpu))
        track_note(head, bpf_get_current_task_btf(), EVENT_SENT, bpf_get_socket_cookie(sock), 0);
    return 0;
}

static __always_inline int note_receipt(struct sock *sock, bool ends)
{
    struct track_head *head = hook_enter();
    const struct cpu_state *cpu = cpu_here();
    if (!head || !cpu || !runs_recorded(cpu))
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 cookie = bpf_get_socket_cookie(sock);
    struct arrival *arrival = arrival_of(cookie);
    if (arrival && arrival->cookie == cookie) {
        track_write(head,
                    (struct event){arrival->time_ns, task_tid(task), cookie, 0, EVENT_ARRIVAL, .detail = 0});
        arrival->cookie = 0;
    }
    track_note(head, task, EVENT_RECEIVE, cookie,
               ends                        ? RECEIPT_END
               : socket_was_accepted(sock) ? RECEIPT_ACCEPTED
                                           : RECEIPT_OTHER);
    return 0;
}

SEC("tp_btf/sk_data_ready")
int record_delivery(const __u64 *arguments)
{
    return METERED(note_delivery((struct sock *)arguments[0]));
}

SEC("tp_btf/sock_send_length")
int record_sent(const __u64 *arguments)
{
    return (int)arguments[1] > 0 ? METERED(note_sent((struct sock *)arguments[0])) : 0;
}

SEC("tp_btf/sock_recv_length")
int record_receipt(const __u64 *arguments)
{
    int length = (int)arguments[1];
    return length >= 0 && !(arguments[2] & RECEIVE_PEEK)
               ? METERED(note_receipt((struct sock *)arguments[0], !length))
               : 0;
}

/* splice() takes data from a TCP socket without passing the tracepoint above. */
SEC("tp_btf/tcp_rcv_space_adjust")
int record_splice(const __u64 *arguments)
{
    const struct cpu_state *cpu = cpu_here();
    bool splices = cpu && !cpu->interrupt && task_syscall(bpf_get_current_task_btf()) == __NR_splice;
    return splices ? METERED(note_receipt((struct sock *)arguments[0], false)) : 0;
}
