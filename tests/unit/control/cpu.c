#include "base/cpu.h"

#include <criterion/criterion.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int added(void)
{
    return getpriority(PRIO_PROCESS, getpid()) - getpriority(PRIO_PROCESS, getppid());
}

/* To the keeper, a process that sleeps is one that starves. */
static bool yields_and_is_kept(void)
{
    setsid();
    cpu_yield(50, 5);
    bool yielded = added() > 0;
    while (added() > 0)
        g_usleep(20000);
    while (added() == 0)
        continue;
    cpu_yield(100, 5);
    return yielded && added() == 0;
}

Test(cpu, a_process_that_yields_gets_its_weight_back_while_it_starves)
{
    if (geteuid() != 0)
        cr_skip_test("it needs CAP_SYS_NICE");
    setpriority(PRIO_PROCESS, 0, 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!yields_and_is_kept());
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect_eq(status, 0);
}
