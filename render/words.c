#include "render/words.h"

#include <math.h>

#define HOT_SHARE 10.0

static G_GNUC_PRINTF(1, 2) struct phrase phrase(const char *format, ...)
{
    struct phrase made;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(made.text, sizeof(made.text), format, arguments);
    va_end(arguments);
    return made;
}

/* Figures are rounded as the JSON report's are and then again, halves away from zero. The page can do just
 * the same with that report, and so shows the same digits. Nothing reads "-0.0". */
static double rounded(double value, int decimals)
{
    double scale = pow(10, decimals);
    return round(round(value * 1000) / 1000 * scale) / scale + 0.0;
}

static double three_digits(double value)
{
    return fabs(value) < 1 ? value : rounded(value, (fabs(value) < 100) + (fabs(value) < 10));
}

struct phrase words_count(double count)
{
    if (fabs(count) >= 1e15)
        return phrase("%.0e", count);
    if (fabs(count) >= 1e9)
        return phrase("%.1fG", count / 1e9);
    if (fabs(count) >= 1e6)
        return phrase("%.1fM", count / 1e6);
    return count < 100 && count != floor(count) ? phrase("%.3g", three_digits(count))
                                                : phrase("%.0f", rounded(count, 0));
}

struct phrase words_duration(double ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(units) && fabs(ns) >= 999.5; unit++)
        ns /= 1000;
    return phrase(fabs(ns) >= 999.5 && fabs(ns) < 1e6 ? "%.0f %s" : "%.3g %s", three_digits(ns), units[unit]);
}

static struct phrase figure(double value, int decimals)
{
    return fabs(value) < 1e6 ? phrase("%.*f", decimals, rounded(value, decimals)) : words_count(value);
}

static struct phrase tenths(double value)
{
    return figure(value, fabs(rounded(value, 1)) < 100);
}

struct phrase words_percent(double percent)
{
    return phrase("%s%%", tenths(percent).text);
}

struct phrase words_gain(double gain)
{
    return phrase("%s%s%%", rounded(gain, 1) > 0 ? "+" : "", tenths(gain).text);
}

struct phrase words_share(const struct profile_location *location, double share)
{
    if (g_str_equal(location->kind, "wait"))
        return phrase("-");
    if (g_str_equal(location->kind, "gpu") && share == 0)
        return phrase("GPU");
    return location->uncounted ? phrase("unknown") : words_percent(share);
}

struct phrase words_interval(struct estimate estimate)
{
    if (isnan(estimate.low))
        return phrase("too few trials");
    return phrase("%s to %s", tenths(estimate.low).text, tenths(estimate.high).text);
}

bool words_is_runtime_lock(const struct profile_location *wait)
{
    return g_str_has_prefix(wait->function ?: "", "waiting for ");
}

const char *words_kind(const struct profile_point *point)
{
    return point->latency ? "latency" : "throughput";
}

bool words_is_rate(const struct profile_point *point)
{
    return !point->latency && !point->end_to_end;
}

char *words_measure(const struct profile_point *point)
{
    if (point->capacity && !point->throughput)
        return g_strdup("the time for each request at capacity");
    if (point->end_to_end || point->whole_work)
        return g_strdup(point->end_to_end ? "the command's run time" : "the time for the program's work");
    return g_strconcat(point->latency ? "the mean latency of " : "the time for each ", point->label, NULL);
}

const char *words_basis(const struct result *result)
{
    if (result->check == CHECK_CONFIRMED || result->check == CHECK_REPLACED)
        return "confirmed";
    return result_rests_on_trials(result) ? "trials" : "forecast";
}

bool words_is_hot_in_vain(const struct result *result)
{
    return result->verdict == VERDICT_NO_GAIN && !result->open_load && result->sample_share >= HOT_SHARE;
}

double words_throughput(double gain)
{
    return gain < 100 ? 100 * gain / (100 - gain) : INFINITY;
}

static struct phrase amount(double value, double low, double high)
{
    int decimals = value < 10 || high - low < 2;
    if (isinf(high))
        return phrase("%s%% or more", figure(low, 0).text);
    return phrase("%s%% (%s to %s)", figure(value, decimals).text, figure(low, decimals).text,
                  figure(high, decimals).text);
}

char *words_effect(const struct profile_point *point, struct estimate gain)
{
    bool as_time = !words_is_rate(point) || point->whole_work || gain.low >= 100;
    struct phrase by = as_time ? amount(gain.gain, gain.low, gain.high)
                               : amount(words_throughput(gain.gain), words_throughput(gain.low),
                                        words_throughput(gain.high));
    if (point->capacity && !point->throughput && !as_time)
        return g_strdup_printf("raise capacity by %s", by.text);
    if (point->one_of_several || point->endpoint)
        return g_strdup_printf("%s of %s by %s",
                               point->latency ? "cut the latency"
                               : as_time      ? "cut the time"
                                              : "raise the throughput",
                               point->label, by.text);
    const char *effect = point->latency ? "cut latency" : as_time ? "cut the time" : "raise throughput";
    return g_strdup_printf("%s by %s", effect, by.text);
}

/* Ranking may go beyond the speedups that were tried, but a promise should not. */
static unsigned promised_speedup(const struct result *result)
{
    unsigned speedup = MIN(result->common_speedup, result_last_speedup(result));
    return result_gain_at(result, speedup).low > 0 ? speedup : result->common_speedup;
}

char *words_promise(const struct result *result)
{
    unsigned speedup = promised_speedup(result);
    struct estimate gain =
        speedup == result->common_speedup ? result->common : result_gain_at(result, speedup);
    g_autofree char *effect = words_effect(result->point, gain);
    return g_strdup_printf("Making %s %u%% %s would %s.", result->location->label, speedup,
                           g_str_equal(result->location->kind, "wait") ? "shorter" : "faster", effect);
}

/* It converts the very figure that the promise does. */
static void append_conversion(GString *text, const struct result *leader)
{
    bool open_ended = leader->common.high >= 100;
    double gain = open_ended ? leader->common.low : leader->common.gain;
    if (!words_is_rate(leader->point) || leader->verdict != VERDICT_GAIN || gain >= 100 ||
        promised_speedup(leader) != leader->common_speedup)
        return;
    g_string_append_printf(text, " A gain of %s%s is %s more %s.", words_percent(gain).text,
                           open_ended ? ", the low end of the first interval," : "",
                           words_percent(words_throughput(gain)).text,
                           leader->point->capacity && !leader->point->throughput ? "capacity" : "throughput");
}

char *words_caption(const struct analysis *analysis, const struct result *leader)
{
    const struct profile_point *point = leader->point;
    double cost_ns = analysis_cost_ns(analysis, point);
    if (leader->open_load)
        return g_strdup_printf(
            "CPU saved is how much less CPU time %s would need if the location took %u%% less time.",
            point->whole_work || point->end_to_end ? "the same work" : point->label, leader->common_speedup);
    GString *text = g_string_new("Gain is how much ");
    if (point->latency)
        g_string_append_printf(text, "the mean latency of %s (now %s) would fall", point->label,
                               words_duration(cost_ns).text);
    else if (point->capacity)
        g_string_append_printf(text, "less time each request would take%s",
                               point->throughput ? "" : " at capacity,");
    else if (point->whole_work)
        g_string_append(text, "less time the program's work would take");
    else if (point->end_to_end && isnan(cost_ns))
        g_string_append(text, "less time a run of the command would take");
    else if (point->end_to_end)
        g_string_append_printf(text, "less time a run of the command (now %s) would take",
                               words_duration(cost_ns).text);
    else if (isnan(cost_ns))
        g_string_append_printf(text, "less time each %s would take", point->label);
    else
        g_string_append_printf(text, "less time each %s (now %s a second) would take", point->label,
                               words_count(NS_PER_S / cost_ns).text);
    g_string_append_printf(text, " if the location took %u%% less time.", leader->common_speedup);
    append_conversion(text, leader);
    const struct answer *forecast = result_forecast_at(leader, leader->common_speedup);
    if (!result_rests_on_trials(leader) && forecast && isfinite(forecast->p99.gain))
        g_string_append_printf(text,
                               " The 99th percentile, p99, is now %s; there the first row gains %s (%s).",
                               words_duration(limits_p99_ns(analysis->forecaster, point)).text,
                               words_gain(forecast->p99.gain).text, words_interval(forecast->p99).text);
    return g_string_free(text, false);
}
