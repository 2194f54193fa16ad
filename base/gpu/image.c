#include "base/gpu/image.h"

#include "base/files.h"
#include "base/gpu/uri.h"
#include "base/owner.h"
#include "base/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static int open_as_process(pid_t pid, const char *path)
{
    g_autofree char *folder = proc_path(pid, ".");
    auto_fd process = open(folder, O_PATH | O_CLOEXEC);
    auto_fd root = openat(process, "root", O_PATH | O_CLOEXEC);
    struct stat owner;
    if (root < 0 || fstat(process, &owner) < 0)
        return -ESRCH;
    struct file_owner own = file_owner_become((struct file_owner){owner.st_uid, owner.st_gid});
    int fd = open_regular_in_root(root, path);
    file_owner_become(own);
    return fd;
}

/* A copy, since a descriptor of the process's memory would show the decoder all of it. */
static int copy_memory(pid_t pid, uint64_t address, uint64_t size)
{
    auto_fd fd = memfd_create("code-object", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
        return -errno;
    void *copy = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);
    if (copy == MAP_FAILED)
        return -errno;
    ssize_t count = process_vm_readv(proc_thread(pid), &(struct iovec){copy, size}, 1,
                                     &(struct iovec){(void *)address, size}, 1, 0);
    int result = count < 0 ? -errno : (uint64_t)count < size ? -EFAULT : fd_steal(&fd);
    munmap(copy, size);
    return result;
}

static int open_place(pid_t pid, const struct gpu_uri *uri)
{
    /* The id in a process's own URI is that of its pid namespace. */
    if (!uri->path)
        return copy_memory(pid ? pid : uri->pid, uri->offset, uri->size);
    return pid ? open_as_process(pid, uri->path) : open_regular_in_root(AT_FDCWD, uri->path);
}

static int open_uri(pid_t pid, const char *name, const struct gpu_uri *uri, struct gpu_image *image,
                    struct error *error)
{
    if (!uri->path && uri->size > GPU_MAX_UNPACKED_BYTES)
        return error_set(error, -EFBIG, "%s: the limit for an object in memory is 1 GiB", name);
    auto_fd fd = open_place(pid, uri);
    if (fd == -ENODATA)
        return error_set(error, -ENODATA, "%s is empty", name);
    if (fd < 0)
        return error_set(error, fd, "cannot read %s: %s", name,
                         fd == -EMEDIUMTYPE ? "it is not a regular file" : g_strerror(-fd));

    uint64_t length = lseek(fd, 0, SEEK_END);
    uint64_t offset = uri->path ? uri->offset : 0;
    if (offset >= length || uri->size > length - offset)
        return error_set(error, -ERANGE, "%s: the range lies outside the file's %" PRIu64 " bytes", name,
                         length);
    *image = (struct gpu_image){g_strdup(name), fd_steal(&fd), offset, uri->size ?: length - offset};
    return 0;
}

int gpu_image_open_in(pid_t pid, const char *uri, struct gpu_image *image, struct error *error)
{
    auto_gpu_uri parsed = {0};
    int result = gpu_uri_parse(uri, &parsed, error);
    return result < 0 ? result : open_uri(pid, uri, &parsed, image, error);
}

int gpu_image_open(const char *name, struct gpu_image *image, struct error *error)
{
    if (gpu_is_uri(name))
        return gpu_image_open_in(0, name, image, error);
    return open_uri(0, name, &(struct gpu_uri){.path = (char *)name}, image, error);
}

void gpu_image_clear(struct gpu_image *image)
{
    if (image->name)
        fd_close(&image->fd);
    g_clear_pointer(&image->name, g_free);
}
