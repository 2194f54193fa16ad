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
    sandbox_send(SANDBOX_FD, &result, sizeof(result), -1, SANDBOX_NO_DEADLINE);
    GBytes *echo;
    for (int passed; sandbox_receive(SANDBOX_FD, SIZE_MAX, SANDBOX_NO_DEADLINE, &echo, &passed) == 0;)
        sandbox_send(SANDBOX_FD, g_bytes_get_data(echo, NULL), g_bytes_get_size(echo), passed,
                     SANDBOX_NO_DEADLINE);
    return 0;
}
