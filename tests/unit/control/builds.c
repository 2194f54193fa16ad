#include "daemon/control/watch/builds.h"

#include "base/json.h"

#include <criterion/criterion.h>

/* Each part is a letter for its name and a digit for its id. `binary` is the id of the one with most samples.
 */
static const char *next_build(json_t *rounds, const char *target, const char *binary, const char *parts)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *parts; parts += 2)
        g_string_append_printf(text, "%08x%08x", parts[0], g_str_hash((char[]){parts[1], 0}));
    auto_json digest = json_pack("{ss ss}", "build", binary, "parts", text->str);
    json_t *record = json_pack("{ss}", "target", target);
    builds_assign(record, digest, rounds);
    json_array_append_new(rounds, record);
    cr_expect_str_eq(json_member_text(digest, "build"), json_member_text(record, "build"));
    return json_member_text(record, "build");
}

Test(builds, a_release_is_one_build_whatever_its_rounds_sample)
{
    auto_json rounds = json_array();
    const char *first = next_build(rounds, "shop", "", "a1b1");
    cr_expect_str_neq(first, "");
    cr_expect_str_eq(next_build(rounds, "shop", "", "c1"), first);
    cr_expect_str_eq(next_build(rounds, "shop", "", ""), first);
    cr_expect_str_eq(next_build(rounds, "shop@2", "", "b1d1"), first, "another instance");
    const char *second = next_build(rounds, "shop", "", "a1c2");
    cr_expect_str_neq(second, first);
    cr_expect_str_eq(next_build(rounds, "shop", "", "a1"), second);
    cr_expect_str_eq(next_build(rounds, "shop", "", "c1"), first, "it was rolled back");
    const char *other = next_build(rounds, "blog", "", "x1");
    cr_expect(!g_str_equal(other, first) && !g_str_equal(other, second));
}

Test(builds, a_binary_names_the_build_until_another_part_changes)
{
    auto_json rounds = json_array();
    cr_expect_str_eq(next_build(rounds, "shop", "7", "n7"), "7");
    cr_expect_str_eq(next_build(rounds, "shop", "7", "n7a1"), "7");
    cr_expect_str_eq(next_build(rounds, "shop", "", "n7a1"), "7");
    cr_expect_str_neq(next_build(rounds, "shop", "7", "n7a2"), "7");
    cr_expect_str_eq(next_build(rounds, "shop", "8", "n8"), "8");
    cr_expect_str_eq(next_build(rounds, "shop", "9", "m9"), "9", "another program");
}
