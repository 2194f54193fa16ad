#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int file_copy(int from, int to)
{
    char bytes[65536];
    for (off_t offset = 0;;) {
        ssize_t length = pread(from, bytes, sizeof(bytes), offset);
        if (length > 0)
            length = write(to, bytes, length);
        if (length <= 0)
            return length < 0 ? -errno : 0;
        offset += length;
    }
}

int file_write(const char *path, const char *text, unsigned mode)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    ssize_t length = strlen(text), written = fchmod(fd, mode) < 0 ? -1 : write(fd, text, length);
    int r = written == length ? 0 : written < 0 ? -errno : -ENOSPC;
    close(fd);
    if (r < 0)
        unlink(path);
    return r;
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
