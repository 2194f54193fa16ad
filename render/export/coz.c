/* Coz's text format. Coz sets a line against one baseline for the whole run, and knows neither
 * blocks nor phases. So each location gets the baselines of its own blocks, and the durations at
 * each speedup are scaled until Coz's formula gives the gain that the report does. */
#include "base/text.h"
#include "render/render.h"

#include <math.h>

#define FORECAST_COUNT 1000

struct writer {
    const struct analysis *analysis;
    GPtrArray *names; /* by location; no two alike */
    FILE *out;
};

static GPtrArray *distinct_names(const GPtrArray *locations)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < locations->len; i++) {
        const struct profile_location *location = locations->pdata[i];
        char *name = text_for_terminal(location->name);
        while (g_hash_table_contains(taken, name)) {
            g_autofree char *plain = name;
            name = g_strdup_printf("%s #%u", plain, i);
        }
        g_hash_table_add(taken, name);
        g_ptr_array_add(names, name);
    }
    return names;
}

/* Coz's durations are unsigned. */
static double duration_of(const struct measurement *trial)
{
    return fmax(trial->virtual_ns, 1);
}

static void write_trial(const struct writer *writer, const struct result *result, const char *point,
                        const struct measurement *trial, double scale)
{
    fprintf(writer->out, "experiment\tselected=%s\tspeedup=%.2f\tduration=%.0f\tselected-samples=%.0f\n",
            (const char *)writer->names->pdata[result->location->index], trial->speedup / 100.0,
            duration_of(trial) * scale, trial->hits);
    /* With one request in flight, Little's law makes the duration the time that all of them took. */
    if (result->point->latency)
        fprintf(writer->out, "latency-point\tname=%s\tarrivals=%.0f\tdepartures=%.0f\tdifference=1\n", point,
                trial->count, trial->count);
    else
        fprintf(writer->out, "throughput-point\tname=%s\tdelta=%.0f\n", point, trial->count);
}

/* Returns their time for one unit of progress. */
static double write_baselines(const struct writer *writer, const struct result *result, const char *point)
{
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    struct estimate_trial sum = {0};
    for (size_t i = 0; i < result->curve->len; i++) {
        struct trial_span span = g_array_index(result->curve, struct curve_point, i).span;
        for (size_t j = 0; j < span.count; j++) {
            const struct baseline *baseline = baselines_find(writer->analysis->baselines, &span.trials[j]);
            if (!baseline || !g_hash_table_add(written, (void *)baseline))
                continue;
            for (size_t k = 0; k < baseline->span.count; k++) {
                write_trial(writer, result, point, &baseline->span.trials[k], 1);
                sum.time += duration_of(&baseline->span.trials[k]);
            }
            sum.count += baseline->sum.count;
        }
    }
    return sum.time / sum.count;
}

/* A forecast has no trials, so each of its points is written as one experiment of the same progress. */
static void write_forecast(const struct writer *writer, const struct result *result, const char *point)
{
    double cost_ns = analysis_cost_ns(writer->analysis, result->point);
    struct measurement trial = {.count = FORECAST_COUNT,
                                .virtual_ns = FORECAST_COUNT * (isnan(cost_ns) ? NS_PER_MS : cost_ns)};
    write_trial(writer, result, point, &trial, 1);
    array_foreach(const struct curve_point, at, result->curve) {
        trial.speedup = at->speedup;
        write_trial(writer, result, point, &trial, fmax(1 - at->estimate.gain / 100, 0));
    }
}

static void write_result(const struct writer *writer, const struct result *result)
{
    g_autofree char *point = text_for_terminal(result->point->name);
    if (result->forecast->len) {
        write_forecast(writer, result, point);
        return;
    }
    double base_cost = write_baselines(writer, result, point);
    array_foreach(const struct curve_point, at, result->curve) {
        const struct measurement *trials = at->span.trials;
        struct estimate_trial sum = {0};
        for (size_t j = 0; j < at->span.count; j++)
            if (baselines_find(writer->analysis->baselines, &trials[j])) {
                sum.time += duration_of(&trials[j]);
                sum.count += trials[j].count;
            }
        double scale = fmax(1 - at->estimate.gain / 100, 0) * base_cost * sum.count / sum.time;
        for (size_t j = 0; j < at->span.count; j++)
            if (baselines_find(writer->analysis->baselines, &trials[j]))
                write_trial(writer, result, point, &trials[j], scale);
    }
}

static void write_samples(const struct writer *writer)
{
    const struct profile *profile = writer->analysis->profile;
    double elsewhere = profile->samples;
    for (size_t i = 0; i < profile->locations.rows->len; i++) {
        double samples = ((const struct profile_location *)profile->locations.rows->pdata[i])->samples;
        if (samples > 0)
            fprintf(writer->out, "samples\tlocation=%s\tcount=%.0f\n", (const char *)writer->names->pdata[i],
                    samples);
        elsewhere -= samples;
    }
    if (elsewhere > 0)
        fprintf(writer->out, "samples\tlocation=[elsewhere]\tcount=%.0f\n", elsewhere);
}

int render_coz(const struct analysis *analysis, G_GNUC_UNUSED const struct render_options *options, FILE *out,
               G_GNUC_UNUSED struct error *error)
{
    const struct profile *profile = analysis->profile;
    g_autoptr(GPtrArray) names = distinct_names(profile->locations.rows);
    struct writer writer = {analysis, names, out};
    double elapsed_ns = 0;
    ptr_array_foreach(const struct profile_run, run, profile->runs)
        elapsed_ns += fmax(json_number_value(json_object_get(run->cost, "elapsed_ns")), 0);

    fputs("startup\ttime=0\tsifted=1\n", out);
    for (size_t i = 0; i < analysis->results->len; i++)
        write_result(&writer, analysis->results->pdata[i]);
    fprintf(out, "runtime\ttime=%.0f\n", elapsed_ns);
    write_samples(&writer);
    return 0;
}
