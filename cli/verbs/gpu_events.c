#include "cli/client/stream.h"
#include "cli/client/usage.h"
#include "cli/verbs/verbs.h"

#include <stdio.h>

struct printer {
    bool json;
    int64_t start_ns;
};

static void print_event(const struct printer *printer, const json_t *event)
{
    if (printer->json) {
        json_dumpf(event, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    } else {
        printf("%11.6f ", (double)(json_member_integer(event, "time_ns") - printer->start_ns) / NS_PER_S);
        print_member(event, "text", 0);
    }
    putchar('\n');
}

static int print_events(const json_t *message, void *context, struct error *error)
{
    json_foreach(event, json_object_get(message, "events"))
        print_event(context, event);
    return fflush(stdout) ? error_set(error, -errno, "cannot write the events: %s", g_strerror(errno)) : 0;
}

int gpu_events_verb(int argc, char **argv)
{
    gboolean debug = FALSE;
    const GOptionEntry entries[] = {
        {"gpu-debug", 0, 0, G_OPTION_ARG_NONE, &debug, "Also attach amd-dbgapi, which traces the target",
         NULL},
        {0},
    };
    auto_target target = {0};
    struct printer printer = {.start_ns = now_ns()};
    struct stream_job job = {
        .kind = "gpu-events", .target = &target, .on_message = print_events, .context = &printer};
    g_autoptr(GOptionContext) context =
        usage_new("TARGET", "Prints a target's GPU events, one a line.", entries);
    target_add_options(context, &target);
    usage_add_format(context, &printer.json);
    usage_add_duration(context, &job.duration_ns, "How long to follow (default: until Ctrl-C)");
    int status = usage_parse(context, &argc, &argv, 0, 0) ?: target_check_usage(&target, true);
    if (status)
        return status;

    auto_json parameters = json_pack("{sb}", "gpu_debug", debug);
    job.parameters = parameters;
    struct error error;
    return stream_job(&job, &error) < 0 ? fail(&error) : EXIT_SUCCESS;
}
