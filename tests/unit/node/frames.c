#include "daemon/languages/node/positions.h"
#include "daemon/languages/node/scripts.h"
#include "tests/unit/node/made_heap.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

static struct made_heap heap;
static struct remote remote;
static struct functions functions;

static void set_up(void)
{
    made_heap_init(&heap);
    remote.memory_fd = memfd_create("heap", 0);
    functions_init(&functions, &remote, &heap.layout);
}

static void tear_down(void)
{
    functions_clear(&functions);
}

TestSuite(frames, .init = set_up, .fini = tear_down);

static const struct remote *stored(void)
{
    cr_assert_eq(pwrite(remote.memory_fd, heap.words, MADE_BYTES, 0), MADE_BYTES);
    return &remote;
}

/* "NAME FIRST:LINE" for each place; "?" if it has no name. */
static const char *described(union v8_frame frame)
{
    stored();
    g_autoptr(GArray) places = places_new();
    g_autoptr(GString) text = g_string_new(frames_describe(&functions, frame, places) ? "" : "?");
    for (guint i = 0; i < places->len; i++) {
        const struct managed_place *place = &g_array_index(places, struct managed_place, i);
        cr_assert_str_eq(place->file, "/my app/main.mjs");
        g_string_append_printf(text, "%s%s %u:%u", i ? ", " : "", place->function, place->decl_line,
                               place->line);
    }
    return g_intern_string(text->str);
}

#define EXPECT(shared, kind, at, text) cr_expect_str_eq(described(made_frame(&heap, shared, kind, at)), text)

Test(frames, each_tier_has_its_lines)
{
    EXPECT(heap.inner, V8_FRAME_BYTECODE, 63 + 4, "inner 4:4");
    EXPECT(heap.inner, V8_FRAME_BYTECODE, 63 + 5, "inner 4:5");
    EXPECT(heap.inner, V8_FRAME_CODE, heap.baseline + 23, "inner 4:4");
    EXPECT(heap.inner, V8_FRAME_CODE, heap.baseline + 24, "inner 4:5");
    EXPECT(heap.outer, V8_FRAME_CODE, heap.optimised + 15, "outer 1:1");
    EXPECT(heap.outer, V8_FRAME_CODE, heap.optimised + 16, "inner 4:5, outer 1:2");
}

Test(frames, only_a_prologue_runs_in_its_callers_frame)
{
    EXPECT(heap.inner, V8_FRAME_INNERMOST, heap.optimised, "outer 1:1, inner 4:0");
    EXPECT(heap.inner, V8_FRAME_CODE, heap.optimised, "inner 4:0");
    EXPECT(heap.inner, V8_FRAME_INNERMOST, heap.optimised + 32, "inner 4:0");
}

Test(frames, replaced_code_gives_no_line_and_a_replaced_function_no_name)
{
    union v8_frame frame = made_frame(&heap, heap.outer, V8_FRAME_CODE, heap.optimised + 16);
    heap.words[heap.optimised / 8 + 2] = 0x9090;
    cr_expect_str_eq(described(frame), "outer 1:0");
    /* Another script and another function, each where the old one was. */
    heap.words[heap.script / 8 + 8] = INTEGER(78);
    heap.words[heap.script / 8 + 3] = INTEGER(10);
    heap.words[heap.words[heap.outer / 8 + 3] / 8 + 6] = made_string(&heap, "");
    cr_expect_str_eq(described(frame), "?");
    EXPECT(heap.outer, V8_FRAME_CODE, heap.optimised, "(anonymous at main.mjs:11) 11:11");
}

Test(frames, a_full_name_has_the_line_and_the_column)
{
    heap.words[heap.words[heap.outer / 8 + 3] / 8 + 6] = made_string(&heap, "");
    stored();
    g_autoptr(GArray) places = places_new();
    cr_assert(frames_describe(&functions, made_frame(&heap, heap.outer, V8_FRAME_CODE, heap.optimised + 16),
                              places));
    cr_expect_str_eq(g_array_index(places, struct managed_place, 0).full_name, "inner (main.mjs:4:15)");
    cr_expect_str_eq(g_array_index(places, struct managed_place, 1).full_name,
                     "(anonymous at main.mjs:1:15)");
}

Test(frames, strings_of_each_form)
{
    uint64_t wide = MADE(&heap, 0, INTEGER(2), 0x219200df), ascii = made_string(&heap, "caf\xe9 ");
    uint64_t outside = MADE(&heap, 10, INTEGER(3), 0, ascii - 1 + 16);
    uint64_t joined = MADE(&heap, 1, INTEGER(7), MADE(&heap, 5, INTEGER(5), ascii), wide);
    uint64_t whole = MADE(&heap, 1, INTEGER(7), MADE(&heap, 3, INTEGER(4), joined, INTEGER(2)), outside);
    g_autofree char *text = heap_text(stored(), whole, 100), *cut = heap_text(&remote, whole, 2);
    cr_expect_str_eq(text, "fé ßcaf");
    cr_expect_str_eq(cut, "fé");
    heap.words[joined / 8 + 2] = joined;
    cr_expect_null(heap_text(stored(), joined, 100), "it is made of itself");
}

Test(frames, later_versions_have_another_flag_in_their_positions)
{
    g_autoptr(GBytes) table = g_bytes_new_static("\x07\x14\x12\x03", 4);
    struct layout later = {.major = 14, .minor = 1};
    cr_expect_eq(positions_find(&later, table, 3), 10);
    cr_expect_eq(positions_find(&later, table, 4), 8);
}

Test(frames, whose_code_it_is)
{
    cr_expect_eq(scripts_role("/srv/app/main.js"), PLACE_OWN);
    cr_expect_eq(scripts_role("/srv/app/node_modules/express/index.js"), PLACE_LIBRARY);
    cr_expect_eq(scripts_role("node:fs"), PLACE_LIBRARY);
    struct managed_place place = {0};
    char name[] = "JS:*get size /my app/main.js:12:15";
    cr_assert(scripts_tidy_logged(name, &place));
    cr_expect_str_eq(place.function, "get size");
    cr_expect_str_eq(place.file, "/my app/main.js");
    cr_expect_eq(place.decl_line, 12);
    cr_expect_str_eq(place.full_name, "get size (main.js:12:15)");
    g_free((char *)place.full_name);
    cr_expect_not(scripts_tidy_logged((char[]){"Builtin:CEntry"}, &place));
}
