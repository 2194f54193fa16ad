/* causalctl doctor: what the client can see by itself, then what a daemon finds by trying. */
#include "base/gpu/library.h"
#include "base/host.h"
#include "cli/client/stream.h"
#include "cli/client/usage.h"
#include "cli/verbs/verbs.h"

#include <stdio.h>
#include <unistd.h>

/* `text` is "the cause; the remedy" for a check that failed. */
static void add_check(json_t *checks, const char *name, bool ok, bool required, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "; ", ok ? 1 : 2);
    json_array_append_new(checks, json_pack("{ss sb sb so so}", "name", name, "ok", ok, "required", required,
                                            "detail", json_text(parts[0]), "remedy", json_text(parts[1])));
}

/* Returns whether a daemon, listening or private, will serve this user. */
static bool check_access(json_t *checks)
{
    struct error error, namespace;
    auto_json info = NULL;
    int r = client_call("List", json_object(), &info, NULL, &error);
    bool root = geteuid() == 0, absent = r == -ECONNREFUSED;
    g_autofree char *listens = g_strdup_printf("listens on %s", client_socket_path());
    add_check(checks, "daemon", !absent, !root, absent ? error.text : listens);

    bool allowed = r == 0 || (root && absent);
    if (absent)
        error_set(
            &error, r,
            "without a daemon, profiling needs root; use sudo, or start causald and join the group causal");
    add_check(checks, "privilege", allowed, true,
              !allowed ? error.text
              : root   ? "you are root"
                       : "the daemon admits you");
    if (absent && host_check_pid_namespace(&namespace) < 0) {
        add_check(checks, "pid namespace", false, true, namespace.text);
        return false;
    }
    return allowed;
}

static void check_gpu_libraries(json_t *checks)
{
    for (enum gpu_library_id id = 0; id < GPU_LIBRARIES; id++) {
        const struct gpu_library *library = &gpu_libraries[id];
        const char *path = gpu_library_path(id);
        g_autofree char *text = path ? g_strdup_printf("%s, for %s", path, library->purpose)
                                     : g_strdup_printf("not found, and only needed for %s; %s",
                                                       library->purpose, library->remedy);
        add_check(checks, library->name, path, false, text);
    }
}

static int keep_check(const json_t *message, void *checks, struct error *error)
{
    (void)error;
    if (json_has_type(message, "check")) {
        json_t *check = json_deep_copy(message);
        json_object_del(check, "type");
        json_array_append_new(checks, check);
    }
    return 0;
}

static void print_check(const json_t *check)
{
    bool ok = json_member_true(check, "ok");
    printf("%-6s", ok ? "ok" : json_member_true(check, "required") ? "FAIL" : "no");
    print_member(check, "name", 20);
    putchar(' ');
    print_member(check, "detail", 0);
    putchar('\n');
    if (!ok && *json_member_text(check, "remedy")) {
        printf("%-27s", "");
        print_member(check, "remedy", 0);
        putchar('\n');
    }
}

int doctor_verb(int argc, char **argv)
{
    bool json = false;
    g_autoptr(GOptionContext) context =
        usage_new(NULL, "Show what works on this host, and each remedy.", NULL);
    usage_add_format(context, &json);
    if (usage_parse(context, &argc, &argv, 0, 0))
        return EXIT_USAGE;

    struct error error;
    auto_json checks = json_array();
    if (!check_access(checks)) {
        bool has_btf = host_check_btf(&error) == 0;
        add_check(checks, "BTF", has_btf, true, has_btf ? "the kernel describes its types" : error.text);
    } else if (stream_job(&(struct stream_job){"doctor", NULL, 60 * NS_PER_S, NULL, keep_check, checks},
                          &error) < 0) {
        add_check(checks, "worker", false, true, error.text);
    }

    check_gpu_libraries(checks);

    bool ok = true;
    json_foreach(check, checks) {
        ok &= json_member_true(check, "ok") || !json_member_true(check, "required");
        if (!json)
            print_check(check);
    }
    auto_json result = json_pack("{sb sO}", "ok", ok, "checks", checks);
    if (json)
        print_json(result);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
