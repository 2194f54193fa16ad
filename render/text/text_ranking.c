#include "render/text/text_ranking.h"

#include "analysis/nameless.h"
#include "render/remarks.h"
#include "render/words.h"

#include <math.h>

#define CURVE_CELLS 10
#define MAX_FINDINGS 5
#define LEADING_TREES 5
#define LEADING_LOCKS 5
#define LEAST_WAIT_NS (10.0 * NS_PER_MS)

/* The gain that a cell shows, or NAN past the speedups that were tried. */
static double cell_gain(const struct result *result, unsigned cell)
{
    unsigned step = 100 / CURVE_CELLS, last = result_last_speedup(result);
    return (cell - 1) * step < last ? result_gain_at(result, MIN(cell * step, last)).gain : NAN;
}

/* The gain that a full cell stands for. All the curves of a table share it. */
static double curve_scale(const GPtrArray *results)
{
    double scale = 10;
    ptr_array_foreach(const struct result, result, results)
        for (int cell = 1; cell <= CURVE_CELLS && result->verdict == VERDICT_GAIN; cell++)
            scale = fmax(scale, cell_gain(result, cell));
    return scale;
}

/* With a stride of 2, it draws every other cell. */
static char *draw_curve(const struct result *result, double scale, int stride)
{
    static const char *const bars[] = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    GString *drawing = g_string_new(NULL);
    for (int cell = stride; cell <= CURVE_CELLS; cell += stride) {
        double height = round(8 * cell_gain(result, cell) / scale);
        if (isnan(height))
            break;
        g_string_append(drawing, height < 0 ? "▾" : bars[(int)fmin(height, 8)]);
    }
    return g_string_free(drawing, FALSE);
}

static bool any_forecast(const GPtrArray *results)
{
    for (size_t i = 0; i < results->len; i++)
        if (((const struct result *)results->pdata[i])->forecast->len)
            return true;
    return false;
}

static double tail_gain(const struct result *result)
{
    const struct answer *forecast = result_forecast_at(result, result->common_speedup);
    return forecast && !result_rests_on_trials(result) ? forecast->p99.gain : NAN;
}

static bool any_tail(const GPtrArray *results)
{
    for (size_t i = 0; i < results->len; i++)
        if (isfinite(tail_gain(results->pdata[i])))
            return true;
    return false;
}

static bool is_open(const GPtrArray *results)
{
    return results->len && ((const struct result *)results->pdata[0])->open_load;
}

static const struct {
    enum style style;
    const char *note;
} verdicts[] = {
    [VERDICT_GAIN] = {STYLE_GOOD, ""},
    [VERDICT_UNCLEAR] = {STYLE_PLAIN, "unclear"},
    [VERDICT_NO_GAIN] = {STYLE_DIM, "no gain"},
    [VERDICT_WORSE] = {STYLE_BAD, "worse"},
};

/* What a row rests on is the last thing in it, and follows the verdict in short. */
static void write_basis(struct page *page, const struct result *result, enum style style, const char *note)
{
    bool disputed = result->check == CHECK_OVERRULED || result->check == CHECK_UPHELD;
    page_cell(page, disputed ? STYLE_NOTICE : STYLE_DIM, -9, "%s%s", words_basis(result),
              disputed ? "!" : "");
    page_cell(page, style, -7, "%s", result->levels_off_at ? "levels" : note);
}

static void write_row(struct page *page, const struct page_column *columns, const struct result *result,
                      size_t rank, double scale, bool marked, bool tails)
{
    enum style style = verdicts[result->verdict].style;
    g_autofree char *curve = draw_curve(result, scale, marked ? 2 : 1);
    page_cell(page, STYLE_DIM, 3, "%zu", rank % 1000);
    /* The name may take the room that the share leaves. */
    struct phrase share = words_share(result->location, result->sample_share);
    int share_width = (int)strlen(share.text);
    page_row_name(page, columns[2].width - columns[1].width - share_width, result->location->label);
    page_cell(page, STYLE_PLAIN, share_width, "%s", share.text);
    page_cell(page, style, 7, "%s%s", result->interpolated ? "≈" : "", words_gain(result->common.gain).text);
    page_cell(page, STYLE_PLAIN, 14, "%s", words_interval(result->common).text);
    if (tails)
        page_cell(page, style, 7, "%s", isnan(tail_gain(result)) ? "-" : words_gain(tail_gain(result)).text);
    else
        page_cell(page, style, columns[5].width, "%s", curve);
    if (marked)
        write_basis(page, result, style, verdicts[result->verdict].note);
    else if (result->levels_off_at)
        page_cell(page, STYLE_PLAIN, -10, "flat >%u%%", result->levels_off_at);
    else
        page_cell(page, style, -10, "%s", verdicts[result->verdict].note);
    page_end_line(page);
}

static void write_savings(struct page *page, const GPtrArray *results, size_t max_rows)
{
    static const struct page_column columns[] = {{"#", 3},          {"Location", -38},    {"Samples", 7},
                                                 {"CPU saved", 10}, {"95% interval", 14}, {0}};
    size_t rows = 0;
    page_titles(page, columns);
    ptr_array_foreach(const struct result, result, results) {
        if (!result->subject || subject_is_wait(result->subject) || ++rows > max_rows)
            continue;
        page_cell(page, STYLE_DIM, columns[0].width, "%zu", rows % 1000);
        page_row_name(page, columns[1].width, result->location->label);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", words_percent(result->sample_share).text);
        page_cell(page, STYLE_PLAIN, columns[3].width, "%s", words_percent(result->cpu_saved.gain).text);
        page_cell(page, STYLE_PLAIN, columns[4].width, "%s", words_interval(result->cpu_saved).text);
        page_end_line(page);
    }
    page_more(page, rows, max_rows);
}

/* Trials that check a forecast need the columns of the general table. */
static bool is_of_service(const GPtrArray *results)
{
    ptr_array_foreach(const struct result, result, results)
        if (result->tried->len || !(result->point->endpoint || result->point->capacity))
            return false;
    return results->len > 0;
}

static void write_service_table(struct page *page, const struct analysis *analysis, const GPtrArray *results,
                                size_t max_rows)
{
    const struct profile_point *point = ((const struct result *)results->pdata[0])->point;
    bool capacity = point->capacity;
    const struct page_column columns[] = {{"#", 3},
                                          {"Location", -27},
                                          {capacity ? "Samples" : "Own", 7},
                                          {capacity ? "Gain" : "Mean", 7},
                                          {"95% interval", 14},
                                          {point->throughput ? "A second"
                                           : capacity        ? "Capacity"
                                                             : "p99",
                                           8},
                                          {0}};
    page_titles(page, columns);
    for (size_t i = 0; i < MIN(results->len, max_rows); i++) {
        const struct result *result = results->pdata[i];
        enum style style = verdicts[result->verdict].style;
        struct phrase share =
            capacity ? words_share(result->location, result->sample_share) : words_percent(result->own_share);
        double last = capacity
                          ? NS_PER_S / analysis_cost_ns(analysis, point) / (1 - result->common.gain / 100)
                          : tail_gain(result);
        page_cell(page, STYLE_DIM, columns[0].width, "%zu", (i + 1) % 1000);
        page_row_name(page, columns[2].width - columns[1].width - (int)strlen(share.text),
                      result->location->label);
        page_cell(page, STYLE_PLAIN, (int)strlen(share.text), "%s", share.text);
        page_cell(page, style, columns[3].width, "%s", words_gain(result->common.gain).text);
        page_cell(page, STYLE_PLAIN, columns[4].width, "%s", words_interval(result->common).text);
        page_cell(page, style, columns[5].width, "%s",
                  !isfinite(last) ? "-" : (capacity ? words_count : words_gain)(last).text);
        page_cell(page, style, -8, "%s", result->indirect ? "queueing" : verdicts[result->verdict].note);
        page_end_line(page);
    }
}

static void write_table(struct page *page, const struct analysis *analysis, const GPtrArray *results,
                        size_t max_rows)
{
    if (is_of_service(results)) {
        write_service_table(page, analysis, results, max_rows);
        return;
    }
    if (is_open(results)) {
        write_savings(page, results, max_rows);
        return;
    }
    double scale = curve_scale(results);
    bool marked = any_forecast(results), tails = any_tail(results);
    const struct page_column columns[] = {
        {"#", 3},
        {"Location", tails    ? -20
                     : marked ? -22
                              : -23},
        {"Samples", 7},
        {tails ? "Mean" : "Gain", 7},
        {"95% interval", 14},
        {tails ? "p99" : "Curve", tails    ? 7
                                  : marked ? -CURVE_CELLS / 2
                                           : -CURVE_CELLS},
        {marked ? "Basis" : NULL, -9},
        {0},
    };
    page_titles(page, columns);
    for (size_t i = 0; i < MIN(results->len, max_rows); i++)
        write_row(page, columns, results->pdata[i], i + 1, scale, marked, tails);
    page_more(page, results->len, max_rows);
}

static bool all_trials_are_inconclusive(const GPtrArray *results)
{
    bool tried = false;
    ptr_array_foreach(const struct result, result, results) {
        if (result->check != CHECK_NONE && result->check != CHECK_INCONCLUSIVE)
            return false;
        tried |= result->check == CHECK_INCONCLUSIVE;
    }
    return tried;
}

static const char *explain_basis(const GPtrArray *results)
{
    for (size_t i = 0; i < results->len; i++) {
        enum check check = ((const struct result *)results->pdata[i])->check;
        if (check == CHECK_OVERRULED || check == CHECK_UPHELD)
            return " With ! they disagree, and a warning says which to believe.";
    }
    return all_trials_are_inconclusive(results) ? " Here they were too few, too noisy or too biased to tell."
                                                : "";
}

static void write_legend(struct page *page, const GPtrArray *results, size_t max_rows)
{
    bool interpolated = false;
    for (size_t i = 0; i < MIN(results->len, max_rows); i++)
        interpolated |= ((const struct result *)results->pdata[i])->interpolated;
    if (is_open(results))
        return;
    if (is_of_service(results))
        page_paragraph(
            page, STYLE_DIM, "    ",
            "Own: the part of the latency that is spent there. A gain includes what shorter queues "
            "bring. One marked \"queueing\" is mostly from other endpoints' time there.");
    else if (any_forecast(results))
        page_paragraph(page, STYLE_DIM, "    ",
                       "%sA forecast comes from replaying a recording, and is confirmed if trials agree.%s%s",
                       any_tail(results) ? "" : "Curve: the gain at 20%, 40% ... faster; ▾ is a loss. ",
                       explain_basis(results),
                       interpolated ? " A gain with ≈ draws on trials at other speedups." : "");
    else
        page_paragraph(page, STYLE_DIM, "    ",
                       "Curve: the gain at 10%%, 20%% ... faster, as far as tried; ▾ is a loss.%s",
                       interpolated ? " A gain with ≈ draws on trials at other speedups." : "");
}

static void write_plateau(struct page *page, const struct result *result)
{
    page_paragraph(
        page, STYLE_PLAIN, "  ", "%s gains %s when %u%% faster. Beyond that, something else is the limit.",
        result->location->label, words_percent(result_gain_at(result, result->levels_off_at).gain).text,
        result->levels_off_at);
}

static void write_hot(struct page *page, const struct result *result)
{
    double most = result->common.high;
    g_autofree char *gain =
        most < 0.05 ? g_strdup("nothing") : g_strdup_printf("%s at most", words_percent(most).text);
    page_paragraph(page, STYLE_PLAIN, "  ",
                   "%s has %.0f%% of the samples, but making it %u%% faster gains %s.",
                   result->location->label, result->sample_share, result->common_speedup, gain);
}

static void write_worse(struct page *page, const struct result *result)
{
    page_paragraph(page, STYLE_PLAIN, "  ",
                   "Making %s %u%% faster would cost %s more time. It probably contends with other "
                   "threads for a lock or a CPU.",
                   result->location->label, result->common_speedup, words_percent(-result->common.gain).text);
}

static bool levels_off(const struct result *result)
{
    return result->levels_off_at > 0;
}

static bool is_worse(const struct result *result)
{
    return result->verdict == VERDICT_WORSE;
}

static void write_findings(struct page *page, const GPtrArray *results)
{
    static const struct {
        const char *title;
        bool (*applies)(const struct result *result);
        void (*write)(struct page *page, const struct result *result);
    } findings[] = {
        {"Where the gain levels off", levels_off, write_plateau},
        {"Hot, but not worth optimising", words_is_hot_in_vain, write_hot},
        {"Worse when faster", is_worse, write_worse},
    };
    for (size_t kind = 0; kind < G_N_ELEMENTS(findings); kind++)
        for (size_t i = 0, found = 0; i < results->len && found < MAX_FINDINGS; i++) {
            if (!findings[kind].applies(results->pdata[i]))
                continue;
            if (found++ == 0)
                page_heading(page, findings[kind].title);
            findings[kind].write(page, results->pdata[i]);
        }
}

/* A call is described once, and the leader's has been in the answer. */
static void write_waits(struct page *page, const struct analysis *analysis, const GPtrArray *results,
                        size_t max_rows)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL); /* by call, the label of its row */
    for (size_t i = 0, found = 0; i < MIN(results->len, max_rows) && !is_open(results); i++) {
        const struct result *result = results->pdata[i];
        void *call = (void *)breakdowns_call(analysis->breakdowns, result->point, result->location).expense;
        const char *earlier = g_hash_table_lookup(told, call);
        g_autofree char *remark = earlier ? NULL : remarks_wait(analysis, result) ?: remarks_repeated_call(analysis, result);
        if (earlier && g_str_equal(result->location->kind, "wait"))
            remark = g_strdup_printf("is the call that %s repeats.", earlier);
        if (call && !earlier)
            g_hash_table_insert(told, call, (char *)result->location->label);
        if (!remark || (call && i == 0 && result->verdict == VERDICT_GAIN))
            continue;
        if (found++ == 0)
            page_heading(page, "What the waits are for");
        page_paragraph(page, STYLE_PLAIN, "  ", "%s %s", result->location->label, remark);
    }
}

static void write_nameless(struct page *page, const struct analysis *analysis, const GPtrArray *results)
{
    g_autoptr(GPtrArray) remedies = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < results->len; i++) {
        const struct profile_location *location = ((const struct result *)results->pdata[i])->location;
        if (!nameless_is(location))
            continue;
        if (!remedies->len)
            page_heading(page, "Functions without a name");
        g_autofree char *remark = remarks_nameless(analysis, location), *remedy = remarks_naming(location);
        if (remark)
            page_paragraph(page, STYLE_PLAIN, "  ", "%s %s", location->label, remark);
        /* Trees come last, and do not know their package. */
        bool told = remedies->len && g_str_equal(location->kind, "tree");
        if (!told && !g_ptr_array_find_with_equal_func(remedies, remedy, g_str_equal, NULL))
            g_ptr_array_add(remedies, g_steal_pointer(&remedy));
    }
    for (guint i = 0; i < remedies->len; i++)
        page_paragraph(page, STYLE_PLAIN, "  ", "%s", (char *)remedies->pdata[i]);
}

static void write_limits(struct page *page, const struct analysis *analysis,
                         const struct profile_point *point, size_t max_rows)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    ptr_array_foreach(const struct lock, lock, analysis->waiting->locks) {
        g_autofree char *name = remarks_lock_name(lock), *remark = remarks_lock(lock, point);
        /* A forecast says which waits matter. Beside it, brief ones and those of nameless code only distract.
         */
        if (!lock->calls || !analysis->forecaster || max_rows == SIZE_MAX ||
            (lock->calls->wait_ns >= LEAST_WAIT_NS && !strstr(lock->calls->site, "+0x")))
            g_ptr_array_add(rows, g_strjoin(" ", name, remark, NULL));
    }
    if (rows->len)
        page_heading(page, "Locks and waits");
    for (size_t i = 0; i < MIN(rows->len, max_rows); i++)
        page_paragraph(page, STYLE_PLAIN, "  ", "%s", (char *)rows->pdata[i]);
    page_more(page, rows->len, max_rows);
    g_autofree char *cpus = analysis->forecaster && !point->endpoint ? remarks_cpus(analysis, point) : NULL;
    if (!cpus)
        return;
    page_heading(page, "More CPUs");
    page_paragraph(page, STYLE_PLAIN, "  ", "%s", cpus);
}

/* They may be a screen or two further down. */
static void write_pointer_to_warnings(struct page *page, const struct profile *profile)
{
    const struct profile_warning *first =
        profile->warnings.rows->len ? profile->warnings.rows->pdata[0] : NULL;
    if (first && !first->is_note)
        page_paragraph(page, STYLE_NOTICE, "", "Mind the warning %s, at the end.", first->code);
}

/* A service's report has many parts, and no room for rows that bring nothing. */
static size_t rows_worth_showing(const GPtrArray *results, size_t max_rows)
{
    size_t rows = MIN(results->len, max_rows);
    while (max_rows != SIZE_MAX && is_of_service(results) && rows > 1 &&
           ((const struct result *)results->pdata[rows - 1])->verdict == VERDICT_NO_GAIN)
        rows--;
    return rows < MIN(results->len, max_rows) ? rows : max_rows;
}

static GPtrArray *results_for(const GPtrArray *all, const struct profile_point *point)
{
    GPtrArray *results = g_ptr_array_new();
    for (size_t i = 0; i < all->len; i++)
        if (((const struct result *)all->pdata[i])->point == point)
            g_ptr_array_add(results, all->pdata[i]);
    return results;
}

static void write_route(struct page *page, const GArray *route)
{
    static const struct page_column columns[] = {{"From", 9}, {"For", 8}, {"Share", 6}, {"Step", -52}, {0}};
    page_heading(page, "The path that limits the job");
    page_titles(page, columns);
    array_foreach(const struct stretch, stretch, route) {
        g_autofree char *name = remarks_stretch(stretch);
        page_cell(page, STYLE_DIM, columns[0].width, "%.2f s", stretch->start_ns / NS_PER_S);
        page_cell(page, STYLE_PLAIN, columns[1].width, "%s", words_duration(stretch->ns).text);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", words_percent(stretch->share).text);
        page_name_cell(page, -columns[3].width, name);
        page_end_line(page);
    }
}

void text_ranking_table(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                        size_t max_rows)
{
    g_autoptr(GPtrArray) results = results_for(analysis->results, point);
    if (results->len)
        write_table(page, analysis, results, rows_worth_showing(results, max_rows));
}

static void write_rows(struct page *page, const struct analysis *analysis, const GPtrArray *results,
                       size_t max_rows)
{
    if (results->len == 0)
        return;
    max_rows = rows_worth_showing(results, max_rows);
    write_pointer_to_warnings(page, analysis->profile);
    page_end_line(page);
    g_autofree char *caption = words_caption(analysis, results->pdata[0]);
    page_paragraph(page, STYLE_PLAIN, "", "%s", caption);
    page_end_line(page);
    write_table(page, analysis, results, max_rows);
    write_legend(page, results, max_rows);
    write_waits(page, analysis, results, max_rows);
    write_findings(page, results);
}

void text_ranking_rows(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                       size_t max_rows)
{
    g_autoptr(GPtrArray) results = results_for(analysis->results, point);
    write_rows(page, analysis, results, max_rows);
}

void text_ranking_rest(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                       size_t max_rows)
{
    g_autoptr(GPtrArray) results = results_for(analysis->results, point);
    g_autoptr(GPtrArray) trees = results_for(analysis->trees, point);
    bool all = max_rows == SIZE_MAX;
    if (results->len == 0)
        return;
    write_limits(page, analysis, point, all ? max_rows : LEADING_LOCKS);
    for (guint i = trees->len; !all && i-- > 0;) {
        const struct result *tree = trees->pdata[i];
        if (tree->subject->wraps || tree->indirect || tree->subject->overlaps ||
            (tree->verdict == VERDICT_NO_GAIN && !tree->open_load))
            g_ptr_array_remove_index(trees, i);
    }
    size_t max_trees = all ? max_rows : MIN(max_rows / 2, LEADING_TREES);
    if (trees->len) {
        page_heading(page, "Functions with all that they call (these overlap)");
        write_table(page, analysis, trees, max_trees);
    }
    g_ptr_array_set_size(results, (gint)MIN(results->len, max_rows));
    for (size_t i = 0; i < MIN(trees->len, max_trees); i++)
        g_ptr_array_add(results, trees->pdata[i]);
    write_nameless(page, analysis, results);
}

static void write_job(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                      size_t max_rows)
{
    g_autoptr(GPtrArray) steps = results_for(analysis->results, point);
    g_autoptr(GPtrArray) programs = results_for(analysis->trees, point);
    g_autoptr(GPtrArray) code = g_ptr_array_new();
    for (guint i = steps->len; i-- > 0;)
        if (!g_str_equal(((const struct result *)steps->pdata[i])->location->kind, "process"))
            g_ptr_array_insert(code, 0, g_ptr_array_remove_index(steps, i));
    size_t few = max_rows == SIZE_MAX ? max_rows : LEADING_LOCKS;
    write_rows(page, analysis, steps, max_rows);
    if (analysis->route->len)
        write_route(page, analysis->route);
    if (programs->len) {
        page_heading(page, "Programs, each with all of its steps");
        write_table(page, analysis, programs, few);
    }
    if (code->len) {
        page_heading(page, "Code and waits within the steps");
        write_table(page, analysis, code, few);
    }
    write_limits(page, analysis, point, few);
}

void text_ranking(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                  size_t max_rows)
{
    g_autofree char *answer = remarks_answer(analysis, point);
    page_paragraph(page, STYLE_BOLD, "", "%s", answer);
    if (analysis->route) {
        write_job(page, analysis, point, max_rows);
        return;
    }
    text_ranking_rows(page, analysis, point, max_rows);
    text_ranking_rest(page, analysis, point, max_rows);
}
