#include "daemon/languages/python/python.h"
#include "daemon/languages/python/code.h"
#include "daemon/languages/python/lines.h"
#include "daemon/languages/python/roles.h"

#include <criterion/criterion.h>
#include <fcntl.h>

struct span {
    uint32_t start;
    unsigned line;
};

static void expect_lines(unsigned minor, const char *table, size_t size, const struct span *spans)
{
    for (; spans->line; spans++)
        for (uint32_t at = spans->start; at < spans[1].start; at += 2)
            cr_expect_eq(python_line(minor, (const uint8_t *)table, size, 1, at), spans->line, "at %u", at);
    cr_expect_eq(python_line(minor, (const uint8_t *)table, size, 1, spans->start), 0);
}

/* One function with a gap of 200 lines and a call over two. The spans are what its co_lines() gave. */
Test(python, lines_are_those_that_the_interpreter_gives)
{
    static const char pairs[] = "\x08\x01\x00\x7f\x08\x4a\x04\x01\x02\x01\x06\xff\x04\x02";
    expect_lines(10, pairs, sizeof(pairs) - 1,
                 (struct span[]){{0, 2}, {8, 203}, {16, 204}, {20, 205}, {22, 204}, {28, 206}, {32, 0}});
    static const char entries[] =
        "\x80\x00\xd8\x08\x09\x88\x41\x89\x05\x80\x41\xf3\x52\x06\x00\x0e\x0f\x88\x01\xdc\x0c\x0d\x88\x61"
        "\xd8\x0e\x0f\xf3\x03\x01\x0d\x11\x8a\x01\xf1\x03\x00\x0e\x0f\xf0\x06\x00\x0c\x0d\x80\x48";
    expect_lines(
        13, entries, sizeof(entries) - 1,
        (struct span[]){
            {0, 1}, {2, 2}, {12, 203}, {22, 204}, {34, 205}, {36, 204}, {50, 203}, {54, 206}, {58, 0}});
}

/* The tables of "a, b = lambda: f(1), lambda: g(2)". */
Test(python, lambdas_on_one_line_differ_in_their_columns)
{
    cr_expect_eq(
        python_first_column(11, (const uint8_t *)"\x80\x00\x8d\x71\x90\x11\x89\x74\x8c\x74\x80\x00", 12), 16);
    cr_expect_eq(
        python_first_column(11, (const uint8_t *)"\x80\x00\x9d\x51\x98\x71\x99\x54\x9c\x54\x80\x00", 12), 30);
}

Test(python, libraries_are_told_from_the_application)
{
    static const struct {
        const char *function, *file;
        enum place_role role;
    } rows[] = {
        {"index", "/srv/shop/views.py", PLACE_OWN},
        {"serve_forever", "/srv/shop/lib/python_tools.py", PLACE_OWN},
        {"<module>", "/srv/shop/bin/import.py", PLACE_OWN},
        {"main", "/usr/local/bin/tool", PLACE_OWN},
        {"<module>", "/srv/cabin/tool", PLACE_OWN},
        {"<module>", "/srv/shop/.venv/bin/gunicorn", PLACE_LIBRARY},
        {"loads", "/usr/lib/python3.11/json/__init__.py", PLACE_LIBRARY},
        {"render", "/usr/lib/python3/dist-packages/django/shortcuts.py", PLACE_LIBRARY},
        {"_find_and_load", "<frozen importlib._bootstrap>", PLACE_LIBRARY},
        {"BaseEventLoop.run_forever", "/opt/py/lib/python3.13/asyncio/base_events.py", PLACE_DISPATCH},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        cr_expect_eq(python_role(rows[i].function, rows[i].file), rows[i].role, "%s", rows[i].file);
}

/* The test reads its own memory, where it lays out objects as 3.12 does. */
static struct remote own_process(void)
{
    return (struct remote){.memory_fd = open("/proc/self/mem", O_RDONLY), .kept = remote_kept_new()};
}

static uint64_t type[4] = {[3] = (uintptr_t) "code"};
static __u64 name_text[8] = {[2] = 2, [4] = 0x20 | 2 << 2, [7] = 0x7b97 << 16 | 0x8a08};
static __u64 file[6] = {[2] = 4, [4] = 0x60 | 1 << 2, [5] = 0x79702e61};
static __u64 lines[5] = {[2] = 3, [4] = 0xe0};
static uint64_t code[18] = {[1] = (uintptr_t)type,
                            [8] = 40ULL << 32,
                            [14] = (uintptr_t)file,
                            [16] = (uintptr_t)name_text,
                            [17] = (uintptr_t)lines};

static struct managed_frame sampled(bool with_lines)
{
    uint64_t check = python_hash(2, &name_text[7], 4) + python_hash(4, &file[5], 4) +
                     (with_lines ? python_hash(3, &lines[4], 3) : 0);
    return (struct managed_frame){PYTHON_CODE_WORD((uintptr_t)code, 40), check << 32, false};
}

static const char *described(const struct remote *remote, const struct python_version *version,
                             struct managed_frame frame)
{
    g_autoptr(GArray) places = places_new();
    if (!python_describe_code(remote, version, frame, places))
        return "?";
    const struct managed_place *place = &g_array_index(places, struct managed_place, 0);
    g_autofree char *text =
        g_strdup_printf("%s %s:%u, %s", place->function, place->file, place->line, place->full_name);
    return g_intern_string(text);
}

#define NAMED "計算 a.py:42, 計算 (a.py:40)"

Test(python, other_code_at_a_frames_address_gives_no_name)
{
    struct remote remote = own_process();
    struct managed_frame frame = sampled(true);
    __u64 *const parts[] = {&name_text[7], &file[5], &lines[4]};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        ++*parts[i];
        cr_expect_str_eq(described(&remote, python_version(12), frame), "?");
        --*parts[i];
    }
    cr_expect_str_eq(described(&remote, python_version(12), frame), NAMED);
    cr_expect_str_eq(described(&remote, python_version(12), sampled(false)), NAMED, "a page was absent");
}

Test(python, code_that_one_process_has_shown_is_named_in_another_without_reading_it)
{
    struct remote first = own_process(), ended = {.memory_fd = -1, .kept = first.kept};
    struct managed_frame elsewhere = sampled(true);
    elsewhere.code += 4096;
    cr_expect_str_eq(described(&ended, NULL, elsewhere), "?");
    cr_expect_str_eq(described(&first, python_version(12), sampled(true)), NAMED);
    cr_expect_str_eq(described(&ended, NULL, elsewhere), NAMED);
}

static uint64_t runtime[128], version = 0x030c01f0;

static bool find_symbol(const struct remote *remote G_GNUC_UNUSED, const char *name,
                        struct remote_symbol *symbol)
{
    symbol->address = g_str_equal(name, "Py_Version") ? (uintptr_t)&version : (uintptr_t)runtime;
    return true;
}

Test(python, a_threads_state_is_found_with_either_library)
{
    static uint64_t interpreter[64], state[32], thread[288], values[128];
    struct remote remote = own_process();
    remote.find_symbol = find_symbol;
    remote.mappings = &(GArray){0};
    struct runtime_facts shared = {0};
    const struct python_facts *facts = (const void *)shared.words;
    struct error error;
    cr_expect_eq(language_python.reader->attach(&remote, &shared, &error), -EAGAIN);

    /* The newest interpreter has no thread. */
    static uint64_t newest[64] = {(uintptr_t)interpreter};
    runtime[40 / 8] = (uintptr_t)newest;
    interpreter[72 / 8] = (uintptr_t)state;
    state[136 / 8] = (uintptr_t)thread;
    thread[128 / 8] = (uintptr_t)values;
    values[3] = (uintptr_t)state;
    cr_assert_eq(language_python.reader->attach(&remote, &shared, &error), 0);
    cr_expect(facts->thread_offset == 128 && facts->table_offset == 3 * 8 + 1);

    thread[100] = 1;
    thread[101] = (uintptr_t)state;
    cr_assert_eq(language_python.reader->attach(&remote, &shared, &error), 0);
    cr_expect(facts->thread_offset == 101 * 8 && !facts->table_offset);

    version = 0;
    cr_expect_eq(language_python.reader->attach(&remote, &shared, &error), -ENOENT, "it has ended");

    version = 0x030f00f0;
    static uint64_t later[1024], variables[1024];
    runtime[40 / 8] = 48;
    runtime[48 / 8] = (uintptr_t)later;
    later[7336 / 8] = variables[1020] = variables[1018] = (uintptr_t)state;
    state[176 / 8] = (uintptr_t)&variables[1023];
    cr_assert_eq(language_python.reader->attach(&remote, &shared, &error), 0);
    cr_expect(facts->thread_offset == -24 && facts->spare_offset == -40);

    version = 0x031000f0;
    cr_expect_eq(language_python.reader->attach(&remote, &shared, &error), -ENOTSUP);
    cr_expect_str_eq(error.text, "it is version 3.16");
    language_python.reader->release(remote.state);
}
