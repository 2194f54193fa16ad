/* requests SECONDS: serves one request after another, half of each in candidate(), and passes every kind of
 * progress point once for each. With WITH_COZ its marks are Coz's, and a forked child does the work. */
#include "spin.h"

#include <unistd.h>

#ifdef WITH_COZ
#include <coz.h>
#include <sys/wait.h>
#define CAUSAL_BEGIN(name) COZ_BEGIN(#name)
#define CAUSAL_END(name) COZ_END(#name)
#define CAUSAL_PROGRESS COZ_PROGRESS
#define CAUSAL_PROGRESS_NAMED(name) COZ_PROGRESS_NAMED(#name)
#else
#include <causal.h>
#endif

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

volatile unsigned short shop_guarded_semaphore __attribute__((section(".probes")));
static volatile long served;

KEEP void candidate(void)
{
    SPIN_US(730);
}

KEEP void other_work(void)
{
    SPIN_US(730);
}

KEEP void work_done(void)
{
    if (shop_guarded_semaphore)
        STAP_PROBE(shop, guarded);
    getppid();
    served++; /* @served */
}

int main(int argc, char **argv)
{
#ifdef WITH_COZ
    if (fork())
        return wait(NULL) < 0;
#endif
    FOR_SECONDS(argv[argc > 1]) {
        CAUSAL_BEGIN(request);
        candidate();
        other_work();
        CAUSAL_END(request);
        CAUSAL_PROGRESS;
        CAUSAL_PROGRESS_NAMED(order);
        work_done();
    }
    return 0;
}
