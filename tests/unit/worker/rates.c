/* The rates that `causalctl points` gives. */
#include "daemon/worker/progress/rates.h"

#include <criterion/criterion.h>
#include <math.h>

/* A pass needs `work_ns` and pays `cost_ns`, of which `charged` is known. The probe keeps the target busy. */
static struct rate_estimate count_dear(double work_ns, double cost_ns, double charged, double busy_cpus)
{
    struct rate rate = {.dear = true};
    for (int i = 0; i < 10; i++) {
        double passes = 1e6 / (work_ns + cost_ns);
        rate_add(&rate, (struct rate_window){passes, 1e6, 1e6, passes * cost_ns * charged});
        rate_add(&rate, (struct rate_window){.length_ns = 1e6});
    }
    return rate_estimate(&rate, busy_cpus);
}

Test(rates, a_dear_probe_does_not_lower_the_rate)
{
    cr_expect_float_eq(count_dear(2000, 6000, 1, 1).rate, 500000, 1);
    cr_expect_float_eq(count_dear(2000, 6000, 1, 0.25).rate, 125000, 1, "a service that is mostly idle");
}

Test(rates, the_interval_covers_an_error_in_the_cost)
{
    for (int work_ns = 10; work_ns < 100000; work_ns *= 2)
        for (int pct = 85; pct <= 115; pct += 15) {
            struct rate_estimate found = count_dear(work_ns, 6000, pct / 100.0, 1);
            cr_expect(found.low < 1e9 / work_ns && found.high > 1e9 / work_ns, "%d ns, %d%%: %g to %g",
                      work_ns, pct, found.low, found.high);
            cr_expect(work_ns < 6000 || found.high < 2 * found.low, "%d ns", work_ns);
        }
}

Test(rates, windows_that_differ_widen_the_interval)
{
    struct rate steady = {0}, changing = {0};
    for (int i = 0; i < 10; i++) {
        rate_add(&steady, (struct rate_window){.passes = 50, .length_ns = 1e8});
        rate_add(&changing, (struct rate_window){.passes = 100 * (i % 2), .length_ns = 1e8});
    }
    cr_expect_float_eq(rate_estimate(&steady, 1).low, 500, 1);
    cr_expect_float_eq(rate_estimate(&changing, 1).rate, 500, 1);
    cr_expect_float_eq(rate_estimate(&changing, 1).low, 123, 1);
}
