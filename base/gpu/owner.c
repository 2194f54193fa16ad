#include "base/gpu/owner.h"

#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

struct gpu_owner gpu_owner_become(struct gpu_owner owner)
{
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    pid_t parent = getppid();
    struct gpu_owner before;
    before.gid = setfsgid(owner.gid);
    before.uid = setfsuid(owner.uid);
    prctl(PR_SET_PDEATHSIG, death_signal);
    if (getppid() != parent)
        raise(death_signal);
    return before;
}
