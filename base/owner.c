#include "base/owner.h"

#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

struct file_owner file_owner_become(struct file_owner owner)
{
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    pid_t parent = getppid();
    struct file_owner before;
    before.gid = setfsgid(owner.gid);
    before.uid = setfsuid(owner.uid);
    prctl(PR_SET_PDEATHSIG, death_signal);
    if (getppid() != parent)
        raise(death_signal);
    return before;
}
