/* causalctl: a table of verbs. */
#include "cli/client/usage.h"
#include "cli/report/report.h"
#include "cli/verbs/verbs.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>

static int gpu_verb(int argc, char **argv)
{
    static const struct verb gpu_verbs[] = {
        {"events", gpu_events_verb, "Follow a target's launches, syncs and other GPU events"},
        {"objects", gpu_objects_verb, "List the AMD GPU code objects of a file or a target"},
        {"disasm", gpu_disasm_verb, "Disassemble a file's AMD GPU code, with source lines"},
        {0},
    };
    return verb_dispatch(gpu_verbs, argc, argv);
}

static const struct verb verbs[] = {
    {"run", run_verb, "Launch a command, profile it and summarise"},
    {"experiment", experiment_verb, "Profile running processes: start, list, status, stop, remove"},
    {"report", report_verb, "Tell what to optimise, from experiments or saved profiles"},
    {"whatif", whatif_verb, "Forecast the gain of several changes together, from a recording"},
    {"plan", plan_verb, "Find the fewest changes that bring a gain, from a recording"},
    {"why", why_verb, "Show why a location gains what it does, from a recording"},
    {"diff", diff_verb, "Compare the profiles from before and after a change"},
    {"watch", watches_verb, "Show the standing forecasts, and save their recordings"},
    {"top", top_verb, "Survey the host, and suggest an experiment"},
    {"points", points_verb, "List a target's progress points, with their rates"},
    {"doctor", doctor_verb, "Show what works on this host, and each remedy"},
    {"gpu", gpu_verb, "GPU events, code objects and their instructions"},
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
