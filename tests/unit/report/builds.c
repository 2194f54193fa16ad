/* Which runs are of one build, and functions that share a name. */
#include "profile/labels.h"
#include "tests/unit/report/support.h"

#define HEADER "{\"type\":\"header\",\"format\":\"causald-profile\",\"version\":1}\n"
#define PART(folder, name, id, program)                                                                      \
    "{\"type\":\"part\",\"name\":\"" name "\",\"path\":\"" folder "/" name "\",\"build_id\":\"" id           \
    "\",\"program\":" program "}\n"
#define SCRIPT(folder, name, id) PART(folder, name, id, "true")
#define SOURCE(folder, name, id) PART(folder, name, id, "false")
#define BINARY(id)                                                                                           \
    "{\"type\":\"module\",\"id\":1,\"path\":\"/bin/shop\",\"build_id\":\"" id "\",\"in_scope\":true}\n"

static struct profile *profile_of(const char *first, const char *second)
{
    g_autofree char *text = g_strconcat(HEADER, first, HEADER, second, NULL);
    struct profile *profile = profile_new();
    cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
    return profile;
}

Test(builds, runs_differ_only_by_parts_that_both_have)
{
    static const struct {
        const char *one, *other, *refusal;
    } rows[] = {
        {SOURCE("/a", "cart.py", "1"), SOURCE("/a", "cart.py", "2"), "builds of cart.py"},
        {SOURCE("/v1", "cart.py", "1"), SOURCE("/v2", "cart.py", "2"), "builds of cart.py"},
        {SOURCE("/v1", "cart.py", "1"), SOURCE("/v2", "cart.py", "1"), NULL},
        {SOURCE("/a", "blog/views.py", "1"), SOURCE("/a", "shop/views.py", "2"), NULL},
        {SCRIPT("/a", "main.js", "1") SOURCE("/a", "cart.js", "2"),
         SCRIPT("/a", "main.js", "1") SOURCE("/a", "till.js", "3"), NULL},
        {SCRIPT("/a", "main.js", "1") SOURCE("/a", "cart.js", "2"),
         SCRIPT("/a", "main.js", "1") SOURCE("/a", "cart.js", "3"), "builds of cart.js"},
        {SCRIPT("/a", "shop.py", "1"), SCRIPT("/a", "blog.py", "2"), "different programs"},
        {SCRIPT("/a", "shop.py", "1"), SCRIPT("/a", "renamed.py", "1"), NULL},
        {SCRIPT("/a", "index.js", "1") SCRIPT("/b", "index.js", "2"), SCRIPT("/b", "index.js", "2"), NULL},
        {BINARY("1") BINARY("2"), BINARY("1"), "builds of shop"},
        {BINARY("1") BINARY("2"), BINARY("2"), "builds of shop"},
    };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(rows); i++) {
        const char *texts[] = {rows[i / 2].one, rows[i / 2].other}, *refusal = rows[i / 2].refusal;
        auto_profile profile = profile_of(texts[i % 2], texts[1 - i % 2]);
        struct error error = {{0}};
        cr_expect_eq(profile_check_builds(profile, &error) < 0, refusal != NULL, "row %zu: %s", i / 2,
                     error.text);
        cr_expect(strstr(error.text, refusal ?: ""), "row %zu: %s", i / 2, error.text);
        cr_expect_eq(profile_has_warning(profile, "mixed-builds"),
                     g_str_has_prefix(rows[i / 2].one, BINARY("1")));
    }
}

#define FUNCTION(id, name, full_name)                                                                        \
    "{\"type\":\"location\",\"id\":" #id ",\"kind\":\"function\",\"name\":\"" name "\",\"function\":\"" name \
    "\",\"file\":\"Till.java\",\"full_name\":\"" full_name "\"}\n"                                           \
    "{\"type\":\"frame\",\"id\":" #id ",\"function\":\"" name                                                \
    "\",\"file\":\"Till.java\",\"full_name\":\"" full_name "\"}\n"

Test(builds, functions_of_one_name_get_their_full_names_in_whichever_order_runs_meet_them)
{
    auto_profile profile = profile_of(FUNCTION(1, "sum", "sum(int)") FUNCTION(2, "add", "add()"),
                                      FUNCTION(1, "sum", "sum(long)") FUNCTION(2, "sum", "sum(int)"));
    static const char *const names[] = {"sum(int)", "add", "sum(long)"};
    cr_assert(profile->locations.rows->len == 3 && profile->frames.rows->len == 3);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        cr_expect_str_eq(((const struct profile_location *)profile->locations.rows->pdata[i])->label,
                         names[i]);
        cr_expect_str_eq(((const struct profile_frame *)profile->frames.rows->pdata[i])->function, names[i]);
    }
}

Test(builds, functions_of_one_name_are_known_again_in_the_next_release)
{
    auto_profile before = profile_of(FUNCTION(1, "run", "run (a:9)") FUNCTION(2, "run", "run (a:8)"),
                                     FUNCTION(1, "sum", "sum(int)") FUNCTION(2, "sum", "sum(long)"));
    auto_profile after = profile_of(FUNCTION(1, "run", "run (a:10)") FUNCTION(2, "run", "run (a:9)"),
                                    FUNCTION(1, "sum", "sum(long)"));
    g_autoptr(GHashTable) pairs = labels_pair(before, after);
    static const unsigned earlier[] = {0, 1, 3};
    for (size_t i = 0; i < G_N_ELEMENTS(earlier); i++)
        cr_expect_eq(g_hash_table_lookup(pairs, after->locations.rows->pdata[i]),
                     before->locations.rows->pdata[earlier[i]], "row %zu", i);
}
