/* From frames that are marked as spinning to the report. */
#include "base/json.h"
#include "tests/unit/report/recorded.h"

static json_t *report_with_spinning(const struct recorded *recorded)
{
    g_autofree char *text = recorded_profile(recorded);
    g_auto(GStrv) parts = g_strsplit(text, "\"function\":\"poll\",\"file\"", -1);
    g_autofree char *marked = g_strjoinv("\"spins\":true,\"function\":\"poll\",\"file\"", parts);
    return report_of(marked);
}

Test(spinning, is_slack_and_no_advice)
{
    auto_json report = report_with_spinning(&(struct recorded){
        .functions = {{"pack", NULL, 1, 1400}, {"poll", NULL, 1, 600}, {"parse", NULL, 2, 2000}}});
    expect_text(report, "results.0.location", "parse");
    expect_near(report, "results.0.ranked_by.gain", 30, 1);
    expect_near(report, "results.1.ranked_by.gain", 0, 1);
    cr_expect_null(warning_in(report, "spinning"));
}

Test(spinning, for_something_unseen_widens_the_interval_and_warns)
{
    auto_json report = report_with_spinning(&(struct recorded){.functions = {{"pack", NULL, 1, 1000},
                                                                             {"poll", NULL, 1, 1000},
                                                                             {"pack", NULL, 2, 1000},
                                                                             {"poll", NULL, 2, 1000}}});
    const json_t *pack =
        at(report, g_str_equal(json_member_text(at(report, "results.0"), "location"), "pack") ? "results.0"
                                                                                              : "results.1");
    expect_near(pack, "ranked_by.gain", 25, 1);
    cr_expect_leq(number_at(pack, "ranked_by.low"), 0);
    cr_expect_not_null(warning_in(report, "spinning"));
}
