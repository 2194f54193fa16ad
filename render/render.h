/* The formats that a report is written in. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/plan.h"

#include <stdio.h>

#define REPORT_VERSION 1

struct render_options {
    bool all;                         /* text: every row, not just the leading ones */
    const char *source_dir;           /* html: where else to look for source files; may be NULL */
    const struct breakdown *endpoint; /* text and json: the only one to tell of; or NULL */
};

typedef int render_fn(const struct analysis *analysis, const struct render_options *options, FILE *out,
                      struct error *error);

render_fn render_text, render_json, render_html, render_coz, render_pprof, render_otlp, render_folded;

/* Fails for a profile without stacks. */
int render_need_samples(const struct profile *profile, struct error *error);

/* A sum as an integer, held within what one can store. */
int64_t render_whole(double value);

/* The JSON report (docs/report-json.md), which the HTML page is drawn from too. */
json_t *render_document(const struct analysis *analysis);
json_t *render_warnings_json(const struct profile *profile);
json_t *render_plan_json(const struct plan *plan, const struct profile_point *point, double goal,
                         double speedup);
json_t *render_estimate_json(unsigned speedup, struct estimate estimate);
json_t *render_gain_json(struct estimate estimate);
json_t *render_tail_json(const struct answer *answer); /* null for NULL, or without a 99th percentile */
json_t *render_number(double value);                   /* rounded; null for NAN */
json_t *render_remark(char *text);                     /* takes the text; null for NULL */
void render_dump(const json_t *document, FILE *out);
