#include "base/wire.h"

#include <sys/socket.h>
#include <sys/un.h>

static int open_socket(const char *path, struct sockaddr_un *address, struct error *error)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!*path || g_strlcpy(address->sun_path, path, sizeof(address->sun_path)) >= sizeof(address->sun_path))
        return error_set(error, -ENAMETOOLONG, "'%s' cannot be a socket; choose a path of 1 to %zu bytes",
                         path, sizeof(address->sun_path) - 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 ? fd : error_set(error, -errno, "cannot make a socket: %s", g_strerror(errno));
}

int wire_connect(const char *path, struct error *error)
{
    struct sockaddr_un address;
    auto_fd fd = open_socket(path, &address, error);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return error_set(error, -errno, "cannot connect to %s: %s", path, g_strerror(errno));
    return fd_steal(&fd);
}

int wire_listen(const char *path, struct error *error)
{
    struct sockaddr_un address;
    auto_fd fd = open_socket(path, &address, error);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0))
        return error_set(error, -errno, "cannot listen on %s: %s", path, g_strerror(errno));
    return fd_steal(&fd);
}
