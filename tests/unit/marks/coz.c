#include "base/base.h"
#include "base/marks.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct mark *get_counter(int type, const char *name);

static get_counter *load(void)
{
    return (get_counter *)dlsym(dlopen(BUILD_DIR "/libexec/causald/libcausald-coz.so", RTLD_NOW),
                                "_coz_get_counter");
}

static struct marks *share_marks(void)
{
    int fd = memfd_create("marks", 0);
    cr_assert_eq(ftruncate(fd, sizeof(struct marks)), 0);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    setenv("CAUSAL_MARKS", path, 1);
    return mmap(NULL, sizeof(struct marks), PROT_READ, MAP_SHARED, fd, 0);
}

Test(coz, processes_share_a_counter_by_type_and_name)
{
    const struct marks *marks = share_marks();
    if (fork() == 0) {
        load()(MARK_BEGIN, "request")->count++;
        _exit(0);
    }
    wait(NULL);
    load()(MARK_END, "request")->count++;
    load()(MARK_BEGIN, "request")->count++;
    cr_expect(marks->mark[0].type == MARK_BEGIN && marks->mark[0].count == 2);
    cr_expect(marks->mark[1].type == MARK_END && marks->mark[1].count == 1);
    cr_expect_str_eq(marks->mark[1].name, "request");
    cr_expect_eq(marks->mark[2].type, MARK_UNUSED);
}

Test(coz, there_is_no_counter_unprofiled_or_beyond_the_limit)
{
    cr_expect_null(load()(MARK_THROUGHPUT, "work"));
    share_marks();
    for (int i = 0; i < MARKS_MAX; i++)
        cr_assert_not_null(load()(MARK_THROUGHPUT, (char[]){'A' + i, '\0'}));
    cr_expect_null(load()(MARK_THROUGHPUT, "one too many"));
}
