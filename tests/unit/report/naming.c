/* Which recorded function a short name means. */
#include "analysis/subjects.h"
#include "tests/unit/report/recorded.h"

/* The samples that it has in each round, or the error. */
static char *found(const char *text)
{
    g_autofree char *file = recorded_profile(
        &(struct recorded){.functions = {{"tasks::store::{{closure}}", "tasks::serve::{closure#0}", 2, 1200},
                                         {"tasks::store::{{closure}}::{{closure}}", "tasks::main", 2, 100},
                                         {"core::sync::atomic::AtomicU64::store", "clone3", 2, 400},
                                         {"Cart::add<int>", "tasks::main", 2, 200},
                                         {"Cart::add<long>", "tasks::main", 2, 300},
                                         {"disk::load", "tasks::main", 2, 600},
                                         {"net::load", "tasks::main", 2, 700}},
                           .outside[2] = 1});
    auto_profile profile = profile_new();
    struct error error;
    cr_assert_eq(read_bytes(profile, file, strlen(file), &error), 0);
    auto_forecaster forecaster = forecaster_new(profile);
    struct subject *subject;
    if (subjects_find(forecaster, text, &subject, &error) < 0)
        return g_strdup(error.text);
    char *samples = g_strdup_printf("%g", subject->samples / 200);
    subject_free(subject);
    return samples;
}

Test(naming, a_short_name_means_one_function_or_is_refused)
{
    static const char *const cases[][2] = {
        {"store", "13"},
        {"tasks::store", "13"},
        {"tasks::store::{{closure}}", "12"},
        {"tree:store", "13"},
        {"tree:serve", "12"},
        {"tree:AtomicU64::store", "4"},
        {"add", "5"},
        {"add<int>", "2"},
        {"net::load", "7"},
        {"load", "'load' could mean several functions; give more of the name: 'disk::load', 'net::load'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *answer = found(cases[i][0]);
        cr_expect_str_eq(answer, cases[i][1], "%s: %s", cases[i][0], answer);
    }
}
