/* causalctl: a table of verbs. */
#include "cli/client/usage.h"
#include "cli/gpu/gpu.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>

static const struct verb verbs[] = {
    {"gpu", verb_gpu, "GPU events, code objects and their instructions"},
    {0},
};

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    g_set_prgname("causalctl");
    signal(SIGCHLD, SIG_DFL);
    if (argc == 2 && g_str_equal(argv[1], "--version")) {
        puts("causalctl " CAUSALD_VERSION);
        return EXIT_SUCCESS;
    }
    int status = verb_dispatch(verbs, argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS) {
        say("cannot write to standard output: %s", g_strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
