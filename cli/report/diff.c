#include "render/diff.h"

#include "base/options.h"
#include "cli/report/files.h"
#include "cli/report/pool.h"
#include "cli/report/report.h"

#include <math.h>

#define EXIT_WORSE 3
#define VERSUS "vs"

/* Gives the names after VERSUS, or the second of two; the others stay. NULL if they make no two sides. */
static char **split_sides(char **inputs)
{
    guint count = g_strv_length(inputs), at = 0;
    while (at < count && !g_str_equal(inputs[at], VERSUS))
        at++;
    guint first = at < count ? at + 1 : 1, kept = at < count ? at : 1;
    if (!kept || first >= count || (at == count && count != 2))
        return NULL;
    char **after = g_strdupv(inputs + first);
    while (count > kept)
        g_clear_pointer(&inputs[--count], g_free);
    return after;
}

static int check_comparable(const char *before, const char *after, const char *changed,
                            const struct comparisons *all, struct error *error)
{
    const GPtrArray *comparisons = all->points;
    bool measured = false, found = !changed, same_requests = !all->came->len || !all->went->len;
    ptr_array_foreach(const struct comparison, comparison, comparisons) {
        same_requests |= comparison->point->endpoint;
        measured |= !isnan(comparison->figures[FIGURE_MEAN].measured.gain);
        found |= comparison->changed != NULL;
    }
    if (comparisons->len == 0)
        return error_set(error, -EINVAL, "%s and %s share no progress point; profile both with the same one",
                         before, after);
    if (!same_requests)
        return error_set(
            error, -EINVAL,
            "%s and %s share no endpoint; record both with the same requests and the same --endpoints",
            before, after);
    if (!measured)
        return error_set(error, -ENODATA,
                         "%s or %s has no baseline or recording with progress in it; profile both for "
                         "longer, with a progress point that is passed",
                         before, after);
    if (!found)
        return error_set(error, -ENOENT,
                         "%s has no result for %s; `causalctl report --all` lists those it has", before,
                         changed);
    return 0;
}

static int check_not_worse(const struct diff *diff)
{
    array_foreach(const struct regression, regression, diff->worse) {
        g_autofree char *text = diff_regression(diff, regression);
        say("%s", text);
    }
    return diff->worse->len ? EXIT_WORSE : EXIT_SUCCESS;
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
    struct files_usage usage = {"BEFORE AFTER | BEFORE... " VERSUS " AFTER...",
                                "Says what has changed, and whether a prediction came true.", "text|json",
                                .entries = entries};
    auto_files files = {0};
    double worse_pct = INFINITY;
    if (files_parse(argc, argv, &usage, &files))
        return EXIT_USAGE;
    g_auto(GStrv) later = split_sides(files.inputs);
    if (!later)
        return fail_usage("diff needs two profiles, BEFORE AFTER, or several with '" VERSUS
                          "' between the sides");
    if (fail_if_worse && (!options_parse_percent(fail_if_worse, &worse_pct) || worse_pct < 0))
        return fail_usage("--fail-if-worse takes a percentage of 0 or more, not '%s'", fail_if_worse);

    auto_pool before = {0}, after = {0};
    struct error error;
    if (pool_open(&(struct pool_inputs){files.inputs, .mix_builds = true}, &before, &error) < 0 ||
        pool_open(&(struct pool_inputs){later, .mix_builds = true}, &after, &error) < 0)
        return fail(&error);
    g_autoptr(comparisons_t) comparisons = comparisons_new(before.analysis, after.analysis, changed);
    if (check_comparable(files.inputs[0], later[0], changed, comparisons, &error) < 0)
        return fail(&error);
    g_autoptr(GArray) worse = regressions_find(comparisons, worse_pct);
    struct diff diff = {before.analysis, after.analysis, comparisons, worse, all, changed != NULL};
    (g_str_equal(files.format, "json") ? diff_json : diff_text)(&diff, files.out);
    return files_finish(&files) ?: check_not_worse(&diff);
}
