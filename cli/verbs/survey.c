/* causalctl top and points: the two looks at a target that hold nothing. */
#include "base/text.h"
#include "cli/client/stream.h"
#include "cli/client/usage.h"
#include "cli/verbs/verbs.h"

#include <stdio.h>
#include <string.h>

#define TOP_ROWS 10
#define POINT_ROWS 10

struct survey {
    const char *kind; /* of the job, and of the message with its result */
    const char *summary, *duration_help;
    int64_t duration_ns;
    bool needs_target;
    void (*print)(const json_t *result);
    json_t *result;
};

static void print_shares(const json_t *rows, const char *heading, const char *detail)
{
    if (json_array_size(rows))
        printf("\n%6s  %s\n", "SHARE", heading);
    for (size_t i = 0; i < MIN(json_array_size(rows), TOP_ROWS); i++) {
        const json_t *row = json_array_get(rows, i);
        printf("%5.1f%%  ", json_member_number(row, "share"));
        if (detail)
            printf("%-9.0f", json_member_number(row, "pid"));
        print_member(row, "name", detail ? 34 : 0);
        if (detail) {
            fputs("  ", stdout);
            print_member(row, detail, 0);
        }
        putchar('\n');
    }
}

/* So that it can be pasted into a shell. */
static void print_command(const json_t *words)
{
    g_auto(GStrv) argv = json_to_strv(words);
    for (char **word = argv; *word; word++) {
        g_autofree char *safe = text_for_terminal(*word);
        bool plain = *safe && !safe[strspn(safe, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=:,./@%")];
        g_autofree char *quoted = g_shell_quote(safe);
        printf(" %s", plain ? safe : quoted);
    }
    putchar('\n');
}

static void print_top(const json_t *top)
{
    printf("%.0f samples in %.1fs\n", json_member_number(top, "samples"),
           json_member_number(top, "duration_ns") / NS_PER_S);
    if (!json_member_integer(top, "samples"))
        puts("All that was sampled is idle or stopped. Other users' processes are sampled only under sudo.");
    print_shares(json_object_get(top, "units"), "UNIT", NULL);
    print_shares(json_object_get(top, "processes"), "PID      PROCESS                             UNIT",
                 "unit");
    print_shares(json_object_get(top, "functions"), "PID      FUNCTION                            BINARY",
                 "module");
    const json_t *suggestion = json_object_get(top, "suggestion");
    if (json_array_size(suggestion)) {
        fputs("\nHot code is not always worth optimising. To find what is, try:\n ", stdout);
        print_command(suggestion);
    }
}

static bool can_serve(const json_t *point)
{
    return json_member_number(point, "rate_per_s") > 0 && !json_member_true(point, "too_hot");
}

static void print_point(const json_t *point)
{
    double rate = json_member_number(point, "rate_per_s"), low = json_member_number(point, "low_per_s");
    g_autofree char *interval =
        json_is_number(json_object_get(point, "high_per_s"))
            ? g_strdup_printf("%.0f to %.0f", low, json_member_number(point, "high_per_s"))
        : low > 0 ? g_strdup_printf("%.0f or more", low)
                  : g_strdup(rate > 0 ? "unknown" : "not passed");
    printf("%12.1f  %-22s", rate, interval);
    print_member(point, "kind", 10);
    print_member(point, "point", 0);
    puts(json_member_true(point, "too_hot") ? "  (too hot: its probe would distort)" : "");
}

static void print_points(const json_t *result)
{
    const json_t *points = json_object_get(result, "points");
    if (!json_array_size(points)) {
        g_autofree char *why = text_for_terminal(json_member_text(result, "why_none"));
        printf("No point was passed: %s.\n",
               *why ? why : "the target is busy, so name a function that it calls with --progress");
        return;
    }
    size_t shown = 0, count = json_array_size(points);
    while (shown < MIN(count, POINT_ROWS) && can_serve(json_array_get(points, shown)))
        shown++;
    puts(shown ? "Marks first, then by rate. Choose one that is passed once for each unit of work."
               : "None of these can serve as it is. The least harmful come first.");
    shown = shown ?: MIN(count, POINT_ROWS);
    printf("%12s  %-22s%-10s%s\n", "PER SECOND", "95% INTERVAL", "KIND", "POINT");
    for (size_t i = 0; i < shown; i++)
        print_point(json_array_get(points, i));
    if (shown < count)
        printf("--format json lists %zu more, which are rarer, too hot to probe or not passed.\n",
               count - shown);
}

static int keep_result(const json_t *message, void *context, struct error *error)
{
    (void)error;
    struct survey *survey = context;
    if (!survey->result && json_has_type(message, survey->kind))
        survey->result = json_deep_copy(message);
    return 0;
}

static int survey_verb(struct survey *survey, int argc, char **argv)
{
    auto_target target = {0};
    bool json = false;
    g_autoptr(GOptionContext) context = usage_new(NULL, survey->summary, NULL);
    target_add_options(context, &target);
    usage_add_duration(context, &survey->duration_ns, survey->duration_help);
    usage_add_format(context, &json);
    if (usage_parse(context, &argc, &argv, 0, 0) || target_check_usage(&target, survey->needs_target))
        return EXIT_USAGE;

    struct error error;
    int r = stream_job(
        &(struct stream_job){survey->kind, &target, survey->duration_ns, NULL, keep_result, survey}, &error);
    auto_json result = survey->result;
    if (r == 0 && !result)
        r = error_set(&error, -EINTR, "the survey was stopped before it had a result");
    if (r < 0)
        return fail(&error);
    json_object_del(result, "type");
    (json ? print_json : survey->print)(result);
    return EXIT_SUCCESS;
}

int top_verb(int argc, char **argv)
{
    struct survey top = {"top",
                         "Show where the time of a target, or of the whole host, goes. It holds nothing.",
                         "Sample this long (5s)", 5 * NS_PER_S, .print = print_top};
    return survey_verb(&top, argc, argv);
}

int points_verb(int argc, char **argv)
{
    struct survey points = {"points",
                            "List the progress points that a target offers, with their rates.",
                            "Count this long (4s)",
                            4 * NS_PER_S,
                            .needs_target = true,
                            .print = print_points};
    return survey_verb(&points, argc, argv);
}
