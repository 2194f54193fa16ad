#include "cli/report/report.h"

#include "cli/client/client.h"
#include "cli/report/files.h"
#include "cli/report/pool.h"
#include "cli/report/service.h"
#include "render/render.h"
#include "render/text/terminal.h"

#include <unistd.h>

#define FORMATS "text|json|html|coz|pprof|otlp|folded"

static const struct format {
    const char *name;
    render_fn *render;
    bool holds_warnings;
} formats[] = {
    {"text", render_text, true},      {"json", render_json, true},    {"html", render_html, true},
    {"coz", render_coz, false},       {"pprof", render_pprof, false}, {"otlp", render_otlp, false},
    {"folded", render_folded, false},
};

static int report(struct files *files, const struct rounds_request *rounds, const char *endpoint,
                  struct render_options *options)
{
    const struct format *format = formats;
    while (!g_str_equal(format->name, files->format))
        format++;
    if ((format->render == render_pprof || format->render == render_otlp) && !files->output &&
        isatty(STDOUT_FILENO))
        return fail_usage("the format %s is binary; name a file for it with -o", format->name);
    if (endpoint && format->render != render_text && format->render != render_json)
        return fail_usage("--endpoint is for text and JSON; the other formats hold every endpoint");

    __attribute__((cleanup(rounds_choice_clear))) struct rounds_choice choice = {0};
    /* Rounds go by their main binary, and a lesser one may have changed. */
    struct pool_inputs inputs = {files->inputs, &choice, rounds->mix_builds || !files->inputs[0],
                                 ", or pool them with --mix-builds", false};
    auto_pool pool = {0};
    struct error error;
    if ((rounds_are_wanted(rounds) &&
         rounds_choose(rounds, client_list_rounds, client_fetch_profile, &choice, &error) < 0) ||
        pool_open(&inputs, &pool, &error) < 0 ||
        (endpoint && service_find_endpoint(pool.analysis, endpoint, &options->endpoint, &error) < 0) ||
        format->render(pool.analysis, options, files->out, &error) < 0)
        return fail(&error);
    int status = files_finish(files);
    if (status == 0 && !format->holds_warnings)
        page_warnings((struct page[]){page_on(stderr)}, NULL, pool.profile);
    return status;
}

int report_verb(int argc, char **argv)
{
    __attribute__((cleanup(rounds_request_clear))) struct rounds_request rounds = {0};
    g_autofree char *source_dir = NULL, *endpoint = NULL;
    gboolean all = FALSE;
    const GOptionEntry entries[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List every row in the text report", NULL},
        {"endpoint", 0, 0, G_OPTION_ARG_FILENAME, &endpoint, "Only its ranking, and its slowest requests",
         "NAME"},
        {"mix-builds", 0, 0, G_OPTION_ARG_NONE, &rounds.mix_builds, "Pool profiles of different builds",
         NULL},
        {"source-dir", 0, 0, G_OPTION_ARG_FILENAME, &source_dir,
         "Take the HTML report's source lines from this tree", "DIR"},
        ROUNDS_OPTIONS(&rounds),
        {0},
    };
    struct files_usage usage = {"[ID|FILE...]", "Says what to optimise. Several profiles are pooled.",
                                FORMATS, .entries = entries};
    auto_files files = {0};
    struct error error;
    if (files_parse(argc, argv, &usage, &files))
        return EXIT_USAGE;
    if (rounds_check(&rounds, &error) < 0)
        return fail_usage("%s", error.text);
    if (!files.inputs[0] && !rounds_are_wanted(&rounds))
        return fail_usage("report needs ID|FILE..., or --unit NAME of a watched service");
    if (source_dir && !g_file_test(source_dir, G_FILE_TEST_IS_DIR))
        return fail_usage("--source-dir %s is not a folder", source_dir);
    return report(&files, &rounds, endpoint, &(struct render_options){.all = all, .source_dir = source_dir});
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
