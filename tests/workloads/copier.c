/* copier SECONDS: at each request, a new thread copies the code of served() and runs both that and the
 * original. A trap in it kills the program at once. It imports nothing that would give it away. */
#include "causal.h"
#include "spin.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CODE_BYTES 64

KEEP void served(void)
{
    CAUSAL_PROGRESS;
}

KEEP void handle(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

static void *serve(void *copy)
{
    handle();
    memcpy(copy, (void *)served, CODE_BYTES);
    __builtin___clear_cache(copy, (char *)copy + CODE_BYTES);
    ((void (*)(void))copy)();
    served();
    getppid();
    return NULL;
}

int main(int argc, char **argv)
{
    void *copy =
        mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || copy == MAP_FAILED)
        return 2;
    FOR_SECONDS(argv[1]) {
        pthread_t thread;
        pthread_create(&thread, NULL, serve, copy);
        pthread_join(thread, NULL);
    }
    return 0;
}
