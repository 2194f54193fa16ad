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

struct arguments {
    char *socket, *state_dir, *group, *max_slowdown;
    char *watch_dir, *metrics_dir, *metrics_group, *watch_max_size, *watch_max_age;
    int64_t watch_max_bytes, watch_max_age_ns;
    double ceiling_pct;
    int max_stored;
    gboolean private, version;
};

static void arguments_clear(struct arguments *arguments)
{
    g_free(arguments->socket);
    g_free(arguments->state_dir);
    g_free(arguments->group);
    g_free(arguments->max_slowdown);
    g_free(arguments->watch_dir);
    g_free(arguments->metrics_dir);
    g_free(arguments->metrics_group);
    g_free(arguments->watch_max_size);
    g_free(arguments->watch_max_age);
}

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

static int parse(int argc, char **argv, struct arguments *arguments, struct error *error)
{
    const GOptionEntry entries[] = {
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &arguments->socket, "Listen here (" WIRE_DEFAULT_SOCKET ")",
         "PATH"},
        {"state-dir", 0, 0, G_OPTION_ARG_FILENAME, &arguments->state_dir,
         "Keep profiles here (/var/lib/causald)", "DIR"},
        {"group", 0, 0, G_OPTION_ARG_FILENAME, &arguments->group, "Admit its members besides root (causal)",
         "GROUP"},
        {"max-slowdown", 0, 0, G_OPTION_ARG_FILENAME, &arguments->max_slowdown,
         "The ceiling for every experiment (100)", "PCT"},
        {"max-stored", 0, 0, G_OPTION_ARG_INT, &arguments->max_stored,
         "Experiments kept for each user (1000)", "COUNT"},
        {"watch-dir", 0, 0, G_OPTION_ARG_FILENAME, &arguments->watch_dir,
         "Read watch files here (" WATCH_DIR ")", "DIR"},
        {"metrics-dir", 0, 0, G_OPTION_ARG_FILENAME, &arguments->metrics_dir,
         "Write causald.prom here, for node_exporter", "DIR"},
        {"metrics-group", 0, 0, G_OPTION_ARG_FILENAME, &arguments->metrics_group,
         "Let it read that file (node_exporter, or prometheus)", "GROUP"},
        {"watch-max-size", 0, 0, G_OPTION_ARG_FILENAME, &arguments->watch_max_size,
         "Keep so much of the watches' rounds (1G)", "SIZE"},
        {"watch-max-age", 0, 0, G_OPTION_ARG_FILENAME, &arguments->watch_max_age,
         "Keep them for so long (7d)", "TIME"},
        {"private", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &arguments->private, NULL, NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &arguments->version, "Print the version", NULL},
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
    if (!options_parse_percent(arguments->max_slowdown ?: "100", &arguments->ceiling_pct) ||
        arguments->ceiling_pct < 1 || arguments->ceiling_pct > 100)
        return error_set(error, -EINVAL, "--max-slowdown must lie between 1 and 100");
    if (arguments->max_stored < 1)
        return error_set(error, -EINVAL, "--max-stored must be 1 or more");
    if (arguments->metrics_group && !peer_find_group(arguments->metrics_group, &(gid_t){0}))
        return error_set(error, -EINVAL, "there is no group %s for --metrics-group",
                         arguments->metrics_group);
    arguments->watch_max_bytes = parse_size(arguments->watch_max_size ?: "1G");
    if (arguments->watch_max_bytes < 64 << 10)
        return error_set(error, -EINVAL, "--watch-max-size takes a size of 64K or more, such as 500M or 2G");
    /* Whoever gives a bare 7 means days, and seven seconds would delete every round. */
    const char *age = arguments->watch_max_age ?: "7d";
    if (span_parse(age, &arguments->watch_max_age_ns, error) < 0 || !strpbrk(age, G_CSET_a_2_z) ||
        arguments->watch_max_age_ns < NS_PER_S)
        return error_set(error, -EINVAL,
                         "--watch-max-age takes a time of 1s or more with its unit, such as 12h or 30d");
    return 0;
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
    __attribute__((cleanup(arguments_clear))) struct arguments arguments = {.max_stored = 1000};
    struct error error;
    if (parse(argc, argv, &arguments, &error) < 0) {
        fprintf(stderr, "causald: %s; see `causald --help`\n", error.text);
        return EXIT_USAGE;
    }
    if (arguments.version)
        return puts("causald " CAUSALD_VERSION) < 0;

    const struct config config = {
        .socket_path = arguments.socket ? arguments.socket : WIRE_DEFAULT_SOCKET,
        .state_path = arguments.state_dir ? arguments.state_dir : "/var/lib/causald",
        .group = arguments.group ? arguments.group : "causal",
        .slowdown_ceiling_pct = arguments.ceiling_pct,
        .max_stored = arguments.max_stored,
        .watch_path = arguments.watch_dir ?: WATCH_DIR,
        .metrics_path = arguments.metrics_dir,
        .metrics_group = arguments.metrics_group,
        .watch_max_bytes = arguments.watch_max_bytes,
        .watch_max_age_ns = arguments.watch_max_age_ns,
        .private = arguments.private,
    };
    prepare_process();
    if (host_check_root(&error) < 0 || host_check_pid_namespace(&error) < 0 ||
        manager_run(&config, &error) < 0) {
        fprintf(stderr, "causald: %s\n", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
