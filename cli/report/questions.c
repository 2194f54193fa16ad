/* causalctl whatif, plan and why: questions to a saved recording. */
#include "analysis/subjects.h"
#include "base/json.h"
#include "base/options.h"
#include "base/spec.h"
#include "cli/report/pool.h"
#include "render/remarks.h"
#include "render/render.h"
#include "render/text/terminal.h"
#include "render/why.h"
#include "render/words.h"

#include <math.h>

#define DEFAULT_GOAL G_STRINGIFY(PLAN_GOAL)

struct asking {
    char *format, *cpus, *goal, *speedup, *progress, *output;
    char **faster, **inputs;
    struct pooled pool;
};

static void request_clear(struct asking *request)
{
    g_free(request->format);
    g_free(request->cpus);
    g_free(request->goal);
    g_free(request->speedup);
    g_free(request->progress);
    g_free(request->output);
    g_strfreev(request->faster);
    g_strfreev(request->inputs);
    pool_close(&request->pool);
}

#define auto_request __attribute__((cleanup(request_clear))) struct asking

static bool parse(int argc, char **argv, const char *usage, const char *summary, const GOptionEntry *entries,
                  struct asking *request)
{
    if (!files_parse(argc, argv, usage, summary, entries, &request->inputs))
        return false;
    if (request->format && !g_strv_contains((const char *[]){"text", "json", NULL}, request->format))
        return files_fail(false, "%s has no format %s; choose text or json", argv[0], request->format);
    return true;
}

static int open_recordings(struct asking *request, report_fetch_fn *fetch, struct error *error)
{
    if (pool_open(&(struct pool_inputs){request->inputs, .fetch = fetch}, &request->pool, error) < 0)
        return -EINVAL;
    if (request->pool.analysis->forecaster)
        return 0;
    const struct profile *profile = request->pool.profile;
    for (guint i = 0; i < profile->warnings.rows->len; i++) {
        const struct profile_warning *warning = profile->warnings.rows->pdata[i];
        if (g_str_equal(warning->code, "damaged-recording"))
            return error_set(error, -EBADMSG, "%s", warning->message);
    }
    return error_set(error, -ENODATA, "%s holds no recording to replay; %s", request->inputs[0],
                     profile_is_from_coz(profile)
                         ? "Coz makes none, so profile the program with `causalctl run`"
                         : "profile with --method forecast or auto");
}

static bool wants_json(const struct asking *request)
{
    return g_strcmp0(request->format, "json") == 0;
}

/* Takes the document. */
static int conclude(const struct asking *request, json_t *document)
{
    struct page page = page_on(stderr);
    analysis_rank_warnings(request->pool.analysis);
    json_object_set_new(document, "warnings", render_warnings_json(request->pool.profile));
    if (wants_json(request))
        render_dump(document, stdout);
    else if (fflush(stdout) == 0)
        page_warnings(&page, NULL, request->pool.profile);
    json_decref(document);
    return EXIT_SUCCESS;
}

/* Leaves the location in `text`. */
static bool split_change(char *text, double *speedup)
{
    char *equals = strrchr(text, '=');
    if (!equals || !options_parse_percent(equals + 1, speedup) || *speedup < 0 || *speedup > 100)
        return files_fail(false, "--faster takes LOCATION=PCT, with 0 to 100 percent, not '%s'", text);
    *equals = '\0';
    struct error error;
    auto_spec spec = {0};
    return spec_parse_location(text, &spec, &error) == 0 || files_fail(false, "%s", error.text);
}

static void write_answer(const struct profile_point *point, const struct answer *answer, bool open_load)
{
    struct page page = page_on(stdout);
    struct estimate gain = answer->gain;
    if (isnan(gain.gain)) {
        page_paragraph(&page, STYLE_PLAIN, "", "%s was not passed while recording.", point->label);
        return;
    }
    g_autofree char *measure = words_measure(point);
    page_paragraph(&page, STYLE_BOLD, "", "Gain in %s: %s (%s).", measure, words_gain(gain.gain).text,
                   words_interval(gain).text);
    if (open_load)
        page_paragraph(&page, STYLE_PLAIN, "  ",
                       "The load sets this throughput, so only latency and CPU time can fall.");
    else if (words_is_rate(point) && gain.gain < 99)
        page_paragraph(&page, STYLE_PLAIN, "  ", "Throughput would change by %s.",
                       words_gain(words_throughput(gain.gain)).text);
    if (!isnan(answer->p99.gain))
        page_paragraph(&page, STYLE_PLAIN, "  ", "At the 99th percentile: %s (%s).",
                       words_gain(answer->p99.gain).text, words_interval(answer->p99).text);
}

static int answer(const struct asking *request, struct inquiry inquiry)
{
    forecaster_ask(request->pool.analysis->forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    json_t *results = json_array();
    for (guint i = 0; i < request->pool.profile->points.rows->len; i++) {
        const struct profile_point *point = request->pool.profile->points.rows->pdata[i];
        json_t *result = json_pack("{ss ss}", "progress", point->name, "kind", words_kind(point));
        json_object_update_new(result, render_gain_json(answers[i].gain));
        json_object_set_new(result, "p99", render_tail_json(&answers[i]));
        bool open_load = limits_load_is_open(request->pool.analysis->forecaster, point);
        json_object_set_new(result, "open_load", json_boolean(open_load));
        json_array_append_new(results, result);
        if (!wants_json(request))
            write_answer(point, &answers[i], open_load);
    }
    struct page page = page_on(stdout);
    if (!wants_json(request) && inquiry.cpu_saved.gain > 0)
        page_paragraph(&page, STYLE_PLAIN, "", "The same work would need %s less CPU time (%s).",
                       words_percent(inquiry.cpu_saved.gain).text, words_interval(inquiry.cpu_saved).text);
    if (!wants_json(request) && inquiry.cpus)
        page_paragraph(&page, STYLE_PLAIN, "", "%s", REMARKS_CPUS_CAVEAT);
    return conclude(request, json_pack("{si so so}", "version", REPORT_VERSION, "results", results,
                                       "cpu_saved", render_gain_json(inquiry.cpu_saved)));
}

int whatif_verb(int argc, char **argv, report_fetch_fn *fetch)
{
    auto_request request = {0};
    const GOptionEntry entries[] = {
        {"faster", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.faster,
         "It takes so much less time; repeatable", "LOCATION=PCT"},
        {"cpus", 0, 0, G_OPTION_ARG_FILENAME, &request.cpus, "The target has so many CPUs", "N"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &request.format, "By default text", "text|json"},
        G_OPTION_ENTRY_NULL,
    };
    if (!parse(argc, argv, "ID|FILE...", "Forecasts the gain of several changes together, from a recording.",
               entries, &request))
        return EXIT_USAGE;
    guint64 cpus = 0;
    if (request.cpus && !g_ascii_string_to_unsigned(request.cpus, 10, 1, RECORDING_MAX_CPUS, &cpus, NULL))
        return files_fail(EXIT_USAGE, "--cpus takes a number from 1 to %d, not '%s'", RECORDING_MAX_CPUS,
                          request.cpus);
    size_t count = request.faster ? g_strv_length(request.faster) : 0;
    g_autofree struct faster *changes = g_new0(struct faster, count);
    for (size_t i = 0; i < count; i++)
        if (!split_change(request.faster[i], &changes[i].speedup))
            return EXIT_USAGE;

    struct error error;
    if (open_recordings(&request, fetch, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new_with_free_func(subject_free);
    for (size_t i = 0; i < count; i++) {
        struct subject *subject;
        if (subjects_find(request.pool.analysis->forecaster, request.faster[i], &subject, &error) < 0)
            return files_fail(EXIT_FAILURE, "%s", error.text);
        g_ptr_array_add(subjects, subject);
        changes[i].subject = subject;
    }
    return answer(&request, (struct inquiry){.changes = changes, .count = count, .cpus = (unsigned)cpus});
}

static bool read_percent(const char *option, const char *text, double *percent)
{
    return (options_parse_percent(text, percent) && *percent > 0 && *percent <= 100) ||
           files_fail(false, "%s takes a percentage above 0 and up to 100, not '%s'", option, text);
}

/* NULL after saying what is wrong. */
static const struct profile_point *choose_point(const struct asking *request)
{
    const GPtrArray *points = request->pool.profile->points.rows;
    for (guint i = 0; i < points->len; i++) {
        const struct profile_point *point = points->pdata[i];
        if (!request->progress || g_str_equal(request->progress, point->name) ||
            g_str_equal(request->progress, point->label))
            return point;
    }
    files_fail(EXIT_FAILURE, "%s has no progress point '%s'; its report names those it has",
               request->inputs[0], request->progress);
    return NULL;
}

static void write_plan(const struct plan *plan, const struct profile_point *point, double goal,
                       double speedup)
{
    static const struct page_column columns[] = {
        {"#", 4}, {"Location", -44}, {"Gain so far", 11}, {"95% interval", 16}, {0}};
    struct page page = page_on(stdout);
    g_autofree char *measure = words_measure(point);
    if (plan->reached)
        page_paragraph(&page, STYLE_BOLD, "", "A gain of %g%% in %s takes %u %s made %g%% faster.", goal,
                       measure, plan->steps->len, plan->steps->len == 1 ? "location" : "locations", speedup);
    else
        page_paragraph(
            &page, STYLE_BOLD, "",
            "A gain of %g%% in %s is out of reach: with every location %g%% faster it is %s (%s).%s", goal,
            measure, speedup, words_gain(plan->most.gain).text, words_interval(plan->most).text,
            plan->steps->len ? " These bring most of that." : "");
    if (!plan->steps->len)
        return;
    page_end_line(&page);
    page_titles(&page, columns);
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct plan_step *step = &g_array_index(plan->steps, struct plan_step, i);
        page_cell(&page, STYLE_DIM, columns[0].width, "%u", i + 1);
        page_row_name(&page, columns[1].width, step->subject->location->label);
        page_cell(&page, STYLE_PLAIN, columns[2].width, "%s", words_gain(step->gain.gain).text);
        page_cell(&page, STYLE_PLAIN, columns[3].width, "%s", words_interval(step->gain).text);
        page_end_line(&page);
    }
}

int plan_verb(int argc, char **argv, report_fetch_fn *fetch)
{
    auto_request request = {0};
    const GOptionEntry entries[] = {
        {"goal", 0, 0, G_OPTION_ARG_FILENAME, &request.goal, "The gain to reach (" DEFAULT_GOAL ")", "PCT"},
        {"speedup", 0, 0, G_OPTION_ARG_FILENAME, &request.speedup, "What each change achieves (50)", "PCT"},
        {"progress", 0, 0, G_OPTION_ARG_FILENAME, &request.progress, "Whose gain counts (the first)",
         "POINT"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &request.format, "By default text", "text|json"},
        G_OPTION_ENTRY_NULL,
    };
    double goal, speedup;
    if (!parse(argc, argv, "ID|FILE...", "Finds the fewest changes that bring a gain, from a recording.",
               entries, &request) ||
        !read_percent("--goal", request.goal ?: DEFAULT_GOAL, &goal) ||
        !read_percent("--speedup", request.speedup ?: "50", &speedup))
        return EXIT_USAGE;
    struct error error;
    if (open_recordings(&request, fetch, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    const struct profile_point *point = choose_point(&request);
    if (!point)
        return EXIT_FAILURE;
    struct plan plan = plan_find(request.pool.analysis->forecaster, point, goal, speedup);
    G_GNUC_UNUSED g_autoptr(GArray) steps = plan.steps;
    if (isnan(plan.most.gain))
        return files_fail(EXIT_FAILURE, "%s was not passed while recording", point->label);
    if (!wants_json(&request))
        write_plan(&plan, point, goal, speedup);
    return conclude(&request, render_plan_json(&plan, point, goal, speedup));
}

static int write_trace(void *trace, FILE *out, G_GNUC_UNUSED struct error *error)
{
    render_dump(trace, out);
    return 0;
}

static int write_drawing(void *trace, FILE *out, G_GNUC_UNUSED struct error *error)
{
    why_draw(trace, out);
    return 0;
}

static int explain(const struct asking *request, const struct subject *subject)
{
    const struct profile_point *point = choose_point(request);
    if (!point)
        return EXIT_FAILURE;
    struct inquiry inquiry = {.changes = &(struct faster){subject, FORECAST_SPEEDUP}, .count = 1};
    forecaster_ask(request->pool.analysis->forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    auto_limiting limiting = limiting_new(request->pool.analysis->forecaster, point);
    if (!limiting || isnan(answers[point->index].gain.gain))
        return files_fail(EXIT_FAILURE, "%s was not passed while recording", point->label);
    auto_json trace =
        why_trace(limiting, &(struct why){subject, point, FORECAST_SPEEDUP, answers[point->index].gain});
    analysis_rank_warnings(request->pool.analysis);
    json_object_set_new(json_object_get(trace, "otherData"), "warnings",
                        render_warnings_json(request->pool.profile));
    bool as_json =
        request->format ? wants_json(request) : request->output && g_str_has_suffix(request->output, ".json");
    struct error error;
    if (files_write(request->output, as_json ? write_trace : write_drawing, trace, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    struct page page = page_on(stderr);
    page_warnings(&page, NULL, request->pool.profile);
    return EXIT_SUCCESS;
}

int why_verb(int argc, char **argv, report_fetch_fn *fetch)
{
    auto_request request = {0};
    const GOptionEntry entries[] = {
        {"progress", 0, 0, G_OPTION_ARG_FILENAME, &request.progress, "Whose path is shown (the first)",
         "POINT"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &request.format,
         "By default as -o ends, or text; Perfetto opens json", "text|json"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output, "Write to this file", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    if (!parse(argc, argv, "ID|FILE... LOCATION",
               "Shows why a location gains what it does, on a timeline of the threads.", entries, &request))
        return EXIT_USAGE;
    guint count = g_strv_length(request.inputs);
    if (count < 2)
        return files_fail(EXIT_USAGE, "why needs ID|FILE... LOCATION");
    g_autofree char *location = g_steal_pointer(&request.inputs[count - 1]);
    struct error error;
    if (files_check_output(request.output, request.inputs, &error) < 0)
        return files_fail(EXIT_USAGE, "%s", error.text);
    struct subject *subject;
    if (open_recordings(&request, fetch, &error) < 0 ||
        subjects_find(request.pool.analysis->forecaster, location, &subject, &error) < 0)
        return files_fail(EXIT_FAILURE, "%s", error.text);
    int status = explain(&request, subject);
    subject_free(subject);
    return status;
}
