/* causalctl whatif, plan and why: questions to a saved recording. */
#include "render/questions.h"
#include "analysis/subjects.h"
#include "base/options.h"
#include "base/spec.h"
#include "cli/report/files.h"
#include "cli/report/pool.h"
#include "cli/report/report.h"
#include "cli/report/service.h"
#include "render/text/terminal.h"
#include "render/why.h"
#include "render/why_request.h"

#include <math.h>

#define DEFAULT_GOAL G_STRINGIFY(PLAN_GOAL)
#define FORMATS "text|json"

static int open_recordings(char *const *inputs, struct pooled *pool, struct error *error)
{
    if (pool_open(&(struct pool_inputs){.inputs = inputs, .for_questions = true}, pool, error) < 0)
        return -EINVAL;
    if (pool->analysis->forecaster)
        return 0;
    const struct profile *profile = pool->profile;
    ptr_array_foreach(const struct profile_warning, warning, profile->warnings.rows)
        if (g_str_equal(warning->code, "damaged-recording"))
            return error_set(error, -EBADMSG, "%s", warning->message);
    return error_set(error, -ENODATA, "%s holds no recording to replay; %s", inputs[0],
                     profile_is_from_coz(profile)
                         ? "Coz makes none, so profile the program with `causalctl run`"
                         : "profile with --method forecast or auto");
}

static int choose_point(const struct profile *profile, const char *input, const char *name,
                        const struct profile_point **chosen, struct error *error)
{
    for (guint i = 0; i < profile->points.rows->len; i++) {
        *chosen = profile->points.rows->pdata[i];
        if (!name || g_str_equal(name, (*chosen)->name) || g_str_equal(name, (*chosen)->label))
            return 0;
    }
    error_set(error, 0, "%s has no progress point '%s'; its report names those it has", input, name);
    return -ENOENT;
}

static int fail_not_passed(const struct profile_point *point)
{
    say("%s was not passed while recording", point->label);
    return EXIT_FAILURE;
}

static bool wants_text(const struct files *files)
{
    return g_str_equal(files->format, "text");
}

/* The warnings go into a `part` of the document. Beside text, or a trace that Perfetto opens, they are said
 * too. */
static int conclude(struct files *files, struct pooled *pool, json_t *document, json_t *part)
{
    analysis_rank_warnings(pool->analysis);
    json_object_set_new(part, "warnings", render_warnings_json(pool->profile));
    if (!wants_text(files))
        render_dump(document, files->out);
    int status = files_finish(files);
    if (status == 0 && (wants_text(files) || part != document))
        page_warnings((struct page[]){page_on(stderr)}, NULL, pool->profile);
    return status;
}

/* Leaves the location in `text`. */
static int split_change(char *text, double *speedup)
{
    char *equals = strrchr(text, '=');
    if (!equals || !options_parse_percent(equals + 1, speedup) || *speedup < 0 || *speedup > 100)
        return fail_usage("--faster takes LOCATION=PCT, with 0 to 100 percent, not '%s'", text);
    *equals = '\0';
    struct error error;
    auto_spec spec = {0};
    return spec_parse_location(text, &spec, &error) == 0 ? 0 : fail_usage("%s", error.text);
}

static int whatif(struct files *files, char **locations, struct faster *changes, struct inquiry inquiry)
{
    auto_pool pool = {0};
    struct error error;
    if (open_recordings(files->inputs, &pool, &error) < 0)
        return fail(&error);
    if (service_check_inquiry(pool.analysis, &inquiry, &error) < 0)
        return fail(&error);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new_with_free_func(subject_free);
    for (size_t i = 0; locations && locations[i]; i++) {
        struct subject *subject;
        if (subjects_find(pool.analysis->forecaster, locations[i], &subject, &error) < 0)
            return fail(&error);
        g_ptr_array_add(subjects, subject);
        changes[i].subject = subject;
    }
    forecaster_ask(pool.analysis->forecaster, &inquiry, 1);
    service_warn_of_overload(pool.analysis, &inquiry);
    auto_load_curves curves = loads_curves(pool.analysis->forecaster, &inquiry);
    if (wants_text(files))
        whatif_text(pool.analysis, &inquiry, &curves, files->out);
    auto_json document = whatif_json(pool.analysis, &inquiry, &curves);
    g_free(inquiry.answers);
    return conclude(files, &pool, document, document);
}

int whatif_verb(int argc, char **argv)
{
    g_auto(GStrv) faster = NULL, threads = NULL;
    g_autofree char *cpus_text = NULL, *load_text = NULL;
    const GOptionEntry entries[] = {
        {"faster", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &faster, "It takes so much less time; repeatable",
         "LOCATION=PCT"},
        {"cpus", 0, 0, G_OPTION_ARG_FILENAME, &cpus_text, "The target has so many CPUs", "N"},
        {"load", 0, 0, G_OPTION_ARG_FILENAME, &load_text, "Requests come so many times as often", "FACTOR"},
        {"threads", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &threads,
         "A pool has so many threads or workers; repeatable", "GLOB=N"},
        {0},
    };
    struct files_usage usage = {"ID|FILE...",
                                "Forecasts the gain of several changes together, from a recording.", FORMATS,
                                .entries = entries};
    auto_files files = {0};
    if (files_parse(argc, argv, &usage, &files))
        return EXIT_USAGE;
    guint64 cpus = 0;
    if (cpus_text && !g_ascii_string_to_unsigned(cpus_text, 10, 1, RECORDING_MAX_CPUS, &cpus, NULL))
        return fail_usage("--cpus takes a number from 1 to %d, not '%s'", RECORDING_MAX_CPUS, cpus_text);
    size_t count = faster ? g_strv_length(faster) : 0;
    g_autofree struct faster *changes = g_new0(struct faster, count);
    for (size_t i = 0; i < count; i++)
        if (split_change(faster[i], &changes[i].speedup))
            return EXIT_USAGE;
    struct inquiry inquiry = {.changes = changes, .count = count, .cpus = (unsigned)cpus};
    g_autofree struct resizing *pools = g_new(struct resizing, threads ? g_strv_length(threads) : 0);
    inquiry.pools = pools;
    for (; threads && threads[inquiry.pool_count]; inquiry.pool_count++)
        if (service_read_threads(threads[inquiry.pool_count], &pools[inquiry.pool_count]))
            return EXIT_USAGE;
    return service_read_load(load_text, &inquiry.load) ?: whatif(&files, faster, changes, inquiry);
}

static int read_percent(const char *option, const char *text, double *percent)
{
    if (options_parse_percent(text, percent) && *percent > 0 && *percent <= 100)
        return 0;
    return fail_usage("%s takes a percentage above 0 and up to 100, not '%s'", option, text);
}

static int plan(struct files *files, const char *progress, const char *endpoint, struct goal goal)
{
    auto_pool pool = {0};
    struct error error;
    const struct breakdown *chosen = NULL;
    if (open_recordings(files->inputs, &pool, &error) < 0 ||
        (goal.load && service_need(pool.analysis, "--load", &error) < 0) ||
        (goal.p99_ns && service_need(pool.analysis, "--p99", &error) < 0) ||
        (endpoint && service_find_endpoint(pool.analysis, endpoint, &chosen, &error) < 0) ||
        choose_point(pool.profile, files->inputs[0], progress, &goal.point, &error) < 0)
        return fail(&error);
    if (chosen)
        goal.point = chosen->endpoint->point;
    else if (!progress && pool.analysis->breakdowns && (goal.load || goal.p99_ns))
        goal.point = pool.analysis->forecaster->service->point;
    goal.threads = goal.point->endpoint || goal.point->capacity;
    if (!goal.threads && (goal.load || goal.p99_ns))
        return fail_usage("--load and --p99 are for endpoints, and %s is none", goal.point->label);
    struct plan found = plan_search(pool.analysis->forecaster, &goal);
    G_GNUC_UNUSED g_autoptr(GArray) steps = found.steps;
    if (isnan(found.most.score))
        return fail_not_passed(goal.point);
    if (wants_text(files))
        plan_text(pool.analysis, &found, files->out);
    auto_json document = plan_json(&found);
    return conclude(files, &pool, document, document);
}

int plan_verb(int argc, char **argv)
{
    g_autofree char *gain = NULL, *speedup = NULL, *progress = NULL, *endpoint = NULL, *p99 = NULL,
                    *load = NULL;
    const GOptionEntry entries[] = {
        {"goal", 0, 0, G_OPTION_ARG_FILENAME, &gain, "The gain to reach (" DEFAULT_GOAL ")", "PCT"},
        {"p99", 0, 0, G_OPTION_ARG_FILENAME, &p99, "Or the 99th percentile to stay within, as 200ms", "TIME"},
        {"load", 0, 0, G_OPTION_ARG_FILENAME, &load, "At so many times the load; alone, make room for that",
         "FACTOR"},
        {"endpoint", 0, 0, G_OPTION_ARG_FILENAME, &endpoint, "Whose latency counts", "NAME"},
        {"speedup", 0, 0, G_OPTION_ARG_FILENAME, &speedup, "What each change achieves (50)", "PCT"},
        {"progress", 0, 0, G_OPTION_ARG_FILENAME, &progress, "Whose gain counts (the first)", "POINT"},
        {0},
    };
    struct files_usage usage = {"ID|FILE...", "Finds the fewest changes that meet a goal, from a recording.",
                                FORMATS, .entries = entries};
    auto_files files = {0};
    struct goal goal = {0};
    if (files_parse(argc, argv, &usage, &files) ||
        ((gain || !(p99 || load)) && read_percent("--goal", gain ?: DEFAULT_GOAL, &goal.gain)) ||
        read_percent("--speedup", speedup ?: "50", &goal.speedup) || service_read_load(load, &goal.load) ||
        service_read_p99(p99, &goal.p99_ns))
        return EXIT_USAGE;
    if ((gain && p99) || (progress && endpoint))
        return fail_usage("give %s, not both", gain && p99 ? "--goal or --p99" : "--progress or --endpoint");
    return plan(&files, progress, endpoint, goal);
}

static int explain(struct files *files, struct pooled *pool, const struct subject *subject,
                   const struct profile_point *point)
{
    struct inquiry inquiry = {.changes = &(struct faster){subject, FORECAST_SPEEDUP}, .count = 1};
    forecaster_ask(pool->analysis->forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    if (pool->analysis->breakdowns && (point->endpoint || point->capacity)) {
        auto_why_request why = why_request_find(pool->analysis, subject, point, answers);
        auto_json trace = why_request_trace(&why);
        if (wants_text(files))
            why_request_draw(&why, files->out);
        return conclude(files, pool, trace, json_object_get(trace, "otherData"));
    }
    auto_limiting limiting = limiting_new(pool->analysis->forecaster, point);
    if (!limiting || isnan(answers[point->index].gain.gain))
        return fail_not_passed(point);
    auto_json trace =
        why_trace(limiting, &(struct why){subject, point, FORECAST_SPEEDUP, answers[point->index].gain});
    if (wants_text(files))
        why_draw(trace, files->out);
    return conclude(files, pool, trace, json_object_get(trace, "otherData"));
}

int why_verb(int argc, char **argv)
{
    g_autofree char *progress = NULL, *endpoint = NULL, *location = NULL;
    const GOptionEntry entries[] = {
        {"progress", 0, 0, G_OPTION_ARG_FILENAME, &progress, "Whose path is shown (the first)", "POINT"},
        {"endpoint", 0, 0, G_OPTION_ARG_FILENAME, &endpoint, "Or whose request is shown", "NAME"},
        {0},
    };
    struct files_usage usage = {
        "ID|FILE... LOCATION",
        "Shows why a location gains what it does, on a timeline of the threads. Perfetto opens its JSON.",
        FORMATS, entries, &location};
    auto_files files = {0};
    if (files_parse(argc, argv, &usage, &files))
        return EXIT_USAGE;

    auto_pool pool = {0};
    struct error error;
    const struct profile_point *point;
    const struct breakdown *chosen = NULL;
    struct subject *subject;
    if (open_recordings(files.inputs, &pool, &error) < 0 ||
        (endpoint && service_find_endpoint(pool.analysis, endpoint, &chosen, &error) < 0) ||
        choose_point(pool.profile, files.inputs[0], progress, &point, &error) < 0 ||
        subjects_find(pool.analysis->forecaster, location, &subject, &error) < 0)
        return fail(&error);
    int status = explain(&files, &pool, subject, chosen ? chosen->endpoint->point : point);
    subject_free(subject);
    return status;
}
