/* causald: the daemon that admits clients, and runs their jobs in workers. */
#include "base/host.h"
#include "base/options.h"
#include "base/span.h"
#include "base/wire.h"
#include "daemon/control/manager.h"
#include "daemon/control/peer.h"

#include <stdio.h>
#include <sys/resource.h>

#define EXIT_USAGE 2
#define WATCH_DIR "/etc/causald/watch.d"

/* As systemd reads sizes: K, M, G and T are powers of 1024. Returns 0 for anything else. */
static int64_t parse_size(const char *text)
{
    static const char *const units[] = {"", "K", "M", "G", "T"};
    char *rest;
    double bytes = g_ascii_strtod(text, &rest);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++, bytes *= 1024)
        if (g_str_equal(rest, units[i]) && bytes > 0 && bytes < 0x1p62)
            return (int64_t)bytes;
    return 0;
}

/* Returns 1 if only the version is wanted. */
static int parse(int argc, char **argv, struct config *config, struct error *error)
{
    g_autofree char *max_slowdown = NULL, *max_size = NULL, *max_age = NULL;
    int max_stored = 1000;
    gboolean private = FALSE, version = FALSE;
    const GOptionEntry entries[] = {
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &config->socket_path, "Listen here (" WIRE_DEFAULT_SOCKET ")",
         "PATH"},
        {"state-dir", 0, 0, G_OPTION_ARG_FILENAME, &config->state_path,
         "Keep profiles here (/var/lib/causald)", "DIR"},
        {"group", 0, 0, G_OPTION_ARG_FILENAME, &config->group, "Admit its members besides root (causal)",
         "GROUP"},
        {"max-slowdown", 0, 0, G_OPTION_ARG_FILENAME, &max_slowdown, "The ceiling for every experiment (100)",
         "PCT"},
        {"max-stored", 0, 0, G_OPTION_ARG_INT, &max_stored, "Experiments kept for each user (1000)", "COUNT"},
        {"watch-dir", 0, 0, G_OPTION_ARG_FILENAME, &config->watch_path,
         "Read watch files here (" WATCH_DIR ")", "DIR"},
        {"metrics-dir", 0, 0, G_OPTION_ARG_FILENAME, &config->metrics_path,
         "Write causald.prom here, for node_exporter", "DIR"},
        {"metrics-group", 0, 0, G_OPTION_ARG_FILENAME, &config->metrics_group,
         "Let it read that file (node_exporter, or prometheus)", "GROUP"},
        {"watch-max-size", 0, 0, G_OPTION_ARG_FILENAME, &max_size, "Keep so much of the watches' rounds (1G)",
         "SIZE"},
        {"watch-max-age", 0, 0, G_OPTION_ARG_FILENAME, &max_age, "Keep them for so long (7d)", "TIME"},
        {"private", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &private, NULL, NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) problem = NULL;
    g_option_context_set_summary(context, "The daemon of the causal profiler; causalctl talks to it.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &problem))
        return error_set(error, -EINVAL, "%s", problem->message);
    if (argc > 1)
        return error_set(error, -EINVAL, "'%s' is not expected here", argv[1]);
    if (!options_parse_percent(max_slowdown ?: "100", &config->slowdown_ceiling_pct) ||
        config->slowdown_ceiling_pct < 1 || config->slowdown_ceiling_pct > 100)
        return error_set(error, -EINVAL, "--max-slowdown must lie between 1 and 100");
    if (max_stored < 1)
        return error_set(error, -EINVAL, "--max-stored must be 1 or more");
    if (config->metrics_group && !peer_find_group(config->metrics_group, &(gid_t){0}))
        return error_set(error, -EINVAL, "there is no group %s for --metrics-group", config->metrics_group);
    config->watch_max_bytes = parse_size(max_size ?: "1G");
    if (config->watch_max_bytes < 64 << 10)
        return error_set(error, -EINVAL, "--watch-max-size takes a size of 64K or more, such as 500M or 2G");
    /* Whoever gives a bare 7 means days, and seven seconds would delete every round. */
    const char *age = max_age ?: "7d";
    if (span_parse(age, &config->watch_max_age_ns, error) < 0 || !strpbrk(age, G_CSET_a_2_z) ||
        config->watch_max_age_ns < NS_PER_S)
        return error_set(error, -EINVAL,
                         "--watch-max-age takes a time of 1s or more with its unit, such as 12h or 30d");
    config->max_stored = max_stored;
    config->private = private;
    return version;
}

/* Workers inherit all of this. They hold a descriptor for each probe, and meet a full disk as an error. */
static void prepare_process(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
}

int main(int argc, char **argv)
{
    /* Static, since the strings of its options last as long as the process. */
    static struct config config = {.socket_path = WIRE_DEFAULT_SOCKET,
                                   .state_path = "/var/lib/causald",
                                   .group = "causal",
                                   .watch_path = WATCH_DIR};
    struct error error;
    int r = parse(argc, argv, &config, &error);
    if (r < 0) {
        fprintf(stderr, "causald: %s; see `causald --help`\n", error.text);
        return EXIT_USAGE;
    }
    if (r > 0)
        return puts("causald " CAUSALD_VERSION) < 0;
    prepare_process();
    if (host_check_root(&error) < 0 || host_check_pid_namespace(&error) < 0 ||
        manager_run(&config, &error) < 0) {
        fprintf(stderr, "causald: %s\n", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
