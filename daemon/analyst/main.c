/* causald-analyst: is sent one profile, and answers with its digest or its leaders, as nobody and under
 * seccomp. */
#include "analysis/digest.h"
#include "analysis/leaders.h"
#include "base/cpu.h"
#include "base/host.h"
#include "daemon/sandbox/sandbox.h"

#include <unistd.h>

#define MEMORY_BYTES (UINT64_C(1) << 30)
#define CPU_S 120
#define DIGEST_SHARE_PCT 3

static int analyse(bool leaders, json_t **reply, struct error *error)
{
    int r = sandbox_enter(&(struct sandbox_limits){MEMORY_BYTES, CPU_S, (const char *[]){"fcntl", NULL}});
    if (r < 0)
        return error_set(error, r, "the analyst cannot give up its privileges: %s", strerror(-r));
    auto_json nothing = NULL;
    auto_fds sent = {0};
    r = wire_await(child_parent(), WIRE_NO_DEADLINE, &nothing, &sent);
    if (r < 0)
        return error_set(error, r, "the analyst was sent no profile");
    auto_profile profile = profile_new();
    return profile_read(profile, fds_take_only(&sent), "its profile", error)
               ?: (leaders ? leaders_make : digest_make)(profile, reply, error);
}

int main(int argc, char **argv)
{
    host_volunteer_for_oom();
    /* A worker's analyst yields with that worker. The daemon itself never does. */
    bool leaders = argc > 1 && g_str_equal(argv[1], "leaders");
    if (!leaders && setsid() > 0)
        cpu_yield(DIGEST_SHARE_PCT, 0);
    struct error error;
    json_t *reply = NULL;
    if (analyse(leaders, &reply, &error) < 0)
        reply = json_pack("{so}", "failure", json_text(error.text));
    return wire_tell(child_parent(), reply, -1, WIRE_NO_DEADLINE) < 0;
}
