/* A library to preload into a real program. It adds work, candidate(), that can really be made faster, to
 * each call of the function that ADDED_WORK_IN names: `write` (Redis), or `deflate` (pigz).
 *
 * ADDED_WORK_STATE is a file of two 64-bit words: the percentage, which a benchmark sets, and the count
 * of calls, which it reads. ADDED_WORK_UNITS is the work for each call, in about microseconds. */
#include "harness.h"

#include <dlfcn.h>
#include <fcntl.h>

static volatile uint64_t *words;
static long units;
static int in_write;

__attribute__((constructor)) static void start(void)
{
    static __typeof__(*state) own;
    const char *path = getenv("ADDED_WORK_STATE"), *amount = getenv("ADDED_WORK_UNITS"), *where = getenv("ADDED_WORK_IN");
    if (!path || !amount || !where)
        abort();
    state = &own;
    units = atol(amount);
    in_write = strcmp(where, "write") == 0;
    words = mmap(NULL, 2 * sizeof(*words), PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    if (words == MAP_FAILED)
        abort();
}

static void add_work(void)
{
    state->faster_pct = (int)words[0];
    candidate(units);
    work_done();
    __atomic_fetch_add(&words[1], 1, __ATOMIC_RELAXED);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    static ssize_t (*next)(int, const void *, size_t);
    if (!next)
        next = (ssize_t(*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write");
    if (in_write)
        add_work();
    return next(fd, bytes, size);
}

int deflate(void *stream, int flush)
{
    static int (*next)(void *, int);
    if (!next)
        next = (int (*)(void *, int))dlsym(RTLD_NEXT, "deflate");
    if (!in_write)
        add_work();
    return next(stream, flush);
}
