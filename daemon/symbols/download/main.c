/* causald-download BUILD-ID: fetches a debug file as nobody, and sends its descriptor to the parent. */
#include "base/files.h"
#include "daemon/sandbox/sandbox.h"

#include <elfutils/debuginfod.h>
#include <stdio.h>

/* Defaults that end a download before the parent would. */
#define MAX_BYTES "4294967296"
#define MAX_S "100"
#define CONNECT_S "10"

int main(int argc, char **argv)
{
    if (argc != 2 || sandbox_drop_privileges() < 0)
        return 1;
    g_autofree char *temporary =
        g_getenv("DEBUGINFOD_CACHE_PATH") ? NULL : g_dir_make_tmp("causald-XXXXXX", NULL);
    if (temporary)
        g_setenv("DEBUGINFOD_CACHE_PATH", temporary, TRUE);
    g_setenv("DEBUGINFOD_MAXSIZE", MAX_BYTES, FALSE);
    g_setenv("DEBUGINFOD_MAXTIME", MAX_S, FALSE);
    g_setenv("DEBUGINFOD_TIMEOUT", CONNECT_S, FALSE);
    g_setenv("DEBUGINFOD_RETRY_LIMIT", "0", FALSE);

    debuginfod_client *client = debuginfod_begin();
    int file = client ? debuginfod_find_debuginfo(client, (const unsigned char *)argv[1], 0, NULL) : -ENOMEM;
    if (file < 0 && file != -ENOENT)
        fprintf(stderr, "causald: debuginfod gave no file for %s: %s\n", argv[1], g_strerror(-file));
    if (temporary)
        folder_remove(temporary);
    return wire_tell(child_parent(), json_object(), file, WIRE_NO_DEADLINE) < 0;
}
