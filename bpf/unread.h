/* What the recorder keeps with a socket, chiefly when the data came that is still unread. Only a recorded
 * thread that reads it makes that an event, so a profile tells nothing of other sockets. */
#pragma once

#include "bpf/sleeps.h"
#include "bpf/track.h"

#define ARRIVALS 4        /* later ones count as part of the last, until there is room */
#define SOCKET_GOT_FIN 2U /* SOCK_DONE, as a bit */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct tcp_sock {
    __u32 rcv_nxt, copied_seq, write_seq;
    __u64 bytes_received;
};

#pragma clang attribute pop

/* A reader runs at the same time as a delivery, so each of the two counts has one writer. */
struct socket_state {
    __u32 slice; /* all up to `recording` holds for this one only */
    __u8 added, taken;
    __u32 ready_seq, read_seq; /* where the next delivery and the next read begin */
    __u32 starts[ARRIVALS];
    __s64 times_ns[ARRIVALS]; /* 0 if an event tells of it already */
    __s64 asked_ns;           /* when a slice saw a request read that has no reply yet, or 0 */
    __u32 recording;          /* whose worker has been told of the socket */
    __u32 cookie;
    bool accepted;
    bool carries_requests; /* it is a stream, and not the end of a pair */
    __u8 replies;          /* enum replies */
};

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct socket_state);
} socket_states SEC(".maps");

/* A socket goes by its cookie, since its address is soon used again. */
static __always_inline struct socket_state *socket_state_of(struct sock *sock)
{
    /* The first try fails if another CPU makes it at that moment. */
    struct socket_state *state = bpf_sk_storage_get(&socket_states, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE)
                                     ?: bpf_sk_storage_get(&socket_states, sock, NULL, 0);
    if (state && !state->cookie)
        state->cookie = bpf_get_socket_cookie(sock);
    return state;
}

/* Returns whether this is the slice's first sight of the socket. */
static __always_inline bool unread_begins(struct socket_state *state, const struct tcp_sock *tcp)
{
    if (state->slice == recorder.slice)
        return false;
    state->taken = state->added;
    state->ready_seq = tcp ? tcp->rcv_nxt : 0;
    state->read_seq = tcp ? tcp->copied_seq : 0;
    state->slice = recorder.slice;
    return true;
}

static __always_inline void unread_add(struct socket_state *state, const struct sock *sock,
                                       const struct tcp_sock *tcp, __s64 time_ns)
{
    __u32 queued = sock->sk_receive_queue.qlen;
    bool first = unread_begins(state, tcp), behind_older = first && queued > 1;
    __u32 start = first ? state->read_seq : state->ready_seq, slot = state->added % ARRIVALS;
    state->ready_seq = tcp ? tcp->rcv_nxt : 0;
    if ((tcp ? start == state->ready_seq : !queued) || (__u8)(state->added - state->taken) >= ARRIVALS)
        return;
    state->starts[slot] = start;
    state->times_ns[slot] = behind_older ? 0 : time_ns;
    store_fence();
    state->added++;
}

/* Where a read that has just finished ended. A FIN counts as a byte of the stream. */
static __always_inline __u32 read_end(const struct sock *sock, const struct tcp_sock *tcp)
{
    __u32 end = tcp->copied_seq;
    return end - (sock->__sk_common.skc_flags & SOCKET_GOT_FIN && end == tcp->rcv_nxt);
}

/* After a read. Returns when its first byte came, or 0. Other sockets than TCP's have a buffer for each
 * delivery. */
static __always_inline __s64 unread_take(struct socket_state *state, const struct sock *sock, bool tcp,
                                         __u32 offset, __u32 length)
{
    __u32 queued = sock->sk_receive_queue.qlen;
    __u8 added = *(volatile __u8 *)&state->added, taken = state->taken;
    __s64 time_ns = 0;
    for (int i = 0; i < ARRIVALS && taken != added; i++, taken++) {
        __u32 slot = taken % ARRIVALS;
        __s32 ahead = (__s32)(state->starts[slot] - offset);
        if (tcp ? !ahead : !i) {
            time_ns = state->times_ns[slot];
            state->times_ns[slot] = 0;
        }
        if (tcp ? ahead >= (__s32)length : (__u8)(added - taken) <= queued)
            break;
    }
    state->taken = taken;
    state->read_seq = offset + length;
    return time_ns;
}
