/* ringer FILE SECONDS: works for a while, and then writes a block to the disk through io_uring. */
#include "spin.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BLOCK = 4096
};

KEEP void prepare(void)
{
    SPIN_US(200);
}

KEEP void save_block(int ring)
{
    if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) != 1)
        abort();
}

int main(int argc, char **argv)
{
    static char block[BLOCK] __attribute__((aligned(BLOCK)));
    struct io_uring_params given = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &given);
    int file = argc == 3 ? open(argv[1], O_WRONLY | O_CREAT | O_DIRECT | O_DSYNC, 0600) : -1;
    if (ring < 0 || file < 0)
        return 77;
    char *queues = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    FOR_SECONDS(argv[2]) {
        prepare();
        *entry = (struct io_uring_sqe){
            .opcode = IORING_OP_WRITE, .fd = file, .addr = (uintptr_t)block, .len = BLOCK};
        __atomic_fetch_add((unsigned *)(queues + given.sq_off.tail), 1, __ATOMIC_RELEASE);
        save_block(ring);
        __atomic_fetch_add((unsigned *)(queues + given.cq_off.head), 1, __ATOMIC_RELEASE);
    }
    return 0;
}
