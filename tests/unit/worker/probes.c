/* Which kind of probe a point gets. */
#include "tests/unit/worker/fake.h"

#define FIVE_POINTS "'progress': ['tick', 'tock', 'hot', 'cold', 'main'], 'only': ['hot']"

Test(probes, a_point_gets_no_trap_that_it_can_do_without)
{
    fake_run("{'method': 'auto', 'duration_ns': 20000000000, " TRY_HOT "}");
    cr_expect_gt(fake_trials(NULL), 0, "%s", fake_end("reason"));
    cr_expect_eq(fake.traps_placed[PROGRAM_PROGRESS], 0);
    cr_expect_gt(fake.traps_placed[PROGRAM_CALL], 0);
}

Test(probes, traps_count_what_breakpoints_cannot)
{
    fake_run("{" FIVE_POINTS "}");
    cr_expect_gt(fake_trials(NULL), 0, "%s", fake_end("reason"));
    cr_expect_gt(fake.traps_placed[PROGRAM_PROGRESS], 0);
}

Test(probes, a_program_that_can_copy_its_code_gets_no_trap_at_all)
{
    fake.program = "actor-copier";
    fake.breakpoint_cost_ns = 100 * NS_PER_US;
    fake_run("{" TRY_HOT ", 'max_slowdown_pct': 100}");
    cr_expect_float_eq(fake_gain("hot", 0), 30, 1, "%s", fake_end("reason"));
    cr_expect_eq(fake.traps_placed[PROGRAM_PROGRESS] + fake.traps_placed[PROGRAM_CALL], 0);
    cr_expect_eq(fake_warned("calls-unprobed"), 1);
}

Test(probes, such_a_program_is_refused_where_breakpoints_will_not_do)
{
    fake.program = "actor-copier";
    fake_run("{" FIVE_POINTS "}");
    expect_reason("if it copied its code");
    cr_expect_eq(fake.traps_placed[PROGRAM_PROGRESS], 0);
}
