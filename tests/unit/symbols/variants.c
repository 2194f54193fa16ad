/* One C program gives the same answers however it was built. */
#include "tests/unit/symbols/samples/sample.h"
#include "tests/unit/symbols/subject.h"

static void for_each_variant(void (*check)(const struct subject *))
{
    static const char *const names[] = {
        "gcc",         "unoptimised",   "dwarf4-no-pie", "compressed",       "gnu-compressed",
        "gold",        "lld",           "lto",           "static",           "musl",
        "debug-frame", "split5",        "split4",        "split-clang",      "dwz",
        "debuglink",   "debuglink-crc", "zstd",          "zstd-debug-frame", "zstd-debuglink",
        "zstd-dwz",    "zstd-split",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        auto_subject subject = subject_open(names[i], NULL);
        check(&subject);
    }
}

static void expect_hits(const struct subject *subject, struct symbols_match found, unsigned expected)
{
    auto_match match = found;
    unsigned hits = subject_count_hits(subject, match.entries);
    cr_expect_eq(hits, expected, "%s: %s line %u: %u hits, not %u", subject->name, match.place.function,
                 match.place.line, hits, expected);
}

static void check_counts(const struct subject *subject)
{
    expect_hits(subject, subject_function(subject, "outer"), ROUNDS);
    expect_hits(subject, subject_function(subject, "local"), ROUNDS);
    expect_hits(subject, subject_function(subject, "elsewhere"), ROUNDS);
    expect_hits(subject, subject_function(subject, "inlined"), 2 * ROUNDS);
    expect_hits(subject, subject_line(subject, "sample.c", "inlined-body"), 2 * ROUNDS);
    expect_hits(subject, subject_line(subject, "sample.c", "call"), ROUNDS);
    expect_hits(subject, subject_line(subject, "sample.c", "loop-body"), ROUNDS * ROUNDS);
    expect_hits(subject, subject_line(subject, "other/sample.c", "elsewhere"), ROUNDS);
}

Test(variants, a_probe_counts_each_execution_once)
{
    for_each_variant(check_counts);
}

static void check_places(const struct subject *subject)
{
    struct module_debug debug = subject_debug(subject);
    cr_expect(debug.has_lines && debug.has_symbols && !debug.debug_package, "%s", subject->name);
    auto_match outer = subject_function(subject, "outer");
    g_autoptr(GArray) places = subject_places(subject, outer.ranges);
    bool saw_inlined = false, saw_loop = false;
    unsigned body = line_of("sample.c", "inlined-body"), loop = line_of("sample.c", "loop-body");
    array_foreach(struct place, place, places) {
        cr_assert(place->in_scope && place->decl_file, "%s", subject->name);
        cr_assert_str_eq(place->decl_file, SOURCES "sample.c", "%s: %s", subject->name, place->decl_file);
        bool is_inlined = strcmp(place->function, "inlined") == 0;
        cr_assert(is_inlined || place->function == outer.place.function, "%s: %s", subject->name,
                  place->function);
        cr_assert_eq(place->decl_line, is_inlined ? body - 2 : line_of("sample.c", "call") - 2, "%s",
                     subject->name);
        saw_inlined |= is_inlined && place->line == body && place->file == place->decl_file;
        saw_loop |= !is_inlined && place->line == loop;
    }
    cr_expect(saw_inlined && saw_loop, "%s", subject->name);
}

Test(variants, addresses_give_the_innermost_function_and_line)
{
    for_each_variant(check_places);
}

static void check_marks(const struct subject *subject)
{
    g_autoptr(GArray) usdts = NULL, addresses = array_new(uint64_t);
    cr_assert_eq(symbols_usdts(subject->symbols, subject->module, &usdts), 0);
    g_autoptr(GString) names = g_string_new(NULL);
    array_foreach(struct usdt, usdt, usdts) {
        g_string_append_printf(names, "%s:%s ", usdt->provider, usdt->name);
        g_array_append_val(addresses, usdt->address);
    }
    cr_expect(strstr(names->str, "causal_begin:round causal_end:round causal:progress"), "%s: %s",
              subject->name, names->str);
    cr_expect_eq(subject_count_hits(subject, addresses), 3 * ROUNDS, "%s", subject->name);
}

Test(variants, marks_are_found)
{
    for_each_variant(check_marks);
}

static void check_rows(const struct subject *subject)
{
    auto_match outer = subject_function(subject, "outer");
    g_autoptr(GArray) rows = NULL;
    cr_assert_eq(symbols_unwind_rows(subject->symbols, subject->module, &rows), 0);
    struct unwind_row at_entry = {0};
    array_foreach(struct unwind_row, row, rows)
        if (row->address <= outer.place.extent.low)
            at_entry = *row;
    cr_expect(at_entry.rule == UNWIND_SP && at_entry.cfa_offset == 8, "%s", subject->name);
}

Test(variants, functions_can_be_unwound)
{
    for_each_variant(check_rows);
}

Test(variants, a_stripped_binary_still_has_functions)
{
    auto_subject subject = subject_open("stripped", NULL);
    struct module_debug debug = subject_debug(&subject);
    cr_expect(!debug.has_symbols && !debug.has_lines);
    expect_hits(&subject, subject_function(&subject, "outer"), ROUNDS);

    auto_subject whole = subject_open("stripped.whole", NULL);
    auto_match local = subject_function(&whole, "local");
    g_autoptr(GArray) places = subject_places(&subject, local.ranges);
    struct place place = g_array_index(places, struct place, places->len - 1);
    g_autofree char *name = g_strdup_printf("stripped+0x%lx", local.place.extent.low);
    cr_expect_str_eq(place.function, name);
    cr_expect_arr_eq(&place.extent, &local.place.extent, sizeof(place.extent));
    expect_hits(&subject, subject_function(&subject, name), ROUNDS);
}

Test(variants, symbols_may_be_in_gnu_debugdata_alone)
{
    auto_subject subject = subject_open("minidebug", NULL);
    auto_match quick = {0};
    cr_expect_eq(symbols_find_function(subject.symbols, subject.module, "local", false, &quick, NULL), 0);
    struct module_debug debug = subject_debug(&subject);
    cr_expect(debug.has_symbols && !debug.has_lines);
    expect_hits(&subject, subject_function(&subject, "local"), ROUNDS);
    expect_hits(&subject, subject_function(&subject, "outer"), ROUNDS);
}

static void expect_refusal(const char *sample, const char *file, unsigned line, int code, const char *text)
{
    auto_subject subject = subject_open(sample, NULL);
    struct symbols_match match;
    struct error error;
    cr_assert_eq(symbols_find_line(subject.symbols, subject.module, file, line, &match, &error), code, "%s",
                 text);
    cr_expect(strstr(error.text, text), "%s", error.text);
}

Test(variants, a_line_that_cannot_be_found_says_why)
{
    unsigned comment = line_of("sample.c", "comment");
    g_autofree char *next = g_strdup_printf("the next line that has is %u", comment + 1);
    expect_refusal("gcc", "samples/sample.c", comment, -ERANGE, next);
    expect_refusal("gcc", "./samples/sample.c", 9999, -ERANGE, "name an earlier one");
    expect_refusal("gcc", "ample.c", 1, -ENOENT, "no code from a file ample.c");
    expect_refusal("gcc", "sample.c", 1, -ENOTUNIQ, "other/sample.c");
    expect_refusal("stripped", "sample.c", 1, -ENODATA, "build it with -g");
}
