#include "render/diff.h"

#include "base/options.h"
#include "cli/report/pool.h"
#include "render/words.h"

#include <math.h>

#define EXIT_WORSE 3

struct request {
    char *format, *output, *changed, *fail_if_worse;
    double worse_pct;
    gboolean all;
    char **inputs;
};

static void request_clear(struct request *request)
{
    g_free(request->format);
    g_free(request->output);
    g_free(request->changed);
    g_free(request->fail_if_worse);
    g_strfreev(request->inputs);
}

static bool parse(int argc, char **argv, struct request *request)
{
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &request->format, "By default as -o ends, or text",
         "text|json"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output, "Write to this file", "FILE"},
        {"changed", 0, 0, G_OPTION_ARG_FILENAME, &request->changed,
         "What was made faster; by default the samples tell", "LOCATION"},
        {"fail-if-worse", 0, 0, G_OPTION_ARG_FILENAME, &request->fail_if_worse,
         "Exit with status 3 if something surely takes so much longer", "PCT"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &request->all, "List every location", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!files_parse(argc, argv, "BEFORE AFTER",
                     "Says whether a prediction came true, and where the bottleneck is now.", entries,
                     &request->inputs))
        return false;
    if (g_strv_length(request->inputs) != 2)
        return files_fail(false, "diff needs two profiles: BEFORE AFTER");
    if (request->format && !g_str_equal(request->format, "text") && !g_str_equal(request->format, "json"))
        return files_fail(false, "diff has no format %s; choose text or json", request->format);
    if (request->fail_if_worse &&
        (!options_parse_percent(request->fail_if_worse, &request->worse_pct) || request->worse_pct < 0))
        return files_fail(false, "--fail-if-worse takes a percentage of 0 or more, not '%s'",
                          request->fail_if_worse);
    return true;
}

static int check_comparable(const struct request *request, const GPtrArray *comparisons, struct error *error)
{
    bool measured = false, found = !request->changed;
    for (size_t i = 0; i < comparisons->len; i++) {
        const struct comparison *comparison = comparisons->pdata[i];
        measured |= !isnan(comparison->measured.gain);
        found |= comparison->changed != NULL;
    }
    if (comparisons->len == 0)
        return error_set(error, -EINVAL, "%s and %s share no progress point; profile both with the same one",
                         request->inputs[0], request->inputs[1]);
    if (!measured)
        return error_set(error, -ENODATA,
                         "%s or %s has no baseline or recording with progress in it; profile both for "
                         "longer, with a progress point that is passed",
                         request->inputs[0], request->inputs[1]);
    if (!found)
        return error_set(error, -ENOENT,
                         "%s has no result for %s; `causalctl report --all` lists those it has",
                         request->inputs[0], request->changed);
    return 0;
}

static int check_not_worse(const GPtrArray *comparisons, double worse_pct)
{
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < comparisons->len; i++) {
        const struct comparison *comparison = comparisons->pdata[i];
        g_autofree char *measure = words_measure(comparison->point);
        if (comparison->measured.high < -worse_pct)
            status =
                files_fail(EXIT_WORSE, "%s is worse by at least %.1f%%", measure, -comparison->measured.high);
        else if (comparison->p99.high < -worse_pct)
            status = files_fail(EXIT_WORSE, "%s is worse by at least %.1f%% at the 99th percentile", measure,
                                -comparison->p99.high);
    }
    return status;
}

int diff_verb(int argc, char **argv, report_fetch_fn *fetch)
{
    __attribute__((cleanup(request_clear))) struct request request = {0};
    struct error error;
    if (!parse(argc, argv, &request))
        return EXIT_USAGE;
    if (files_check_output(request.output, request.inputs, &error) < 0)
        return files_fail(EXIT_USAGE, "%s", error.text);

    auto_pool before = {0};
    auto_pool after = {0};
    if (pool_open(&(struct pool_inputs){(char *[]){request.inputs[0], NULL}, fetch, .mix_builds = true},
                  &before, &error) < 0 ||
        pool_open(&(struct pool_inputs){request.inputs + 1, fetch, .mix_builds = true}, &after, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    g_autoptr(GPtrArray) comparisons = comparisons_new(before.analysis, after.analysis, request.changed);

    struct diff diff = {before.profile, after.profile, comparisons, request.all};
    bool json = request.format ? g_str_equal(request.format, "json")
                               : request.output && g_str_has_suffix(request.output, ".json");
    if (check_comparable(&request, comparisons, &error) < 0 ||
        files_write(request.output, json ? diff_json : diff_text, &diff, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    return request.fail_if_worse ? check_not_worse(comparisons, request.worse_pct) : EXIT_SUCCESS;
}
