/* Coz's files with wild trials in them. */
#include "tests/unit/report/support.h"

static void add_trial(GString *text, int speedup, double duration_ms, int passes)
{
    g_string_append_printf(text,
                           "experiment\tselected=a.c:1\tspeedup=%.2f\tduration=%.0f\tselected-samples=%d\n"
                           "throughput-point\tname=step\tdelta=%d\n",
                           speedup / 100.0, duration_ms * 1e6, 500, passes);
}

/* The line is all of the work, and trials last 500 ms. Each wild one is a speedup, its passes, and its length
 * in thousandths of the usual. */
static json_t *report_with(const int (*wild)[3], size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        add_trial(text, wild[i][0], (500 - 4.9 * wild[i][0]) * (wild[i][2] ?: 1000) / 1000, wild[i][1]);
    for (int i = 0; i < 120; i++) {
        int speedup = i % 2 ? 0 : (int[]){20, 50, 100}[i % 3];
        add_trial(text, speedup, 500 - 4.9 * speedup, 98 + i % 5);
    }
    return report_of(text->str);
}

static void expect_true_gains(const json_t *report)
{
    expect_near(report, "results.0.points.0.gain", 19.6, 0.5);
    expect_near(report, "results.0.points.1.gain", 49, 0.5);
    expect_near(report, "results.0.points.2.gain", 98, 0.1);
}

Test(wild_trials, a_large_gain_is_none)
{
    json_auto_t *report = report_with(NULL, 0);
    expect_true_gains(report);
    cr_expect_null(warning_in(report, "wild-trials"));
}

Test(wild_trials, are_left_out_at_any_speedup_and_size)
{
    static const int wild[][3] = {{50, 9000000}, {0, 7000000}, {100, 50000}, {20, 12000}, {0, 6000},
                                  {50, 3000},    {20, 1500},   {0, 800},     {50, 400}};
    json_auto_t *report = report_with(wild, G_N_ELEMENTS(wild));
    expect_true_gains(report);
    cr_expect(g_str_has_prefix(warning_in(report, "wild-trials"), "Left out 9 trials"));
    cr_expect_null(warning_in(report, "noisy"));
}

Test(wild_trials, so_are_slow_ones_too_many_for_pauses_and_impossibly_short_ones)
{
    static const int wild[][3] = {{0, 1, 60000},  {0, 1, 60000},   {0, 0, 60000},   {0, 100, 4000},
                                  {0, 100, 9000}, {0, 100, 25000}, {20, 100, 7000}, {50, 9, 30000},
                                  {50, 100, 1},   {20, 100, 50}};
    json_auto_t *report = report_with(wild, G_N_ELEMENTS(wild));
    expect_true_gains(report);
}

Test(wild_trials, slow_ones_that_keep_coming_count)
{
    int habit[24][3];
    for (size_t i = 0; i < G_N_ELEMENTS(habit); i++)
        memcpy(habit[i], (int[]){i % 2 ? 0 : 50, 100, 10000}, sizeof(*habit));
    json_auto_t *report = report_with((const int(*)[3])habit, G_N_ELEMENTS(habit));
    cr_expect_null(warning_in(report, "wild-trials"));
    expect_near(report, "results.0.points.1.trials", 32, 0);
}

Test(wild_trials, a_negative_duration_gets_the_remedy_for_its_cause)
{
    static const struct {
        int other, wrapped;
        const char *remedy;
    } cases[] = {{90, 90, "smaller --fixed-speedup"}, {50, 100, "are not affected"}, {50, 0, "is damaged"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        add_trial(text, 0, 500, 100);
        add_trial(text, cases[i].other, 300, 100);
        add_trial(text, cases[i].wrapped, 0x1p64 / 1e6, 100);
        json_auto_t *report = report_of(text->str);
        cr_expect(strstr(warning_in(report, "wrapped-duration"), cases[i].remedy));
    }
}
