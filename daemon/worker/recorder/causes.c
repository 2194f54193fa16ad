#include "daemon/worker/recorder/causes.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

enum use {
    USE_NONE,
    USE_RECEIVE, /* these three take a file, whose type decides */
    USE_SEND,
    USE_LOCK,
};

struct syscall_row {
    uint64_t number;
    const char *name;
    enum wait_call call;
    enum use use;
    const char *sort;
};

#define ROW(name, ...)                                                                                       \
    {                                                                                                        \
        SYS_##name, #name, __VA_ARGS__                                                                       \
    }
#define RECEIVES(name) ROW(name, WAIT_UNKNOWN, USE_RECEIVE, NULL)
#define SENDS(name) ROW(name, WAIT_UNKNOWN, USE_SEND, NULL)
#define POLLS(name) ROW(name, WAIT_POLL, USE_NONE, "any of several files")
#define ON_PATH(name) ROW(name, WAIT_FILE, USE_NONE, "the file system")
#define ON_MEMORY(name) ROW(name, WAIT_FAULT, USE_NONE, "the process's memory map")

/* clang-format off */
static const struct syscall_row rows[] = {
    RECEIVES(read), RECEIVES(readv), RECEIVES(pread64), RECEIVES(preadv), RECEIVES(preadv2),
    RECEIVES(recvfrom), RECEIVES(recvmsg), RECEIVES(recvmmsg), RECEIVES(accept), RECEIVES(accept4),
    RECEIVES(getdents64), RECEIVES(readahead), RECEIVES(splice), RECEIVES(copy_file_range), RECEIVES(ioctl),
    SENDS(write), SENDS(writev), SENDS(pwrite64), SENDS(pwritev), SENDS(pwritev2), SENDS(sendto),
    SENDS(sendmsg), SENDS(sendmmsg), SENDS(sendfile), SENDS(connect), SENDS(fsync), SENDS(fdatasync),
    SENDS(sync_file_range), SENDS(syncfs), SENDS(fallocate), SENDS(ftruncate),
#ifdef SYS_poll /* arm64 has only the successors of these */
    ROW(poll, WAIT_POLL, USE_RECEIVE, "any of several files"),
    POLLS(select), POLLS(epoll_wait),
    ON_PATH(open), ON_PATH(stat), ON_PATH(rename), ON_PATH(unlink), ON_PATH(mkdir), ON_PATH(rmdir),
    ROW(vfork, WAIT_THREAD, USE_NONE, "a child process"),
    ROW(pause, WAIT_THREAD, USE_NONE, "a signal"),
#endif
    ROW(ppoll, WAIT_POLL, USE_RECEIVE, "any of several files"),
    POLLS(pselect6), POLLS(epoll_pwait), POLLS(epoll_pwait2),
    ROW(io_uring_enter, WAIT_RING, USE_NONE, "the disk, through io_uring"),
    ON_PATH(openat), ON_PATH(close), ON_PATH(newfstatat), ON_PATH(statx), ON_PATH(renameat),
    ON_PATH(renameat2), ON_PATH(unlinkat), ON_PATH(mkdirat), ON_PATH(sync), ON_PATH(msync), ON_PATH(execve),
    ON_PATH(io_submit), ON_PATH(io_getevents), ON_PATH(io_pgetevents),
    ON_MEMORY(mmap), ON_MEMORY(munmap), ON_MEMORY(mprotect), ON_MEMORY(mremap), ON_MEMORY(madvise),
    ON_MEMORY(brk),
    ROW(nanosleep, WAIT_SLEEP, USE_NONE, "a timer"),
    ROW(clock_nanosleep, WAIT_SLEEP, USE_NONE, "a timer"),
    ROW(flock, WAIT_LOCK, USE_LOCK, "a file's lock"),
    ROW(fcntl, WAIT_LOCK, USE_LOCK, "a file's lock"),
    ROW(futex, WAIT_THREAD, USE_NONE, "another thread"),
    ROW(futex_waitv, WAIT_THREAD, USE_NONE, "another thread"),
    ROW(semop, WAIT_THREAD, USE_NONE, "a semaphore"),
    ROW(semtimedop, WAIT_THREAD, USE_NONE, "a semaphore"),
    ROW(msgrcv, WAIT_PIPE, USE_NONE, "a message queue"),
    ROW(mq_timedreceive, WAIT_PIPE, USE_NONE, "a message queue"),
    ROW(wait4, WAIT_THREAD, USE_NONE, "a child process"),
    ROW(waitid, WAIT_THREAD, USE_NONE, "a child process"),
    ROW(clone, WAIT_THREAD, USE_NONE, "a child process"),
    ROW(clone3, WAIT_THREAD, USE_NONE, "a child process"),
    ROW(rt_sigsuspend, WAIT_THREAD, USE_NONE, "a signal"),
    ROW(rt_sigtimedwait, WAIT_THREAD, USE_NONE, "a signal"),
};
/* clang-format on */

static char *file_name(const struct sleep_cause *sleep)
{
    GString *name = g_string_new(sleep->deeper ? "..." : "");
    for (int i = SLEEP_NAMES; i-- > 0;)
        if (sleep->names[i][0])
            g_string_append_printf(name, "%s%.*s", name->len ? "/" : "", SLEEP_NAME_SIZE, sleep->names[i]);
    return g_string_free(name, false);
}

/* A client's own port says nothing, so that is left out. */
char *cause_socket_name(const struct sleep_cause *sleep)
{
    if (sleep->family == AF_UNIX) {
        bool abstract = !sleep->socket_path[0];
        const char *path = sleep->socket_path + abstract;
        int most = (int)sizeof(sleep->socket_path) - abstract;
        return *path ? g_strdup_printf("%s%.*s", abstract ? "@" : "", most, path) : NULL;
    }
    char address[INET6_ADDRSTRLEN];
    if (!inet_ntop(sleep->family, sleep->peer_address, address, sizeof(address)))
        return NULL;
    if (sleep->accepted)
        return g_strdup_printf("port %u", sleep->own_port);
    return g_strdup_printf(sleep->family == AF_INET6 ? "[%s]:%u" : "%s:%u", address, sleep->peer_port);
}

static void read_socket(struct cause *cause, const struct sleep_cause *sleep, enum use use)
{
    g_autofree char *name = cause_socket_name(sleep);
    if (use == USE_SEND) {
        cause->call = WAIT_CONNECTED;
        cause->sort = "a peer to take data";
        cause->awaited =
            name ? g_strconcat(sleep->accepted ? "a client of " : "", name, " to take data", NULL) : NULL;
        return;
    }
    cause->call = sleep->accepted ? WAIT_ACCEPTED : name ? WAIT_CONNECTED : WAIT_PIPE;
    cause->sort = sleep->accepted ? "a client" : name ? "a reply" : "data on a socket";
    cause->awaited = name ? g_strconcat(cause->sort, sleep->accepted ? " of " : " from ", name, NULL) : NULL;
}

static void set(struct cause *cause, enum wait_call call, const char *sort)
{
    cause->call = call;
    cause->sort = sort;
}

static void read_file(struct cause *cause, const struct sleep_cause *sleep, enum use use)
{
    g_autofree char *name = S_ISSOCK(sleep->mode) ? NULL : file_name(sleep);
    if (!name) {
        read_socket(cause, sleep, use);
    } else if (use == USE_LOCK) {
        cause->awaited = g_strconcat("the lock of the file ", name, NULL);
    } else if (S_ISFIFO(sleep->mode)) {
        set(cause, WAIT_PIPE, use == USE_SEND ? "room in a pipe" : "data in a pipe");
    } else if (g_str_equal(name, "[timerfd]")) {
        set(cause, WAIT_DEADLINE, "a timer");
    } else if (g_str_equal(name, "[eventfd]")) {
        set(cause, WAIT_THREAD, "another thread");
    } else if (name[0] == '[' || !(sleep->mode & S_IFMT)) {
        set(cause, WAIT_POLL, "an event");
    } else if (S_ISCHR(sleep->mode)) {
        bool for_input = use == USE_RECEIVE && !sleep->blocked && sleep->syscall != SYS_ioctl;
        set(cause, for_input ? WAIT_POLL : WAIT_FILE, "a device");
        cause->awaited = g_strconcat("the device ", name, NULL);
    } else {
        set(cause, WAIT_FILE, "a file");
        cause->awaited = g_strconcat(S_ISDIR(sleep->mode) ? "the folder " : "the file ", name, NULL);
    }
}

/* Where pause(2) is missing, the C library polls no files, without a timeout. */
static bool is_pause(const struct sleep_cause *sleep)
{
    return sleep->syscall == SYS_ppoll && !sleep->has_third_argument;
}

static void read_arguments(struct cause *cause, const struct sleep_cause *sleep)
{
    uint32_t second = (uint32_t)sleep->arguments[1];
    switch (sleep->syscall) {
    case SYS_futex:
        cause->word = sleep->arguments[0];
        if ((second & FUTEX_CMD_MASK) == FUTEX_LOCK_PI || (second & FUTEX_CMD_MASK) == FUTEX_LOCK_PI2)
            cause->call = WAIT_LOCK;
        break;
    case SYS_clock_nanosleep:
        cause->call = second & TIMER_ABSTIME ? WAIT_DEADLINE : WAIT_SLEEP;
        break;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        if (!second && is_pause(sleep))
            set(cause, WAIT_THREAD, "a signal");
        else if (!second)
            set(cause, WAIT_SLEEP, "a timer");
        break;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        if (!(uint32_t)sleep->arguments[0])
            set(cause, WAIT_SLEEP, "a timer");
        break;
    default:
        break;
    }
}

struct cause cause_read(const struct sleep_cause *sleep)
{
    if (sleep->calls) {
        struct cause cause = {0};
        read_socket(&cause, sleep, USE_RECEIVE);
        return cause;
    }
    if (sleep->syscall == SLEEP_NO_SYSCALL)
        return sleep->blocked ? (struct cause){.call = WAIT_FAULT, .sort = "a page fault"}
                              : (struct cause){.call = WAIT_THREAD, .sort = "a signal"};
    for (const struct syscall_row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (row->number != sleep->syscall)
            continue;
        struct cause cause = {.call = row->call, .syscall = row->name, .sort = row->sort};
        read_arguments(&cause, sleep);
        if (row->use != USE_NONE && sleep->mode)
            read_file(&cause, sleep, row->use);
        return cause;
    }
    return sleep->blocked ? (struct cause){.call = WAIT_FILE, .sort = "the kernel"} : (struct cause){0};
}
