#include "analysis/regressions.h"
#include "tests/unit/report/support.h"

enum {
    ENDPOINTS = 12,
    REQUESTS = 4000,
    PAIRS = 100
};

static double exponential(GRand *random)
{
    return -log(1 - g_rand_double(random));
}

/* One queue at half load, for endpoints of falling rates. The first one's own time is `slower` times as long.
 */
static void serve(GRand *random, double slower, struct latencies *found)
{
    struct endpoint endpoints[ENDPOINTS];
    for (int i = 0; i < ENDPOINTS; i++)
        endpoints[i] = (struct endpoint){.requests = g_array_new(false, false, sizeof(struct served))};
    double at = 0, free_at = 0;
    for (int i = 0; i < REQUESTS; i++) {
        int which = (int)(ENDPOINTS * pow(g_rand_double(random), 2));
        at += 2 * exponential(random);
        free_at = fmax(at, free_at) + exponential(random);
        struct served served = {1e6 * at, 1e6 * (free_at - at) * (which ? 1 : slower), .count = 1,
                                .weight = 1};
        g_array_append_val(endpoints[which].requests, served);
    }
    for (int i = 0; i < ENDPOINTS; i++) {
        found[i] = latencies_of_endpoint(&endpoints[i]);
        g_array_unref(endpoints[i].requests);
    }
}

struct alarms {
    unsigned gate,
        of_first;   /* pairs of profiles in which the gate failed, and did so for the first endpoint */
    unsigned plain; /* in which some figure's own interval said that it was worse */
};

static void compare_pair(GRand *random, double slower, double percent, struct alarms *alarms)
{
    struct latencies old[ENDPOINTS], new[ENDPOINTS];
    serve(random, 1, old);
    serve(random, slower, new);
    struct comparison all[ENDPOINTS];
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    bool plain = false;
    for (int i = 0; i < ENDPOINTS; i++) {
        GArray *before = old[i].pieces, *after = new[i].pieces;
        all[i] = (struct comparison){.pieces = MIN(before->len, after->len),
                                     .figures = {{.same_load = latencies_mean_gain(&old[i], &new[i])},
                                                 {.same_load = latencies_gain(old[i].p50, new[i].p50)},
                                                 {.same_load = latencies_gain(old[i].p99, new[i].p99)}}};
        for (enum figure figure = 0; figure < FIGURES; figure++)
            plain |= all[i].figures[figure].same_load.high < -percent;
        g_ptr_array_add(points, &all[i]);
        g_array_unref(before);
        g_array_unref(after);
    }
    g_autoptr(GArray) worse = regressions_find(&(struct comparisons){.points = points}, percent);
    alarms->plain += plain;
    alarms->gate += worse->len > 0;
    alarms->of_first += worse->len && g_array_index(worse, struct regression, 0).comparison == all;
}

static struct alarms compare_pairs(double slower, double percent)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct alarms alarms = {0};
    for (int i = 0; i < PAIRS; i++)
        compare_pair(random, slower, percent, &alarms);
    return alarms;
}

Test(regressions, an_unchanged_service_passes_however_many_figures_it_has)
{
    struct alarms alarms = compare_pairs(1, 0);
    cr_expect_geq(alarms.plain, 15, "%u", alarms.plain);
    cr_expect_leq(alarms.gate, 5, "%u", alarms.gate);
}

Test(regressions, one_endpoint_that_takes_twice_as_long_fails)
{
    cr_expect_geq(compare_pairs(2, 10).of_first, 95);
    cr_expect_eq(compare_pairs(2, 120).gate, 0);
}

/* Student's t for 15 degrees of freedom is 2.131 at 2.5%, and 3.286 at a tenth of that. */
Test(regressions, an_interval_widens_with_the_number_of_figures)
{
    struct estimate none = {NAN, NAN, NAN, 0};
    struct comparison slower = {
        .pieces = 16,
        .figures = {{.same_load = {-50, -70, -30, 0}}, {.same_load = none}, {.same_load = none}}};
    struct comparison same = {.figures = {{.same_load = {0, -1, 1, 0}}}};
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    g_ptr_array_add(points, &slower);
    g_autoptr(GArray) alone = regressions_find(&(struct comparisons){.points = points}, 0);
    for (int i = 0; i < 3; i++)
        g_ptr_array_add(points, &same);
    g_autoptr(GArray) among_ten = regressions_find(&(struct comparisons){.points = points}, 0);
    cr_assert(alone->len == 1 && among_ten->len == 1);
    cr_expect_float_eq(g_array_index(alone, struct regression, 0).percent, 30, 1e-6);
    cr_expect_float_eq(g_array_index(among_ten, struct regression, 0).percent,
                       150 * pow(1.3 / 1.5, 3.286 / 2.131) - 100, 0.02);
}

Test(regressions, requests_answered_together_count_each)
{
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(struct served));
    for (int i = 0; i < 400; i++)
        g_array_append_val(requests, ((struct served){i, i % 4 ? 100 : 300, .count = i % 4 ? 1 : 9,
                                                      .weight = i % 4 ? 1 : 9}));
    struct latencies latencies = latencies_of_endpoint(&(struct endpoint){.requests = requests});
    cr_expect_eq(latencies.count, 1200);
    cr_expect_eq(latencies.p50.ns, 300);
    g_array_unref(latencies.pieces);
}
