#include "cli/verbs/display.h"

#include "base/cpu.h"
#include "base/options.h"
#include "base/text.h"
#include "cli/client/usage.h"
#include "cli/report/report.h"
#include "profile/concerns.h"

#include <unistd.h>

int display_open(struct display *display, const char *output, struct error *error)
{
    *display = (struct display){.output.fd = -1};
    display->live = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    int r = output ? output_open(&display->output, output) : 0;
    return r < 0 ? error_set(error, r, "cannot write %s: %s; give -o another path", output, g_strerror(-r))
                 : 0;
}

void display_close(struct display *display)
{
    output_close(&display->output);
}

void display_clear_line(struct display *display)
{
    if (display->line_shown)
        fputs("\r\033[K", stderr);
    display->line_shown = false;
}

static char *describe_status(const json_t *status)
{
    GString *line = g_string_new(NULL);
    int64_t duration_ns = json_member_integer(status, "duration_ns");
    g_string_printf(line, "%.0fs", json_member_number(status, "elapsed_ns") / NS_PER_S);
    if (duration_ns < OPTIONS_MAX_DURATION_NS)
        g_string_append_printf(line, "/%.0fs", (double)duration_ns / NS_PER_S);
    if (g_str_equal(json_member_text(status, "phase"), "survey"))
        return g_string_free(g_string_append(line, "  finding where the time goes"), FALSE);
    if (g_str_equal(json_member_text(status, "phase"), "recording"))
        return g_string_free(g_string_append(line, "  recording; nothing is held"), FALSE);

    g_string_append_printf(line, "  %.0f trials", json_member_number(status, "trials"));
    if (json_member_integer(status, "void_trials"))
        g_string_append_printf(line, " (%.0f void)", json_member_number(status, "void_trials"));
    const char *leader = json_member_text(status, "leader"), *location = json_member_text(status, "location");
    if (json_member_true(status, "sure"))
        g_string_append_printf(line, "  sure, so Ctrl-C loses little (or use --until-sure): %s", leader);
    else if (*leader)
        g_string_append_printf(line, "  best: %s", leader);
    if (*location)
        g_string_append_printf(line, "  trying %s at %.0f%%", location,
                               json_member_number(status, "speedup"));
    return g_string_free(line, FALSE);
}

static void show_line(struct display *display, const json_t *status)
{
    g_autofree char *line = describe_status(status);
    g_autofree char *safe = text_for_terminal(line);
    /* With wrapping off, the terminal itself cuts the line to its width. */
    fprintf(stderr, "\r\033[K\033[?7l%s\033[?7h", safe);
    display->line_shown = true;
}

void display_announce(const struct display *display)
{
    double max_slowdown_pct = display->max_slowdown_pct;
    if (display->options->method == METHOD_FORECAST)
        say("recording the target, which is never held");
    else if (display->options->method == METHOD_AUTO && display->attaches)
        say("recording the target; trials may follow unless it serves others, and slow it by at most %g%%",
            MIN(max_slowdown_pct, OPTIONS_USUAL_SLOWDOWN_PCT));
    else if (max_slowdown_pct < 100)
        say("the target will be slowed, by at most %g%% over any ten seconds", max_slowdown_pct);
    else
        say("the target will be slowed while trials run; --max-slowdown bounds that");
}

/* Whether what goes wrong in trials matters beside a forecast is known only in the end, to the report. */
static bool is_urgent(const struct display *display, const char *code)
{
    struct footing footing = {.trials = !display->has_forecast && display->options->method != METHOD_FORECAST,
                              .lines = display->options->mode == MODE_LINE};
    return concerns_is_delay(code) || !concerns_is_note(code, footing);
}

static void show_leaders(const json_t *leaders)
{
    for (size_t i = 0; i < json_array_size(leaders); i++)
        say("forecast: making %s 50%% faster gains %.0f%%",
            json_member_text(json_array_get(leaders, i), "location"),
            json_member_number(json_array_get(leaders, i), "gain"));
    say("the forecast is made, and trials follow; Ctrl-C gives the report now");
}

void display_show(struct display *display, const json_t *message)
{
    if (json_has_type(message, "status")) {
        display->has_results |=
            json_member_integer(message, "trials") > json_member_integer(message, "void_trials");
        if (display->live)
            show_line(display, message);
    } else if (json_has_type(message, "accepted")) {
        display->max_slowdown_pct = json_member_number(message, "max_slowdown_pct");
        if (g_str_equal(json_member_text(message, "state"), "queued"))
            say("another experiment is running, so this one is queued");
    } else if (json_has_type(message, "started")) {
        display_clear_line(display);
        display->started = true;
        display_announce(display);
    } else if (json_has_type(message, "forecast")) {
        display->has_results = display->has_forecast = true;
        display_clear_line(display);
        if (json_member_true(message, "trials_follow")) /* else the whole report follows at once */
            show_leaders(json_object_get(message, "leaders"));
    } else if (json_has_type(message, "warning") && is_urgent(display, json_member_text(message, "code"))) {
        display_clear_line(display);
        say("warning: %s", json_member_text(message, "message"));
    }
}

static int save(struct display *display, const struct stream *stream)
{
    g_autoptr(GMappedFile) profile = g_mapped_file_new_from_fd(stream->profile_fd, FALSE, NULL);
    int r = profile ? output_save(&display->output, g_mapped_file_get_contents(profile),
                                  g_mapped_file_get_length(profile))
                    : -ENOMEM;
    if (r == 0)
        return 0;
    g_autofree char *kept = client_keep_profile(stream->client, stream->id);
    say("cannot write %s: %s; %s%s", display->output.path, g_strerror(-r),
        kept ? "the profile is kept, for `causalctl report`, as " : "give -o another path", kept ? kept : "");
    return r;
}

int display_conclude(struct display *display, const struct stream *stream, const struct error *failure,
                     FILE *out)
{
    display_clear_line(display);
    int status = failure ? EXIT_FAILURE : EXIT_SUCCESS;
    if (display->output.path && (display->started || !failure) && save(display, stream) < 0)
        status = EXIT_FAILURE;
    /* The target goes on, perhaps on these CPUs. */
    const struct options *options = display->options;
    double share_pct =
        options->max_slowdown_pct < 100 ? options->max_slowdown_pct : OPTIONS_USUAL_SLOWDOWN_PCT;
    if (display->attaches && options->method != METHOD_TRIALS)
        cpu_yield(share_pct, share_pct);
    struct error error;
    const char *reason = failure && !stream->interrupted_ns ? failure->text : NULL;
    if ((display->has_results || !failure) && report_summary(stream->profile_fd, reason, out, &error) < 0 &&
        !failure)
        status = fail(&error);
    fflush(out);
    return failure ? fail(failure) : status;
}
