/* Names and attribution in C++, Rust and Go, and the filters. */
#include "tests/unit/symbols/subject.h"

static unsigned hits_of(const struct subject *subject, const char *function)
{
    auto_match match = subject_function(subject, function);
    return subject_count_hits(subject, match.entries);
}

/* The names that the code of `function` counts for, sorted and joined; "-" for what is out of scope. */
static char *owners_in(const struct subject *subject, const char *function)
{
    auto_match match = subject_function(subject, function);
    g_autoptr(GArray) places = subject_places(subject, match.ranges);
    GList *names = NULL;
    array_foreach(struct place, place, places) {
        const char *name = place->in_scope ? place->function : "-";
        if (!g_list_find_custom(names, name, (GCompareFunc)strcmp))
            names = g_list_insert_sorted(names, (void *)name, (GCompareFunc)strcmp);
    }
    GString *joined = g_string_new(NULL);
    for (; names; names = g_list_delete_link(names, names))
        g_string_append_printf(joined, "%s%s", (char *)names->data, names->next ? " " : "");
    return g_string_free(joined, FALSE);
}

static void expect_owners(const char *sample, const struct options *options, const char *function,
                          const char *expected)
{
    auto_subject subject = subject_open(sample, options);
    g_autofree char *owners = owners_in(&subject, function);
    cr_expect_str_eq(owners, expected, "%s: %s, not %s", sample, owners, expected);
}

Test(languages, cplusplus_names_may_be_typed_short)
{
    for (const char **name = (const char *[]){"g++", "clang++", NULL}; *name; name++) {
        auto_subject subject = subject_open(*name, NULL);
        cr_expect_eq(hits_of(&subject, "shop::Cart::add<int>"), 10);
        cr_expect_eq(hits_of(&subject, "Cart::add"), 20);
        cr_expect_eq(hits_of(&subject, "shop::Cart::label"), 1);
        cr_expect_eq(hits_of(&subject, "shop::tally"), 10);
        cr_expect_eq(hits_of(&subject, "_ZN4shop4fillERSt6vectorIlSaIlEE"), 10);
        struct symbols_match match;
        cr_expect_eq(symbols_find_function(subject.symbols, subject.module, "art::add", true, &match, NULL),
                     -ENOENT);
    }
}

Test(languages, the_standard_library_counts_for_its_caller)
{
    expect_owners("g++", NULL, "fill", "shop::fill shop::tally");
    expect_owners("clang++", NULL, "shop::fill", "shop::fill shop::tally");
    expect_owners("g++", NULL, __GNUC__ < 14 ? "_M_realloc_insert" : "_M_realloc_append", "-");
    expect_owners("rust", NULL, "shop::fill", "sample::shop::fill sample::shop::tally");
    expect_owners("go", NULL, "descend", "main.descend main.tally");
    expect_owners("go", NULL, "runtime.mallocgc", "-");
    expect_owners("go-stripped", NULL, "descend", "main.descend");
    expect_owners("go-stripped", NULL, "runtime.mallocgc", "-");
    expect_owners("go-pie", NULL, "runtime.mallocgc", "-");
    expect_owners("go-stripped", NULL, "gcBgMarkWorker", "runtime.gcBgMarkWorker");
}

#define LIST(text) ((char *[]){text, NULL})

Test(languages, filters_choose_among_inlined_functions)
{
    expect_owners("gcc", &(struct options){.exclude_function = LIST("inl*")}, "outer", "outer");
    expect_owners("gcc", &(struct options){.exclude_function = LIST("outer")}, "outer", "- inlined");
    expect_owners("gcc", &(struct options){.include_function = LIST("outer")}, "outer", "outer");
    expect_owners("gcc", &(struct options){.exclude_source = LIST("other")}, "elsewhere", "-");
    expect_owners("gcc", &(struct options){.exclude_source = LIST("ther/*")}, "elsewhere", "elsewhere");
    expect_owners("gcc", &(struct options){.include_source = LIST("other/*.c")}, "elsewhere", "elsewhere");
    expect_owners("gcc", &(struct options){.include_source = LIST("other/*.c")}, "outer", "-");
    expect_owners("gcc", &(struct options){.include_source = LIST(SOURCES)}, "elsewhere", "elsewhere");
    expect_owners("stripped", &(struct options){.exclude_function = LIST("outer")}, "outer", "-");
}

Test(languages, rust_is_probed_by_function_and_line)
{
    auto_subject subject = subject_open("rust", NULL);
    cr_expect_eq(hits_of(&subject, "sample::shop::fill"), 10);
    cr_expect_eq(hits_of(&subject, "tally"), 10);
    auto_match line = subject_line(&subject, "sample.rs", "push");
    cr_expect_eq(subject_count_hits(&subject, line.entries), 10);
}

Test(languages, an_async_function_goes_before_a_method_of_the_standard_library)
{
    expect_owners("rust", NULL, "store::{{closure}}", "sample::cache::store::{{closure}}");
    auto_subject subject = subject_open("rust", NULL);
    auto_match body = subject_function(&subject, "store::{{closure}}");
    for (const char **name = (const char *[]){"store", "cache::store", "sample::cache::store", NULL}; *name;
         name++) {
        auto_match match = subject_function(&subject, *name);
        cr_expect(g_str_has_prefix(match.place.function, "sample::cache::store"), "%s", match.place.function);
        cr_expect(ranges_find(match.ranges, body.place.extent.low));
        cr_expect_eq(subject_count_hits(&subject, match.entries), 10);
    }
}

Test(languages, a_short_name_of_several_functions_is_refused)
{
    auto_subject subject = subject_open("rust", NULL);
    struct symbols_match match;
    struct error error;
    cr_assert_eq(symbols_find_function(subject.symbols, subject.module, "tally_up", true, &match, &error),
                 -ENOTUNIQ);
    cr_expect(strstr(error.text, "'sample::cache::tally_up'") &&
              strstr(error.text, "'sample::till::tally_up'"));
    cr_expect_eq(hits_of(&subject, "till::tally_up"), 10);
}

Test(languages, go_is_not_counted_twice_when_its_stack_grows)
{
    for (const char **name =
             (const char *[]){"go", "go-stripped", "go-pie", "cgo", "cgo-stripped", "cgo-pie", NULL};
         *name; name++) {
        auto_subject subject = subject_open(*name, NULL);
        cr_expect(subject.module->is_go && subject_debug(&subject).has_lines, "%s", *name);
        auto_match descend = subject_function(&subject, "main.descend");
        cr_expect_eq(subject_count_hits(&subject, descend.entries), 100, "%s", *name);
        g_array_index(descend.entries, uint64_t, 0) = descend.place.extent.low;
        cr_expect_gt(subject_count_hits(&subject, descend.entries), 100, "its stack must grow");

        auto_match line = {0};
        struct error error;
        cr_assert_eq(symbols_find_line(subject.symbols, subject.module, "sample.go",
                                       line_of("sample.go", "body"), &line, &error),
                     0, "%s", error.text);
        cr_expect_eq(subject_count_hits(&subject, line.entries), 100, "%s", *name);
    }
}

static bool is_same(const struct place *a, const struct place *b, enum mode mode)
{
    return b->in_scope &&
           (mode == MODE_LINE ? a->file == b->file && a->line == b->line : a->function == b->function);
}

static void check_ranges(const struct subject *subject, struct range code, GArray *places, guint index,
                         enum mode mode)
{
    const struct place *all = (struct place *)places->data;
    g_autoptr(GArray) ranges = NULL;
    cr_assert_eq(symbols_place_ranges(subject->symbols, subject->module, mode, &all[index], &ranges), 0);
    for (guint i = 0; i < code.high - code.low; i++)
        if (!!ranges_find(ranges, code.low + i) != is_same(&all[index], &all[i], mode))
            cr_assert_fail("%s: %s line %u, at %lx", subject->name, all[index].function, all[index].line,
                           code.low + i);
}

/* Samples are named by one and credited by the other, so the two must agree on every byte. */
Test(languages, ranges_and_extents_agree_with_descriptions)
{
    static const char *const cases[][2] = {{"gcc", "outer"},    {"g++", "shop::fill"},
                                           {"clang++", "main"}, {"rust", "shop::fill"},
                                           {"go", "descend"},   {"go-stripped", "descend"}};
    for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
        auto_subject subject =
            subject_open(cases[c][0], &(struct options){.exclude_function = LIST("outer")});
        auto_match match = subject_function(&subject, cases[c][1]);
        struct range code = match.place.extent;
        g_autoptr(GArray) places = subject_places(&subject, match.ranges);
        const struct place *all = (struct place *)places->data;
        for (guint i = 0; i < code.high - code.low; i++) {
            cr_assert(range_has(all[i].extent, code.low + i));
            if (i && range_has(all[i].extent, code.low + i - 1))
                cr_assert_eq(all[i].in_scope, all[i - 1].in_scope);
            for (enum mode mode = MODE_FUNCTION; mode <= MODE_LINE && all[i].in_scope; mode++)
                if (i == 0 || !is_same(&all[i], &all[i - 1], mode))
                    check_ranges(&subject, code, places, i, mode);
        }
    }
}
