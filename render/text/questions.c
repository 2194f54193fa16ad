#include "render/questions.h"

#include "render/remarks.h"
#include "render/text/terminal.h"
#include "render/words.h"

#include <math.h>

static void write_answer(struct page *page, const struct profile_point *point, const struct answer *answer,
                         bool open_load)
{
    struct estimate gain = answer->gain;
    if (isnan(gain.gain)) {
        page_paragraph(page, STYLE_PLAIN, "", "%s was not passed while recording.", point->label);
        return;
    }
    g_autofree char *measure = words_measure(point);
    page_paragraph(page, STYLE_BOLD, "", "Gain in %s: %s (%s).", measure, words_gain(gain.gain).text,
                   words_interval(gain).text);
    if (open_load)
        page_paragraph(page, STYLE_PLAIN, "  ",
                       "The load sets this throughput, so only latency and CPU time can fall.");
    else if (words_is_rate(point) && gain.gain < 99)
        page_paragraph(page, STYLE_PLAIN, "  ", "Throughput would change by %s.",
                       words_gain(words_throughput(gain.gain)).text);
    if (!isnan(answer->p99.gain))
        page_paragraph(page, STYLE_PLAIN, "  ", "At the 99th percentile: %s (%s).",
                       words_gain(answer->p99.gain).text, words_interval(answer->p99).text);
}

void whatif_text(const struct analysis *analysis, const struct inquiry *inquiry, FILE *out)
{
    struct page page = page_on(out);
    ptr_array_foreach(const struct profile_point, point, analysis->profile->points.rows)
        write_answer(&page, point, &inquiry->answers[point->index],
                     limits_load_is_open(analysis->forecaster, point));
    if (inquiry->cpu_saved.gain > 0)
        page_paragraph(&page, STYLE_PLAIN, "", "The same work would need %s less CPU time (%s).",
                       words_percent(inquiry->cpu_saved.gain).text, words_interval(inquiry->cpu_saved).text);
    if (inquiry->cpus)
        page_paragraph(&page, STYLE_PLAIN, "", "%s", REMARKS_CPUS_CAVEAT);
}

void plan_text(const struct plan *plan, const struct profile_point *point, double goal, double speedup,
               FILE *out)
{
    static const struct page_column columns[] = {
        {"#", 4}, {"Location", -44}, {"Gain so far", 11}, {"95% interval", 16}, {0}};
    struct page page = page_on(out);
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
