/* causald-analyst: is sent one profile, and answers with its digest, as nobody and under seccomp. */
#include "analysis/digest.h"
#include "base/json.h"
#include "daemon/sandbox/sandbox.h"

#include <stdio.h>

#define MEMORY_BYTES (UINT64_C(1) << 30)
#define CPU_S 120

static int analyse(json_t **digest, struct error *error)
{
    int r = sandbox_enter(&(struct sandbox_limits){MEMORY_BYTES, CPU_S, (const char *[]){"fcntl", NULL}});
    if (r < 0)
        return error_set(error, r, "the analyst cannot give up its privileges: %s", strerror(-r));
    g_autoptr(GBytes) nothing = NULL;
    auto_fd fd = -1;
    r = sandbox_receive(SANDBOX_FD, 0, SANDBOX_NO_DEADLINE, &nothing, &fd);
    if (r < 0)
        return error_set(error, r, "the analyst was sent no profile");
    auto_profile profile = profile_new();
    return profile_read(profile, fd, "its profile", error) ?: digest_make(profile, digest, error);
}

int main(void)
{
    struct error error;
    auto_json reply = NULL;
    if (analyse(&reply, &error) < 0)
        reply = json_pack("{so}", "failure", json_text(error.text));
    g_autofree char *text = json_dumps(reply, JSON_COMPACT | JSON_REAL_PRECISION(9));
    return sandbox_send(SANDBOX_FD, text, strlen(text), -1, SANDBOX_NO_DEADLINE) < 0;
}
