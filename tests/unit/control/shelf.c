/* The kept rounds, under their limits, damage and wrong dates. */
#include "daemon/control/watch/shelf.h"
#include "base/files.h"
#include "base/span.h"
#include "daemon/control/watch/record.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

#define OLD "66bbc360" /* of the fixture */
#define OLD_BUILD "929439aff63518a12532391007f41f5d82722fe1"

static char *root;
static struct shelf shelf;
static struct shelf_limits limits = {3 << 20, NS_PER_DAY};

static void reopen(void)
{
    shelf_close(&shelf);
    cr_assert_eq(shelf_open(&shelf, ".", limits, &(struct error){0}), 0);
    shelf_trim(&shelf, 0);
}

static void make_root(void)
{
    root = g_dir_make_tmp(NULL, NULL);
    cr_assert_eq(chdir(root), 0);
    reopen();
}

static void remove_root(void)
{
    shelf_close(&shelf);
    folder_remove(root);
    g_free(root);
}

TestSuite(shelf, .init = make_root, .fini = remove_root);

static void put(const char *path, const char *text, gssize length)
{
    cr_assert(g_file_set_contents_full(path, text, length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* With another id and start. */
static void add_old(const char *id, const char *year)
{
    for (const char **suffix = (const char *[]){".json", ".jsonl", NULL}; *suffix; suffix++) {
        g_autofree char *from = g_strconcat(SOURCE_DIR "/tests/fixtures/7235880-round/" OLD, *suffix, NULL);
        g_autofree char *to = g_strconcat(id, *suffix, NULL), *text = NULL;
        cr_assert(g_file_get_contents(from, &text, NULL, NULL));
        g_autoptr(GString) copy = g_string_new(text);
        g_string_replace(copy, OLD, id, 0);
        g_string_replace(copy, "2026-12-31T", year, 0);
        put(to, copy->str, -1);
    }
}

/* Without a build, it is left unfinished. */
static void add_round(const char *build, const char *started, int bytes)
{
    struct error error;
    auto_json record =
        json_pack("{ss ss ss ss ss ss? s{sf}}", "state", "finished", "started", started, "watch", "shop",
                  "kind", "unit", "name", "shop.service", "build", build, "digest", "cpus", 0.25);
    auto_fd fd = shelf_begin(&shelf, record, &error);
    cr_assert_gt(dprintf(fd, "%*s\n", bytes, ""), 0);
    cr_assert(!build || shelf_keep(&shelf, record, &error) == 0);
}

static const json_t *round_at(size_t index)
{
    return json_array_get(shelf.rounds, index);
}

static void expect_kept(const char *key, const char *expected)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    for (size_t i = 0; round_at(i); i++)
        g_string_append_printf(kept, "%s%s", i ? " " : "", json_member_text(round_at(i), key));
    cr_expect_str_eq(kept->str, expected);
    size_t files = 0;
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        files += g_str_has_suffix(name, ".jsonl");
    cr_expect_eq(files, json_array_size(shelf.rounds));
}

Test(shelf, limits)
{
    add_round("a", "2001-01-01T00:00:00Z", 1);
    shelf.booted_ns += 2 * NS_PER_DAY;
    add_round("b", "2001-01-03T00:00:00Z", 1 << 20);
    add_round("c", "2001-01-03T00:01:00Z", 1 << 20);
    add_round(NULL, "2001-01-03T00:02:00Z", 1);
    reopen();
    expect_kept("build", "b c");
    shelf_trim(&shelf, 1 << 20);
    expect_kept("build", "c");
}

Test(shelf, a_wrong_date_neither_deletes_nor_reorders)
{
    limits.age_ns = 3650 * NS_PER_DAY; /* longer than this host has been up */
    g_strlcpy(shelf.boot, "earlier", sizeof(shelf.boot));
    shelf.booted_ns = 1000 * NS_PER_DAY;
    add_round("a", "2999-01-01T00:00:00Z", 1);
    add_round("b", "1970-01-01T00:00:00Z", 1);
    reopen();
    add_round("c", "2998-01-01T00:00:00Z", 1);
    add_round("d", "1969-01-01T00:00:00Z", 1);
    reopen();
    expect_kept("build", "a b c d");
    cr_expect_lt(shelf_age_ns(&shelf, round_at(3)), NS_PER_HOUR);
}

Test(shelf, a_record_is_recovered_from_any_damage)
{
    add_round("a", "2001-01-01T00:00:00Z", 1);
    g_autofree char *id = g_strdup(json_member_text(round_at(0), "id"));
    g_autofree char *path = g_strconcat(id, ".json", NULL), *text = NULL;
    auto_json whole = record_read(".", id);
    gsize length;
    cr_assert(g_file_get_contents(path, &text, &length, NULL));
    for (gsize i = 0; i < 2 * length; i++) {
        text[i / 2] ^= (char)(1 << i % 7);
        put(path, text, (gssize)(i % 2 ? length : i / 2));
        text[i / 2] ^= (char)(1 << i % 7);
        auto_json read = record_read(".", id);
        json_object_del(read, "recovered");
        cr_assert(json_equal(read, whole), "at byte %zu", i / 2);
    }
    unlink(path);
    reopen();
    expect_kept("build", "a");
}

Test(shelf, rounds_of_7235880)
{
    add_old("0000000a", "2001-01-02T");
    add_old("0000000b", "2999-01-01T");
    add_old("0000000c", "2001-01-01T");
    add_old("0000000d", "2001-01-03T");
    put("0000000c.json", "z", -1);
    unlink("0000000d.json");
    reopen();
    expect_kept("id", "0000000b 0000000c 0000000a 0000000d");
    add_round("new", "1970-01-01T00:00:00Z", 1);
    reopen();
    expect_kept("watch", "shop shop shop shop shop");
    expect_kept("build", OLD_BUILD " " OLD_BUILD " " OLD_BUILD " " OLD_BUILD " new");
    auto_json record = record_read(".", "0000000a");
    cr_expect_float_eq(json_member_number(json_object_get(record, "digest"), "cpus"), 0.93073, 1e-9);
    shelf.booted_ns += 2 * NS_PER_DAY;
    shelf_trim(&shelf, 0);
    expect_kept("id", "");
}
