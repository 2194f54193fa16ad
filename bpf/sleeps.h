/* For the recorder: what a thread falls asleep in, and which of the callers that share a place it came from.
 */
#pragma once

#include "bpf/earn.h"
#include "bpf/unwind.h"

#include <asm/unistd.h>
#include <bpf/bpf_endian.h>

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_SOCKET 0140000
#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10
#define PLACE_SLOTS 4096
#define IN_LINK_REGISTER 0xffffffffU /* in place of an offset in the stack */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct task_struct___files {
    struct files_struct *files;
};

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __u32 skc_daddr;
    __u16 skc_dport, skc_num;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
    unsigned long skc_flags;
};

struct sk_buff_head {
    __u32 qlen;
};

typedef struct {
    int owned;
} socket_lock_t;

struct sock {
    struct sock_common __sk_common; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
    __u32 sk_max_ack_backlog;
    __u16 sk_type;
    struct sk_buff_head sk_receive_queue;
    socket_lock_t sk_lock;
};

struct socket {
    struct sock *sk;
};

struct unix_address {
    int len;
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

#pragma clang attribute pop

/* A connection inherits the backlog of its listener, and on a Unix socket its address. */
static __always_inline bool socket_was_accepted(const struct sock *sock)
{
    if (BPF_CORE_READ(sock, __sk_common.skc_family) == FAMILY_UNIX)
        return bpf_core_type_exists(struct unix_sock) && BPF_CORE_READ((const struct unix_sock *)sock, addr);
    return BPF_CORE_READ(sock, __sk_common.skc_num) &&
           (!BPF_CORE_READ(sock, __sk_common.skc_dport) || BPF_CORE_READ(sock, sk_max_ack_backlog));
}

/* One that connected sees the address in its peer. */
static __always_inline void cause_of_unix(struct sleep_cause *cause, const struct unix_sock *socket)
{
    const struct unix_address *own = BPF_CORE_READ(socket, addr);
    const struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(socket, peer);
    const struct unix_address *address = own ?: BPF_CORE_READ(peer, addr);
    __u64 size = BPF_CORE_READ(address, len) - sizeof(cause->family);
    if (size <= sizeof(cause->socket_path))
        bpf_probe_read_kernel(cause->socket_path, size,
                              (char *)address + bpf_core_type_size(struct unix_address) +
                                  sizeof(cause->family));
}

static __always_inline void cause_of_socket(struct sleep_cause *cause, const struct sock *sock)
{
    cause->accepted = socket_was_accepted(sock);
    cause->family = BPF_CORE_READ(sock, __sk_common.skc_family);
    if (cause->family == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock))
        cause_of_unix(cause, (struct unix_sock *)sock);
    if (cause->family != FAMILY_INET && cause->family != FAMILY_INET6)
        return;
    cause->own_port = BPF_CORE_READ(sock, __sk_common.skc_num);
    __u16 peer_port = BPF_CORE_READ(sock, __sk_common.skc_dport);
    cause->peer_port = bpf_ntohs(peer_port);
    if (cause->family == FAMILY_INET)
        bpf_core_read(cause->peer_address, sizeof(__u32), &sock->__sk_common.skc_daddr);
    else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
        bpf_core_read(cause->peer_address, sizeof(cause->peer_address), &sock->__sk_common.skc_v6_daddr);
}

/* The names end at the root of the file system or of the mount, above which the target may not see. */
static __always_inline void cause_of_file(struct sleep_cause *cause, const struct file *file)
{
    const struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    const struct dentry *root = BPF_CORE_READ(file, f_path.mnt, mnt_root);
    for (int i = 0; i < SLEEP_NAMES; i++) {
        bpf_probe_read_kernel_str(cause->names[i], SLEEP_NAME_SIZE, BPF_CORE_READ(entry, d_name.name));
        const struct dentry *parent = BPF_CORE_READ(entry, d_parent);
        if (entry == root || parent == entry || parent == root)
            return;
        entry = parent;
    }
    cause->deeper = true;
}

static __always_inline const struct file *file_of(const struct task_struct *task, __u32 descriptor)
{
    const struct fdtable *table = BPF_CORE_READ((const struct task_struct___files *)task, files, fdt);
    const struct file *file = NULL;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(__u64), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

static __always_inline bool syscall_polls(__u64 number)
{
#ifdef __NR_poll
    if (number == __NR_poll)
        return true;
#endif
    return number == __NR_ppoll;
}

/* Of the running thread. It goes after the frames of the CPU's walk. */
static __always_inline struct sleep_cause *cause_begin(struct task_struct *task)
{
    struct walk *walk = walk_here();
    if (!walk)
        return NULL;
    __u64 depth = walk->sample.depth;
    if (depth > SAMPLE_MAX_WORDS)
        return NULL;
    struct sleep_cause *cause = (struct sleep_cause *)(walk->sample.frames + depth);
    __builtin_memset(cause, 0, sizeof(*cause));
    cause->syscall = task_syscall(task);
    return cause;
}

__noinline int sleep_describe(bool blocked)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct sleep_cause *cause = cause_begin(task);
    if (!cause)
        return 0;
    const struct pt_regs *regs = user_regs(task);
    cause->arguments[0] = REGS_ARG1(regs);
    cause->arguments[1] = REGS_ARG2(regs);
    cause->has_third_argument = REGS_ARG3(regs) != 0;
    cause->blocked = blocked;
    __u32 descriptor = cause->arguments[0];
    if (syscall_polls(cause->syscall))
        descriptor = cause->arguments[1] == 1 ? user_word(cause->arguments[0]) : -1;
    const struct file *file = file_of(task, descriptor);
    if (!file)
        return 0;
    cause->mode = BPF_CORE_READ(file, f_inode, i_mode);
    const struct socket *socket = BPF_CORE_READ(file, private_data);
    if ((cause->mode & FILE_TYPE_MASK) == FILE_TYPE_SOCKET)
        cause_of_socket(cause, BPF_CORE_READ(socket, sk));
    else
        cause_of_file(cause, file);
    return 0;
}

/* One stack that was walked at a place. Another that shares the place has its return addresses in the same
 * words, up to the first that differs. */
struct known_callers {
    __u32 place, count;
    __u32 offsets[WALK_CALLERS], returns[WALK_CALLERS];
};

MAP(known_callers, BPF_MAP_TYPE_ARRAY, PLACE_SLOTS, __u32, struct known_callers, 0);

static __always_inline struct known_callers *callers_at(__u32 place)
{
    __u32 slot = place / 2 % PLACE_SLOTS;
    return bpf_map_lookup_elem(&known_callers, &slot);
}

/* A number for the place and the way to it: the place itself for the known way. */
__noinline __u32 sleep_key(__u32 place, __u64 sp, __u32 link)
{
    const struct known_callers *known = callers_at(place);
    for (__u32 i = 0; known && known->place == place && i < WALK_CALLERS && i < known->count; i++) {
        __u32 offset = known->offsets[i];
        __u32 address = !i && offset == IN_LINK_REGISTER ? link : user_word(sp + offset);
        if (address != known->returns[i])
            return mix(place, address) | 1;
    }
    return place;
}

/* From the CPU's walk. */
__noinline int callers_learn(__u32 place, __u64 sp)
{
    struct known_callers *known = callers_at(place);
    const struct walk *walk = walk_here();
    if (!known || !walk)
        return 0;
    for (__u32 i = 0; i < WALK_CALLERS; i++) {
        known->offsets[i] = walk->caller_words[i] - sp;
        known->returns[i] = walk->callers[i];
    }
    if (!walk->caller_words[0])
        known->offsets[0] = IN_LINK_REGISTER;
    known->place = place;
    known->count = walk->sure_callers;
    return 0;
}
