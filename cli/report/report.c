#include "cli/report/files.h"
#include "cli/report/pool.h"
#include "render/render.h"
#include "render/text/terminal.h"
#include "render/text/text_ranking.h"

#include <unistd.h>

#define PREVIEW_ROWS 5

static const struct format {
    const char *name;
    const char *suffix; /* of an output file that asks for this format */
    render_fn *render;
    bool holds_warnings;
} formats[] = {
    {"text", ".txt", render_text, true},      {"json", ".json", render_json, true},
    {"html", ".html", render_html, true},     {"coz", ".coz", render_coz, false},
    {"pprof", ".pb.gz", render_pprof, false}, {"folded", ".folded", render_folded, false},
};

struct request {
    char *format, *output, *source_dir;
    gboolean all;
    char **inputs;
    struct rounds_request rounds;
};

struct rendering {
    const struct format *format;
    const struct analysis *analysis;
    struct render_options options;
};

static void request_clear(struct request *request)
{
    g_free(request->format);
    g_free(request->output);
    g_free(request->source_dir);
    g_strfreev(request->inputs);
    rounds_request_clear(&request->rounds);
}

static bool parse(int argc, char **argv, struct request *request)
{
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &request->format, "By default as -o ends, or text",
         "text|json|html|coz|pprof|folded"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output, "Write to this file", "FILE"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &request->all, "List every row in the text report", NULL},
        {"mix-builds", 0, 0, G_OPTION_ARG_NONE, &request->rounds.mix_builds,
         "Pool profiles of different builds", NULL},
        {"source-dir", 0, 0, G_OPTION_ARG_FILENAME, &request->source_dir,
         "Take the HTML report's source lines from this tree", "DIR"},
        ROUNDS_OPTIONS(&request->rounds),
        G_OPTION_ENTRY_NULL,
    };
    struct error error;
    if (!files_parse(argc, argv, "[ID|FILE...]", "Says what to optimise. Several profiles are pooled.",
                     entries, &request->inputs))
        return false;
    if (rounds_check(&request->rounds, &error) < 0)
        return files_fail(false, "%s", error.text);
    return request->inputs[0] || rounds_are_wanted(&request->rounds) ||
           files_fail(false, "report needs ID|FILE..., or --unit NAME of a watched service");
}

static const struct format *choose_format(const struct request *request)
{
    for (const struct format *format = formats; format < formats + G_N_ELEMENTS(formats); format++)
        if (request->format ? g_str_equal(request->format, format->name)
                            : request->output && g_str_has_suffix(request->output, format->suffix))
            return format;
    return request->format ? NULL : &formats[0];
}

static int render(void *data, FILE *out, struct error *error)
{
    const struct rendering *rendering = data;
    return rendering->format->render(rendering->analysis, &rendering->options, out, error);
}

int report_verb(int argc, char **argv, report_fetch_fn *fetch, report_list_fn *list)
{
    __attribute__((cleanup(request_clear))) struct request request = {0};
    if (!parse(argc, argv, &request))
        return EXIT_USAGE;
    const struct format *format = choose_format(&request);
    if (!format)
        return files_fail(EXIT_USAGE, "there is no format %s; choose text, json, html, coz, pprof or folded",
                          request.format);
    if (format->render == render_pprof && !request.output && isatty(STDOUT_FILENO))
        return files_fail(EXIT_USAGE, "pprof's format is binary; name a file for it with -o");
    if (request.source_dir && !g_file_test(request.source_dir, G_FILE_TEST_IS_DIR))
        return files_fail(EXIT_USAGE, "--source-dir %s is not a folder", request.source_dir);
    struct error error;
    if (files_check_output(request.output, request.inputs, &error) < 0)
        return files_fail(EXIT_USAGE, "%s", error.text);

    __attribute__((cleanup(rounds_choice_clear))) struct rounds_choice choice = {0};
    /* Rounds go by their main binary, and a lesser one may have changed. */
    struct pool_inputs inputs = {request.inputs, fetch, &choice,
                                 request.rounds.mix_builds || !request.inputs[0],
                                 ", or pool them with --mix-builds"};
    auto_pool pool = {0};
    if ((rounds_are_wanted(&request.rounds) &&
         rounds_choose(&request.rounds, list, fetch, &choice, &error) < 0) ||
        pool_open(&inputs, &pool, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    struct rendering rendering = {format, pool.analysis, {request.all, request.source_dir}};
    if (files_write(request.output, render, &rendering, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    if (!format->holds_warnings) {
        struct page page = page_on(stderr);
        page_warnings(&page, NULL, pool.profile);
    }
    return EXIT_SUCCESS;
}

void report_preview(int profile_fd, FILE *out)
{
    struct error error; /* the report at the end tells it */
    auto_profile profile = profile_new();
    if (profile_read(profile, profile_fd, "the profile", &error) < 0)
        return;
    auto_analysis analysis = analysis_new(profile);
    struct page page = page_on(out);
    text_ranking_preview(&page, analysis, PREVIEW_ROWS);
}

int report_summary(int profile_fd, const char *failure, FILE *out, struct error *error)
{
    auto_profile profile = profile_new();
    int status = profile_read(profile, profile_fd, "the profile", error);
    if (status < 0)
        return status;
    if (failure)
        profile_set_failed(profile, failure);
    auto_analysis analysis = analysis_new(profile);
    return render_text(analysis, &(struct render_options){0}, out, error);
}
