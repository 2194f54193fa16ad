/* causalctl run */
#include "cli/client/stream.h"
#include "cli/client/usage.h"
#include "cli/verbs/display.h"
#include "cli/verbs/launch.h"
#include "cli/verbs/settings.h"
#include "cli/verbs/verbs.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* The launcher passes it after each run of a repeated command. */
#define END_TO_END_POINT "usdt:causalctl:run"

struct run {
    struct stream *stream;
    struct display *display;
    struct launch *launch;
    bool repeats;
    bool bounded;       /* the user asked for the command to end with the experiment */
    bool finished;      /* the experiment was not stopped from outside */
    bool ended_command; /* so that its death by a signal is no failure */
};

static void end_command(struct run *run)
{
    run->ended_command = run->launch->pid;
    launch_signal(run->launch, SIGTERM);
}

static void on_signal(struct run *run, const json_t *signal)
{
    if (json_member_true(signal, "from_terminal") && json_member_true(signal, "ending"))
        run->ended_command = true; /* the launcher has it too */
    else if (json_member_true(signal, "ending"))
        end_command(run);
    else if (json_member_integer(signal, "number") == SIGALRM)
        stream_stop(run->stream);
    else if (launch_has_ended(run->launch))
        alarm(1); /* a running experiment sees that by itself, but a queued one does not */
}

static int request_experiment(struct run *run, json_t *request, struct fds *fds, struct error *error)
{
    int r =
        target_append_process("launcher", run->launch->pid, json_object_get(request, "targets"), fds, error);
    if (r < 0)
        return r;
    if (run->launch->marks_fd >= 0)
        json_object_set_new(request, "marks_fd",
                            json_integer(fds_add(fds, fcntl(run->launch->marks_fd, F_DUPFD_CLOEXEC, 0))));
    return stream_call(run->stream, "Start", json_incref(request), fds, error);
}

/* The command starts once it is watched, so that a short job is recorded whole. It does not wait in a queue.
 */
static bool command_is_due(const json_t *message)
{
    return !json_has_type(message, "accepted") || g_str_equal(json_member_text(message, "state"), "queued");
}

static int follow_experiment(struct run *run, struct error *error)
{
    for (;;) {
        auto_json message = NULL;
        int r = stream_next(run->stream, &message, error);
        run->finished = r == 0 && g_str_equal(json_member_text(message, "state"), "finished");
        if (r <= 0)
            return r;
        if (command_is_due(message) && (r = launch_release(run->launch, error)) < 0)
            return r;
        if (json_has_type(message, "signal"))
            on_signal(run, message);
        else
            display_show(run->display, message);
    }
}

static int await_command(struct run *run, struct error *error)
{
    while (!launch_has_ended(run->launch)) {
        auto_json message = NULL;
        int r = stream_next(run->stream, &message, error);
        if (r < 0)
            return r;
        on_signal(run, message);
    }
    return 0;
}

static int command_status(const struct run *run)
{
    int status = run->launch->status;
    bool by_us = status == 128 + SIGTERM || status == 128 + SIGINT || status == 128 + SIGHUP;
    return run->ended_command && by_us ? EXIT_SUCCESS : status;
}

static int profile(struct run *run, json_t *request, struct fds *fds)
{
    struct error error, impatience;
    int r = request_experiment(run, request, fds, &error);
    if (r == 0)
        r = follow_experiment(run, &error);
    /* It runs even if it cannot be profiled. */
    if (r != -EINTR && launch_release(run->launch, &error) < 0)
        r = -ENOEXEC;
    if (run->launch->failed) {
        fail(&error);
        return run->launch->status;
    }
    if (r < 0 && !run->display->started && launch_has_ended(run->launch) && !run->stream->id)
        error_set(&error, r,
                  "the command ended before profiling began; give it more work, or use --end-to-end");

    /* A command outlives an experiment that fails or is stopped, and a repeated one completes its last run.
     */
    if (run->repeats)
        launch_signal(run->launch, SIGUSR1);
    else if (run->bounded && run->finished && !run->ended_command && !launch_has_ended(run->launch))
        end_command(run);

    int status = display_conclude(run->display, run->stream, r < 0 ? &error : NULL, stderr);
    if (r == -EINTR)
        return status;
    if (await_command(run, &impatience) < 0)
        return fail(&impatience);
    return command_status(run) ? command_status(run) : status;
}

static int launch_and_profile(const struct settings *settings, json_t *options, char **command)
{
    struct error error;
    auto_display display;
    auto_client client = {0};
    auto_fds fds = {0};
    auto_json request = json_pack("{sO s[] sb}", "options", options, "targets", "stop_with_client", true);
    if (display_open(&display, settings->output, &error) < 0 ||
        target_append(&settings->target, json_object_get(request, "targets"), &fds, &error) < 0 ||
        client_open(&client, true, &error) < 0)
        return fail(&error);

    display.options = &settings->options;

    /* Before signals are blocked, which the command would inherit. */
    bool repeats = settings->options.end_to_end;
    auto_launch launch;
    /* One that is not there fails at once, and starts no experiment. */
    g_autofree char *program = g_find_program_in_path(command[0]);
    if (launch_start(&launch, command, repeats, !settings->options.progress && !settings->latency, &error) <
            0 ||
        (!program && launch_release(&launch, &error) < 0)) {
        fail(&error);
        return launch.status;
    }
    auto_stream stream;
    stream_init(&stream, &client);
    bool bounded = settings->until_sure || settings->options.duration_ns < OPTIONS_MAX_DURATION_NS;
    return profile(&(struct run){&stream, &display, &launch, .repeats = repeats, .bounded = bounded}, request,
                   &fds);
}

int run_verb(int argc, char **argv)
{
    auto_settings settings = {0};
    gboolean end_to_end = FALSE;
    const GOptionEntry entries[] = {
        {"end-to-end", 0, 0, G_OPTION_ARG_NONE, &end_to_end, "Repeat the command, and use its run time",
         NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = usage_new(
        "-- COMMAND...", "Launch a command, profile it, and print the report to standard error.", entries);
    g_option_context_set_strict_posix(context, TRUE);
    settings_add_options(context, &settings);
    usage_add_duration(context, &settings.options.duration_ns,
                       "End the command after this long (when it exits)");
    if (usage_parse(context, &argc, &argv, 1, G_MAXINT) || target_check_usage(&settings.target, false))
        return EXIT_USAGE;
    if (end_to_end && (settings.options.progress || settings.latency))
        return fail_usage("--end-to-end is the progress point, so name no other");

    settings.options.end_to_end = end_to_end;
    if (end_to_end)
        settings.options.progress = g_strdupv((char *[]){END_TO_END_POINT, NULL});
    if (!settings.options.duration_ns && !end_to_end)
        settings.options.duration_ns = OPTIONS_MAX_DURATION_NS;
    struct error error;
    auto_json options = NULL;
    if (settings_to_json(&settings, &options, &error) < 0)
        return fail_usage("%s", error.text);
    return launch_and_profile(&settings, options, argv + 1);
}
