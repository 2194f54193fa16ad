/* Copies the first bytes of a message, from the buffer that the system call in progress was given. Each CPU
 * has a ring for them beside its track. */
#pragma once

#include "bpf/track.h"

#include <asm/unistd.h>

#define BYTES_MOST_PIECES 8
#define REPLY_BYTES 16
#define NO_BYTES 0xffffffffU
#define MESSAGE_HEADER_PIECES 16 /* where struct msghdr has its array, and then their count */
#define HTTP2_PREFACE 0x20495250 /* "PRI " */

const volatile __u32 byte_ring_size; /* a power of two */

/* The worker sizes the value: a ring, and room for the longest message to run over its end. */
MAP(byte_rings, BPF_MAP_TYPE_ARRAY, 1, __u32, __u64, BPF_F_MMAPABLE);

struct piece {
    __u64 address, length;
};

/* Global, so that the verifier checks it once. */
__noinline int bytes_copy(__u64 at, __u64 from, __u64 size)
{
    __u32 cpu = bpf_get_smp_processor_id();
    char *ring = bpf_map_lookup_elem(&byte_rings, &cpu);
    if (!ring || at > byte_ring_size + MESSAGE_MOST_BYTES || size > MESSAGE_MOST_BYTES)
        return false;
    return !bpf_probe_read_user(ring + at, size, (const void *)from);
}

/* Returns how many of `size` bytes it got. */
static __always_inline __u32 bytes_gather(__u32 at, struct piece pieces, __u32 size)
{
    __u32 got = 0;
    for (__u32 i = 0; i < BYTES_MOST_PIECES && i < pieces.length && got < size; i++) {
        struct piece piece;
        bpf_probe_read_user(&piece, sizeof(piece), (const struct piece *)pieces.address + i);
        __u32 part = piece.length < size - got ? piece.length : size - got;
        if (!bytes_copy(at + got, piece.address, part))
            break;
        got += part;
    }
    return got;
}

/* Of the running thread's system call. Returns how many of `size` bytes it put at `at` in the ring. */
__noinline __u32 bytes_fetch(__u32 at, __u32 size)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs *regs = user_regs(task);
    struct piece pieces = {REGS_ARG2(regs), REGS_ARG3(regs)};
    switch (task_syscall(task)) {
    case __NR_read:
    case __NR_write:
    case __NR_recvfrom:
    case __NR_sendto:
        return bytes_copy(at, pieces.address, size) ? size : 0;
    case __NR_recvmsg:
    case __NR_sendmsg:
        bpf_probe_read_user(&pieces, sizeof(pieces), (const char *)pieces.address + MESSAGE_HEADER_PIECES);
        return bytes_gather(at, pieces, size);
    case __NR_readv:
    case __NR_writev:
        return bytes_gather(at, pieces, size);
    default:
        return 0;
    }
}

/* Before the event of the send or receipt itself. Returns its first four bytes, or NO_BYTES. */
static __always_inline __u32 bytes_note(struct track_head *head, struct event transfer, __u32 most)
{
    __u32 size = transfer.length < most ? transfer.length : most;
    __u32 position = __sync_fetch_and_add(&head->bytes_written, size), cpu = bpf_get_smp_processor_id();
    __u32 at = position & (byte_ring_size - 1);
    size = bytes_fetch(at, size);
    const char *ring = size ? bpf_map_lookup_elem(&byte_rings, &cpu) : NULL;
    if (!ring)
        return NO_BYTES;
    track_write(head, (struct event){transfer.time_ns, transfer.thread, transfer.object, 0, TRACK_BYTES,
                                     .offset = position, .length = size});
    return *(const __u32 *)(ring + at) | (size < sizeof(__u32) ? NO_BYTES << 8 * size : 0);
}

/* How much of its replies a connection needs read. */
enum replies {
    REPLIES_START, /* it may hold a statement's number, or say that it is no reply yet */
    REPLIES_NONE,
    REPLIES_WHOLE, /* from now on: frames of HTTP/2, which begin with a length of three bytes */
};

/* Redis, a GET and PostgreSQL need none. */
static __always_inline enum replies replies_after(__u32 request)
{
    __u8 first = request, second = request >> 8;
    if (!first || request == HTTP2_PREFACE)
        return REPLIES_WHOLE;
    bool known = first == '*' || first == 'G' || (!second && (first == 'Q' || first == 'P' || first == 'B'));
    return known ? REPLIES_NONE : REPLIES_START;
}

/* `replies` is the connection's enum replies. */
static __always_inline void bytes_read(struct track_head *head, struct event transfer, bool request,
                                       __u8 *replies)
{
    enum replies wanted = *replies;
    if (!request && wanted == REPLIES_NONE)
        return;
    __u32 start =
        bytes_note(head, transfer, request || wanted == REPLIES_WHOLE ? MESSAGE_MOST_BYTES : REPLY_BYTES);
    if (wanted != REPLIES_WHOLE)
        *replies = request ? replies_after(start) : REPLIES_NONE;
}
