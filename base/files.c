#include "base/files.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

int open_in_root(int root, const char *path, int flags)
{
    struct open_how how = {.flags = flags | O_CLOEXEC,
                           .resolve = root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd;
    do /* a rename or mount anywhere on the host makes ".." fail once */
        fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
    while (fd < 0 && errno == EAGAIN);
    return fd < 0 ? -errno : fd;
}

/* Opening a device or a FIFO may act or block. So may reading a file of /proc or its like, which has no size.
 */
int reopen_regular(int located)
{
    struct stat status = {0};
    if (fstat(located, &status) < 0 || !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EMEDIUMTYPE;
    if (status.st_size == 0)
        return -ENODATA;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", located);
    int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int open_regular_in_root(int root, const char *path)
{
    auto_fd located = open_in_root(root, path, O_PATH);
    return located < 0 ? located : reopen_regular(located);
}

static int write_all(int fd, const char *bytes, size_t size)
{
    for (ssize_t length; size > 0; bytes += length, size -= length)
        if ((length = write(fd, bytes, size)) < 0)
            return -errno;
    return 0;
}

/* It waits for the disk only where `like` is a user's file, which a crash must not empty. */
int file_save(const char *path, const void *bytes, size_t size, const struct stat *like)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(folder, ".causald-XXXXXX", NULL);
    auto_fd fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = fchown(fd, like->st_uid, like->st_gid) < 0 || fchmod(fd, like->st_mode & ALLPERMS) < 0
                     ? -EPERM
                     : write_all(fd, bytes, size);
    if (result == 0 && ((like->st_nlink && fsync(fd) < 0) || rename(draft, path) < 0))
        result = -errno;
    if (result < 0)
        unlink(draft);
    return result;
}

int output_open(struct output *output, const char *path)
{
    *output = (struct output){path, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), false};
    output->is_new = output->fd >= 0;
    if (output->fd < 0 && errno == EEXIST)
        output->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return output->fd < 0 ? -errno : 0;
}

void output_close(struct output *output)
{
    if (output->is_new)
        unlink(output->path);
    fd_close(&output->fd);
}

/* Not if it has other names or an access list, or stands for a descriptor, as /dev/stdout does. */
static bool is_replaceable(const struct output *output, const struct stat *old)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
    auto_fd by_name = (int)syscall(SYS_openat2, AT_FDCWD, output->path, &how, sizeof(how));
    return by_name >= 0 && old->st_nlink == 1 &&
           fgetxattr(output->fd, "system.posix_acl_access", NULL, 0) < 0;
}

/* The room is taken before the first old byte goes. */
static int overwrite(int fd, const void *bytes, off_t size, const struct stat *old)
{
    if (size > 0 && fallocate(fd, 0, 0, size) < 0 && errno != EOPNOTSUPP) {
        int cause = errno;
        return ftruncate(fd, old->st_size) < 0 ? -errno : -cause;
    }
    return write_all(fd, bytes, size) ?: ftruncate(fd, size) < 0 ? -errno : 0;
}

int output_save(struct output *output, const void *bytes, size_t size)
{
    struct stat old;
    if (fstat(output->fd, &old) < 0)
        return -errno;
    if (!S_ISREG(old.st_mode))
        return write_all(output->fd, bytes, size);
    signal(SIGXFSZ, SIG_IGN); /* so that `ulimit -f` is an error like a full disk */
    g_autofree char *real = realpath(output->path, NULL);
    int result = real && is_replaceable(output, &old) ? file_save(real, bytes, size, &old) : -EPERM;
    /* The folder or the owner may be another's, or the file a mount of its own. */
    if (result == -EPERM || result == -EACCES || result == -EROFS || result == -EBUSY)
        result = overwrite(output->fd, bytes, size, &old);
    output->is_new &= result < 0;
    return result;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int folder_remove(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0 ? -errno : 0;
}
