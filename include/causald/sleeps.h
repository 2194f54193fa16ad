/* What a thread fell asleep in, as BPF finds it beside the stack. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define SLEEP_NO_SYSCALL 0xffffffffU /* a fault brought it into the kernel */
#define SLEEP_NAMES 3
#define SLEEP_NAME_SIZE 48

/* All from `mode` on tells of the file that the first argument may stand for, or of the only one polled. */
struct sleep_cause {
    __u64 syscall; /* as task_syscall() gives it */
    __u64 arguments[2];
    bool blocked;            /* uninterruptibly */
    bool accepted;           /* the socket listens, or came from one that does */
    bool deeper;             /* the file's path has more than these names */
    bool has_third_argument; /* it is not 0 */
    bool calls;              /* no sleep, but a send that begins a call */
    __u16 mode;              /* the inode's; 0 without a file */
    __u16 family;
    __u16 own_port, peer_port;
    __u8 peer_address[16];
    union {
        char names[SLEEP_NAMES][SLEEP_NAME_SIZE]; /* the file's, then its folders' */
        char socket_path[108];                    /* of the end that has one; may start with a zero */
    };
};
