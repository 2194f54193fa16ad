#include "base/output.h"

#include "base/files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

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

static int replace(const char *path, const struct stat *old, int from)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return -errno;
    g_autofree char *folder = g_path_get_dirname(real);
    g_autofree char *draft = g_build_filename(folder, ".causalctl-XXXXXX", NULL);
    auto_fd fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = fchown(fd, old->st_uid, old->st_gid) < 0 || fchmod(fd, old->st_mode & ALLPERMS) < 0
                     ? -EPERM
                     : file_copy(from, fd);
    if (result == 0 && (fsync(fd) < 0 || rename(draft, real) < 0))
        result = -errno;
    if (result < 0)
        unlink(draft);
    return result;
}

/* The room is taken before the first old byte goes. */
static int overwrite(int fd, const struct stat *old, int from)
{
    off_t size = lseek(from, 0, SEEK_END);
    if (size > 0 && fallocate(fd, 0, 0, size) < 0 && errno != EOPNOTSUPP) {
        int cause = errno;
        return ftruncate(fd, old->st_size) < 0 ? -errno : -cause;
    }
    return file_copy(from, fd) ?: ftruncate(fd, size) < 0 ? -errno : 0;
}

int output_save(struct output *output, int from)
{
    struct stat old;
    if (fstat(output->fd, &old) < 0)
        return -errno;
    if (!S_ISREG(old.st_mode))
        return file_copy(from, output->fd);
    signal(SIGXFSZ, SIG_IGN); /* so that `ulimit -f` is an error like a full disk */
    int result = is_replaceable(output, &old) ? replace(output->path, &old, from) : -EPERM;
    /* The folder or the owner may be another's, or the file a mount of its own. */
    if (result == -EPERM || result == -EACCES || result == -EROFS || result == -EBUSY)
        result = overwrite(output->fd, &old, from);
    output->is_new &= result < 0;
    return result;
}
