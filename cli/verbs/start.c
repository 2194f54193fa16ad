/* causalctl experiment start */
#include "cli/client/stream.h"
#include "cli/client/usage.h"
#include "cli/verbs/display.h"
#include "cli/verbs/settings.h"
#include "cli/verbs/verbs.h"

#include <signal.h>

static int follow(struct stream *stream, struct display *display, bool wait)
{
    struct error error;
    for (bool has_id = false;;) {
        auto_json message = NULL;
        int r = stream_next(stream, &message, &error);
        if (r <= 0)
            return display_conclude(display, stream, r < 0 ? &error : NULL, stdout);

        if (stream->outlives_terminal && json_has_type(message, "signal") &&
            json_member_integer(message, "number") == SIGHUP)
            return 128 + SIGHUP;

        /* An experiment that cannot start is not kept, and so gets no id. */
        bool queued = g_str_equal(json_member_text(message, "state"), "queued");
        if (!has_id && (queued || json_has_type(message, "started"))) {
            puts(stream->id);
            fflush(stdout);
            has_id = true;
        }
        display_show(display, message);
        if (has_id && !wait) {
            if (queued)
                display_announce(display);
            return EXIT_SUCCESS;
        }
    }
}

static int start(const struct settings *settings, json_t *options, bool wait)
{
    struct error error;
    auto_display display;
    auto_client client = {0};
    auto_fds fds = {0};
    auto_json request = json_pack("{sO s[]}", "options", options, "targets");
    if (display_open(&display, settings->output, &error) < 0 ||
        target_append(&settings->target, json_object_get(request, "targets"), &fds, &error) < 0 ||
        client_open(&client, wait, &error) < 0)
        return fail(&error);

    auto_stream stream;
    stream_init(&stream, &client);
    stream.outlives_terminal = !client.private_pid; /* a private daemon ends with us, so save what it has */
    display.live &= wait;
    display.attaches = true;
    display.options = &settings->options;
    if (stream_call(&stream, "Start", json_incref(request), &fds, &error) < 0)
        return fail(&error);
    return follow(&stream, &display, wait);
}

int experiment_start_verb(int argc, char **argv)
{
    auto_settings settings = {0};
    gboolean wait = FALSE;
    const GOptionEntry entries[] = {
        {"wait", 0, 0, G_OPTION_ARG_NONE, &wait, "Wait for the end, and print the report", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context =
        usage_new(NULL, "Profile running processes. Prints the experiment's id first.", entries);
    target_add_options(context, &settings.target);
    settings_add_options(context, &settings);
    usage_add_duration(context, &settings.options.duration_ns, "Run this long (60s; a forecast alone, 10s)");
    if (usage_parse(context, &argc, &argv, 0, 0) || target_check_usage(&settings.target, true))
        return EXIT_USAGE;
    if (settings.output && !wait)
        return fail_usage("-o saves the profile at the end, and so needs --wait");

    struct error error;
    auto_json options = NULL;
    if (settings_to_json(&settings, &options, &error) < 0)
        return fail_usage("%s", error.text);
    return start(&settings, options, wait);
}
