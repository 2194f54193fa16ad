#include "render/diff.h"

#include "base/options.h"
#include "cli/report/files.h"
#include "cli/report/pool.h"
#include "cli/report/report.h"
#include "render/words.h"

#include <math.h>

#define EXIT_WORSE 3

static int check_comparable(char *const *inputs, const char *changed, const GPtrArray *comparisons,
                            struct error *error)
{
    bool measured = false, found = !changed;
    ptr_array_foreach(const struct comparison, comparison, comparisons) {
        measured |= !isnan(comparison->measured.gain);
        found |= comparison->changed != NULL;
    }
    if (comparisons->len == 0)
        return error_set(error, -EINVAL, "%s and %s share no progress point; profile both with the same one",
                         inputs[0], inputs[1]);
    if (!measured)
        return error_set(error, -ENODATA,
                         "%s or %s has no baseline or recording with progress in it; profile both for "
                         "longer, with a progress point that is passed",
                         inputs[0], inputs[1]);
    if (!found)
        return error_set(error, -ENOENT,
                         "%s has no result for %s; `causalctl report --all` lists those it has", inputs[0],
                         changed);
    return 0;
}

static int check_not_worse(const GPtrArray *comparisons, double worse_pct)
{
    int status = EXIT_SUCCESS;
    ptr_array_foreach(const struct comparison, comparison, comparisons) {
        g_autofree char *measure = words_measure(comparison->point);
        if (comparison->measured.high < -worse_pct)
            say("%s is worse by at least %.1f%%", measure, -comparison->measured.high);
        else if (comparison->p99.high < -worse_pct)
            say("%s is worse by at least %.1f%% at the 99th percentile", measure, -comparison->p99.high);
        else
            continue;
        status = EXIT_WORSE;
    }
    return status;
}

int diff_verb(int argc, char **argv)
{
    g_autofree char *changed = NULL, *fail_if_worse = NULL;
    gboolean all = FALSE;
    const GOptionEntry entries[] = {
        {"changed", 0, 0, G_OPTION_ARG_FILENAME, &changed,
         "What was made faster; by default the samples tell", "LOCATION"},
        {"fail-if-worse", 0, 0, G_OPTION_ARG_FILENAME, &fail_if_worse,
         "Exit with status 3 if something surely takes so much longer", "PCT"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List every location", NULL},
        {0},
    };
    struct files_usage usage = {"BEFORE AFTER",
                                "Says whether a prediction came true, and where the bottleneck is now.",
                                "text|json", .entries = entries};
    auto_files files = {0};
    double worse_pct = INFINITY;
    if (files_parse(argc, argv, &usage, &files))
        return EXIT_USAGE;
    if (g_strv_length(files.inputs) != 2)
        return fail_usage("diff needs two profiles: BEFORE AFTER");
    if (fail_if_worse && (!options_parse_percent(fail_if_worse, &worse_pct) || worse_pct < 0))
        return fail_usage("--fail-if-worse takes a percentage of 0 or more, not '%s'", fail_if_worse);

    auto_pool before = {0}, after = {0};
    struct error error;
    if (pool_open(&(struct pool_inputs){(char *[]){files.inputs[0], NULL}, .mix_builds = true}, &before,
                  &error) < 0 ||
        pool_open(&(struct pool_inputs){files.inputs + 1, .mix_builds = true}, &after, &error) < 0)
        return fail(&error);
    g_autoptr(GPtrArray) comparisons = comparisons_new(before.analysis, after.analysis, changed);
    if (check_comparable(files.inputs, changed, comparisons, &error) < 0)
        return fail(&error);
    struct diff diff = {before.profile, after.profile, comparisons, all};
    (g_str_equal(files.format, "json") ? diff_json : diff_text)(&diff, files.out);
    return files_finish(&files) ?: check_not_worse(comparisons, worse_pct);
}
