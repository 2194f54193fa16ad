/* The recorder's hooks on sockets. A message to a thread that is not asleep wakes nobody, but that thread
 * depends on it all the same. */
#pragma once

#include "bpf/bytes.h"
#include "bpf/meter.h"
#include "bpf/replies.h"
#include "bpf/stacks.h"

#define RECEIVE_PEEK 2        /* MSG_PEEK */
#define RECEIVE_DISCARD 0x20  /* MSG_TRUNC */
#define RECEIVE_ERRORS 0x2000 /* MSG_ERRQUEUE */
#define SOCKET_STREAM 1
#define SOCKET_SEQPACKET 5

static __always_inline enum standing standing_here(void)
{
    const struct cpu_state *cpu = cpu_here();
    return cpu && !cpu->interrupt ? standing_of(bpf_get_current_task_btf()) : STANDING_OUTSIDER;
}

static __noinline void socket_describe(struct socket_state *state, struct sock *sock)
{
    struct socket_record record = {.head = {.type = RECORD_SOCKET, .other = state->cookie},
                                   .stream =
                                       sock->sk_type == SOCKET_STREAM || sock->sk_type == SOCKET_SEQPACKET,
                                   .tcp = bpf_skc_to_tcp_sock(sock) != NULL};
    cause_of_socket(&record.ends, sock);
    state->accepted = record.ends.accepted;
    state->carries_requests =
        record.stream && (record.ends.peer_port || record.ends.socket_path[0] || record.ends.socket_path[1]);
    if (emit(&record,
             record.ends.family == FAMILY_UNIX ? sizeof(record)
                                               : __builtin_offsetof(struct socket_record, ends.socket_path),
             false))
        state->recording = recorder.number;
}

/* NULL unless a recorded thread uses it in a slice. */
static __always_inline struct socket_state *socket_used(struct sock *sock, enum standing standing, bool sends)
{
    if (!standing) {
        reply_follow(sock, sends);
        return NULL;
    }
    struct socket_state *state = socket_state_of(sock);
    if (state && state->recording != recorder.number)
        socket_describe(state, sock);
    return state;
}

static __always_inline int note_delivery(struct sock *sock)
{
    struct track_head *head = hook_enter();
    struct cpu_state *cpu = cpu_here();
    struct socket_state *state = head && cpu ? socket_state_of(sock) : NULL;
    if (!state)
        return 0;
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sock);
    /* What comes while a thread uses the socket is put aside, and delivered by that thread. */
    if (standing_here() && !(tcp && sock->sk_lock.owned)) {
        unread_add(state, sock, tcp, 0);
        track_note(head, bpf_get_current_task_btf(), EVENT_DELIVER, state->cookie, 0);
        return 0;
    }
    unread_add(state, sock, tcp, now());
    cpu->ready_socket = state->cookie;
    cpu->ready_in = cpu->interrupt;
    return 0;
}

static __always_inline void transfer_write(struct track_head *head, struct socket_state *state,
                                           struct event transfer, bool member, bool readable)
{
    reply_note(head, state, transfer, member);
    bool request = state->accepted == (transfer.type == EVENT_RECEIVE);
    if (member && readable && recorder.reads_bytes && state->carries_requests && transfer.length)
        bytes_read(head, transfer, request, &state->replies);
    track_write(head, transfer);
}

static __always_inline int note_sent(struct sock *sock, __u32 length)
{
    struct track_head *head = hook_enter();
    enum standing standing = head ? standing_here() : STANDING_OUTSIDER;
    struct socket_state *state = socket_used(sock, standing, true);
    if (!state)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sock);
    struct event sent = {now(),           task_tid(task), state->cookie,
                         place_of(task),  EVENT_SENT,     .offset = tcp ? tcp->write_seq - length : 0,
                         .length = length};
    transfer_write(head, state, sent, standing == STANDING_MEMBER, true);
    if (standing == STANDING_MEMBER && state->carries_requests && !state->accepted)
        caller_report(head, task, sock, sent);
    return 0;
}

enum taking {
    TAKEN_COPIED,
    TAKEN_DISCARDED,
    TAKEN_SPLICED, /* its length is then 0, unless the slice has seen where the unread data began */
};

static __always_inline int note_receipt(struct sock *sock, __u32 length, enum taking taking)
{
    struct track_head *head = hook_enter();
    enum standing standing = head ? standing_here() : STANDING_OUTSIDER;
    struct socket_state *state = socket_used(sock, standing, false);
    if (!state)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sock);
    bool first = unread_begins(state, tcp), spliced = taking == TAKEN_SPLICED;
    __u32 end = tcp ? read_end(sock, tcp) : 0, tid = task_tid(task);
    length = spliced && !first ? end - state->read_seq : length;
    /* A splice that has to wait passes here first, with nothing. */
    if (spliced && !length && (!first || (tcp && !tcp->bytes_received)))
        return 0;
    __u32 offset = tcp ? end - length : 0;
    __s64 arrived_ns = unread_take(state, sock, tcp != NULL, offset, length);
    if (arrived_ns)
        track_write(head, (struct event){arrived_ns, tid, state->cookie, 0, EVENT_ARRIVAL, .offset = offset});
    enum receipt receipt = !length && !spliced ? RECEIPT_END
                           : state->accepted   ? RECEIPT_ACCEPTED
                                               : RECEIPT_OTHER;
    transfer_write(head, state,
                   (struct event){now(), tid, state->cookie, place_of(task), EVENT_RECEIVE, receipt,
                                  .offset = offset, .length = length},
                   standing == STANDING_MEMBER, taking == TAKEN_COPIED);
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
    int length = (int)arguments[1];
    return length > 0 ? METERED(note_sent((struct sock *)arguments[0], length)) : 0;
}

SEC("tp_btf/sock_recv_length")
int record_receipt(const __u64 *arguments)
{
    int length = (int)arguments[1];
    enum taking taking = arguments[2] & RECEIVE_DISCARD ? TAKEN_DISCARDED : TAKEN_COPIED;
    return length >= 0 && !(arguments[2] & (RECEIVE_PEEK | RECEIVE_ERRORS))
               ? METERED(note_receipt((struct sock *)arguments[0], length, taking))
               : 0;
}

/* splice() takes data from a TCP socket without passing the tracepoint above. */
SEC("tp_btf/tcp_rcv_space_adjust")
int record_splice(const __u64 *arguments)
{
    const struct cpu_state *cpu = cpu_here();
    bool splices = cpu && !cpu->interrupt && task_syscall(bpf_get_current_task_btf()) == __NR_splice;
    return splices ? METERED(note_receipt((struct sock *)arguments[0], 0, TAKEN_SPLICED)) : 0;
}
