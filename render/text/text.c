#include "profile/voids.h"
#include "render/gpu_table.h"
#include "render/text/hosts.h"
#include "render/text/text_ranking.h"
#include "render/text/text_service.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>

#define LEADING_RESULTS 15
#define LEADING_ROWS 8

static void write_gpu_row(struct page *page, const struct gpu_row *row, enum gpu_grouping grouping)
{
    const struct profile_gpu_sample *at = &row->sample;
    page_cell(page, STYLE_PLAIN, 8, "%s", words_percent(row->share).text);
    page_name_cell(page, grouping == GPU_BY_KERNEL ? 71 : 24, at->kernel);
    if (grouping == GPU_BY_LINE)
        page_cell(page, STYLE_PLAIN, -46, "%s:%" PRId64, at->file, at->line);
    if (grouping == GPU_BY_INSTRUCTION)
        page_cell(page, STYLE_PLAIN, -46, "0x%" PRIx64 " %s", at->address,
                  at->instruction ? at->instruction : "");
    page_end_line(page);
}

static void write_gpu(struct page *page, const struct profile *profile, size_t max_rows)
{
    static const char *const titles[] = {"Hot GPU kernels", "Hot GPU lines", "Hot GPU instructions"};
    for (enum gpu_grouping grouping = GPU_BY_KERNEL; grouping <= GPU_BY_INSTRUCTION; grouping++) {
        g_autoptr(GPtrArray) rows = gpu_table(profile, grouping);
        if (rows->len)
            page_heading(page, titles[grouping]);
        for (size_t i = 0; i < MIN(rows->len, max_rows); i++)
            write_gpu_row(page, rows->pdata[i], grouping);
        page_more(page, rows->len, max_rows);
    }
}

static void write_run(struct page *page, const struct profile_run *run, double fidelity)
{
    const char *id = json_string_value(json_object_get(run->header, "id"));
    const char *target = json_string_value(json_object_get(run->header, "target"));
    const char *host = json_string_value(json_object_get(run->header, "host"));
    const char *reason = json_string_value(json_object_get(run->end, "reason"));
    const json_t *elapsed = json_object_get(run->cost, "elapsed_ns");
    const json_t *slowdown = json_object_get(run->cost, "slowdown_pct");
    const json_t *probing = json_object_get(run->cost, "probing_pct");

    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s: ", id ? id : run->source);
    if (run->recording)
        g_string_append(text, run->trials ? "a recording and " : "a recording");
    if (run->trials || !run->recording)
        g_string_append_printf(text, "%zu %s", run->trials, run->trials == 1 ? "trial" : "trials");
    if (run->from_coz)
        g_string_append(text, " by Coz");
    if (target)
        g_string_append_printf(text, " of %s", target);
    if (host)
        g_string_append_printf(text, " on %s", host);
    if (json_is_number(elapsed))
        g_string_append_printf(text, " in %s", words_duration(json_number_value(elapsed)).text);
    if (reason && *reason)
        g_string_append_printf(text, " (%s)", reason);
    if (!isnan(fidelity))
        g_string_append_printf(text, ". Its replay has a fidelity of %.2f, 1 being exact", fidelity);
    bool only_recorded = run->recording && json_number_value(json_object_get(run->cost, "held_ns")) == 0;
    if (json_is_number(slowdown) && only_recorded)
        g_string_append_printf(text, ". It slowed the target by %s and held no thread",
                               words_percent(json_number_value(slowdown)).text);
    else if (json_is_number(slowdown))
        g_string_append_printf(text, ". It slowed the target by %s and held threads for %s",
                               words_percent(json_number_value(slowdown)).text,
                               words_duration(json_number_value(json_object_get(run->cost, "held_ns"))).text);
    if (json_is_number(probing) && !only_recorded)
        g_string_append_printf(text, ". Sampling, probes and causald's own work took %s",
                               words_percent(json_number_value(probing)).text);
    page_paragraph(page, STYLE_PLAIN, "  ", "%s.", text->str);
}

static void write_runs(struct page *page, const struct analysis *analysis, size_t max_rows)
{
    const struct profile *profile = analysis->profile;
    page_heading(page, profile->runs->len == 1 ? "Experiment"
                       : analysis->breakdowns  ? "Experiments"
                                               : "Experiments, pooled");
    for (size_t i = 0; i < MIN(profile->runs->len, max_rows); i++)
        write_run(page, profile->runs->pdata[i],
                  forecaster_fidelity(analysis->forecaster, profile->runs->pdata[i]));
    page_more(page, profile->runs->len, max_rows);
    ptr_array_foreach(const struct profile_void, row, profile->voids.rows)
        page_paragraph(page, STYLE_PLAIN, "  ", "%zu more did not count, because %s. [%s]", row->trials,
                       voids_cause(row->reason), row->reason);
}

int render_text(const struct analysis *analysis, const struct render_options *options, FILE *out,
                G_GNUC_UNUSED struct error *error)
{
    const struct profile *profile = analysis->profile;
    struct page page = page_on(out);
    size_t max_rows = options->all ? SIZE_MAX : LEADING_ROWS;

    bool job_first = analysis->breakdowns && analysis->forecaster->service->job && !options->endpoint;
    if (analysis->breakdowns && !job_first)
        text_service(&page, analysis, options);
    else if (analysis->results->len == 0)
        page_paragraph(&page, STYLE_BOLD, "", "There are no results. The warnings below say why.");
    for (size_t i = 0; analysis->results->len && !options->endpoint && i < profile->points.rows->len; i++) {
        const struct profile_point *point = profile->points.rows->pdata[i];
        if (analysis->breakdowns && (point->endpoint || point->capacity))
            continue;
        if (i > 0 || (analysis->breakdowns && !job_first))
            page_end_line(&page);
        text_ranking(&page, analysis, point, options->all ? SIZE_MAX : LEADING_RESULTS);
    }
    if (job_first) {
        page_end_line(&page);
        text_service(&page, analysis, options);
    }
    hosts_text(&page, analysis, max_rows);
    write_gpu(&page, profile, max_rows);
    write_runs(&page, analysis, max_rows);
    page_warnings(&page, "Warnings", profile);
    if (options->all)
        page_notes(&page, profile);
    return 0;
}
