/* Enters the sandbox, tries what its argument names, and sends back the errno. */
#include "daemon/sandbox/sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define MEMORY_BYTES (64 << 20)

static long attempt(const char *what)
{
    if (strcmp(what, "open") == 0)
        return open("/dev/null", O_RDONLY);
    if (strcmp(what, "socket") == 0)
        return socket(AF_UNIX, SOCK_STREAM, 0);
    if (strcmp(what, "fork") == 0)
        return fork();
    if (strcmp(what, "signal") == 0)
        return kill(getpid(), 0);
    if (strcmp(what, "spin") == 0)
        for (;;)
            continue;
    int sharing = strcmp(what, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
    size_t size = strcmp(what, "much") == 0 ? MEMORY_BYTES : MEMORY_BYTES / 2;
    return (long)mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
    if (argc != 2 || sandbox_enter(&(struct sandbox_limits){.memory_bytes = MEMORY_BYTES, .cpu_s = 1}) < 0)
        return 1;
    int result = attempt(argv[1]) == -1 ? errno : 0;
    struct wire *parent = child_parent();
    wire_tell(parent, json_pack("{si}", "errno", result), -1, WIRE_NO_DEADLINE);
    struct fds fds = {0};
    for (GBytes *echo; wire_await_bytes(parent, WIRE_NO_DEADLINE, &echo, &fds) == 0;)
        if (write(fds_take_only(&fds), "!", 1) == 1)
            wire_tell_bytes(parent, echo, -1, WIRE_NO_DEADLINE);
    return 0;
}
