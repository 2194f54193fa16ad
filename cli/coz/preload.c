/* libcausald-coz.so, which `causalctl run` preloads. It gives the marks of coz.h their counters, in the
 * shared file that CAUSAL_MARKS names. A fork keeps the mapping, and an exec maps it again. */
#include "base/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A lock held for this long belongs to a process that was killed. */
#define LOCK_PATIENCE_MS 1000

void *_coz_get_counter(int type, const char *name);

static struct marks *marks;

/* At load, since a server may later give up the right to open the file. */
__attribute__((constructor)) static void map_marks(void)
{
    const char *path = getenv("CAUSAL_MARKS");
    if (marks || !path)
        return;
    int saved_errno = errno;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size >= (off_t)sizeof(*marks)) {
        void *mapping = mmap(NULL, sizeof(*marks), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        marks = mapping == MAP_FAILED ? NULL : mapping;
    }
    if (fd >= 0)
        close(fd);
    errno = saved_errno;
}

static struct mark *find_or_add(uint32_t type, const char *name)
{
    for (struct mark *mark = marks->mark; mark < marks->mark + MARKS_MAX; mark++) {
        if (mark->type == MARK_UNUSED) {
            snprintf(mark->name, sizeof(mark->name), "%s", name);
            mark->type = type;
        }
        if (mark->type == type && strncmp(mark->name, name, sizeof(mark->name) - 1) == 0)
            return mark;
    }
    fprintf(stderr, "causalctl: the mark \"%s\" is not counted: a program may have %d\n", name, MARKS_MAX);
    return NULL;
}

/* coz.h does not count where it gets NULL. */
void *_coz_get_counter(int type, const char *name)
{
    map_marks(); /* another library's constructor may run before ours */
    if (!marks || !name || type < MARK_THROUGHPUT || type > MARK_END)
        return NULL;
    int saved_errno = errno;
    for (int waited_ms = 0; atomic_exchange(&marks->lock, 1) && waited_ms < LOCK_PATIENCE_MS; waited_ms++)
        usleep(1000);
    struct mark *mark = find_or_add(type, name);
    marks->lock = 0;
    errno = saved_errno;
    return mark;
}
