#include "daemon/symbols/origin.h"
#include "base/proc.h"

#include "daemon/sandbox/sandbox.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VISIT_PATIENCE_S 5

struct origin {
    int root;
    uint64_t mount, inode; /* of the root */
    uid_t uid;
    gid_t gid;
    GArray *groups;
    bool hung; /* a visit never came back: make no more */
};

/* Shared with a thread that may outlive the wait for it. */
struct visit {
    struct origin *origin;
    origin_visitor *visitor;
    char *argument;
    int result;
};

/* The real id, not the effective: the owner is whoever started a set-id program. */
static uint32_t status_id(const char *status, const char *field)
{
    g_autoptr(GArray) ids = proc_numbers(status, field);
    return ids->len ? g_array_index(ids, uint32_t, 0) : SANDBOX_ID;
}

static struct origin *origin_at(const char *root_path, const char *status)
{
    auto_fd root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statx identity;
    if (root < 0 ||
        statx(root, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &identity) < 0)
        return NULL;
    struct origin *origin = g_atomic_rc_box_new0(struct origin);
    *origin = (struct origin){.root = fd_steal(&root),
                              .mount = identity.stx_mnt_id,
                              .inode = identity.stx_ino,
                              .uid = status_id(status, "\nUid:"),
                              .gid = status_id(status, "\nGid:"),
                              .groups = proc_numbers(status, "\nGroups:")};
    return origin;
}

struct origin *origin_new(pid_t pid)
{
    g_autofree char *status = proc_read(pid, "status"), *root_path = proc_path(pid, "root");
    return status ? origin_at(root_path, status) : NULL;
}

struct origin *origin_ref(struct origin *origin)
{
    return g_atomic_rc_box_acquire(origin);
}

static void origin_clear(void *pointer)
{
    struct origin *origin = pointer;
    close(origin->root);
    g_array_unref(origin->groups);
}

void origin_unref(struct origin *origin)
{
    if (origin)
        g_atomic_rc_box_release_full(origin, origin_clear);
}

bool origin_equal(const struct origin *a, const struct origin *b)
{
    return a->mount == b->mount && a->inode == b->inode && a->uid == b->uid && a->gid == b->gid &&
           a->groups->len == b->groups->len &&
           (!a->groups->len || memcmp(a->groups->data, b->groups->data, a->groups->len * sizeof(gid_t)) == 0);
}

/* Raw system calls change this thread alone; glibc's wrappers would change them all. */
static int assume_rights(const struct origin *origin)
{
    if (geteuid() != 0)
        return 0;
    if (syscall(SYS_setgroups, origin->groups->len, origin->groups->data) < 0 ||
        syscall(SYS_setresgid, -1, origin->gid, -1) < 0 || syscall(SYS_setresuid, -1, origin->uid, -1) < 0)
        return -errno;
    return 0;
}

static void visit_clear(void *pointer)
{
    struct visit *visit = pointer;
    origin_unref(visit->origin);
    g_free(visit->argument);
    fd_close(&visit->result);
}

static void *run_visit(void *pointer)
{
    struct visit *visit = pointer;
    int r = assume_rights(visit->origin);
    visit->result = r < 0 ? r : visit->visitor(visit->origin->root, visit->argument);
    g_atomic_rc_box_release_full(visit, visit_clear);
    return NULL;
}

static int await_visit(struct visit *visit)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_visit, g_atomic_rc_box_acquire(visit));
    if (failure) {
        g_atomic_rc_box_release(visit);
        return -failure;
    }
    struct timespec deadline = {.tv_sec = now_ns() / NS_PER_S + VISIT_PATIENCE_S};
    if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0) {
        int result = visit->result;
        visit->result = -1;
        return result;
    }
    pthread_detach(thread);
    visit->origin->hung = true;
    return -ETIMEDOUT;
}

int origin_visit(struct origin *origin, origin_visitor *visitor, const char *argument)
{
    if (origin && origin->hung)
        return -ETIMEDOUT;
    struct visit *visit = g_atomic_rc_box_new0(struct visit);
    *visit =
        (struct visit){origin ? origin_ref(origin) : origin_at("/", ""), visitor, g_strdup(argument), -1};
    int r = visit->origin ? await_visit(visit) : -EMFILE;
    g_atomic_rc_box_release_full(visit, visit_clear);
    return r;
}

static int open_elf(int root, const char *path)
{
    auto_fd fd = open_regular_in_root(root, path);
    char magic[SELFMAG];
    if (fd >= 0 && (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0))
        return -ENOEXEC;
    return fd_steal(&fd);
}

int origin_open_elf(struct origin *origin, const char *path)
{
    return origin_visit(origin, open_elf, path);
}
