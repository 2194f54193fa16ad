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
    return (struct remote){.memory_fd = open("/proc/self/mem", O_RDONLY)};
}

Test(python, a_frame_is_named_until_its_code_is_replaced)
{
    uint64_t type[4] = {[3] = (uintptr_t) "code"};
    __u64 name[8] = {[2] = 2, [4] = 0x20 | 2 << 2, [7] = 0x7b97 << 16 | 0x8a08};
    __u64 file[6] = {[2] = 4, [4] = 0x60 | 1 << 2};
    memcpy(&file[5], "a.py", 4);
    uint64_t lines[5] = {[2] = 3, [4] = 0xe0};
    uint64_t code[18] = {[1] = (uintptr_t)type,
                         [8] = 40ULL << 32,
                         [14] = (uintptr_t)file,
                         [16] = (uintptr_t)name,
                         [17] = (uintptr_t)lines};
    uint64_t check = python_check_text(python_check_text(mix(code[17], 40), &name[7], 4), &file[5], 4);
    struct managed_frame frame = {(uintptr_t)code, check << 32, false};
    struct remote remote = own_process();
    g_autoptr(GArray) places = places_new();
    cr_assert(python_describe_code(&remote, python_version(12), frame, places));
    const struct managed_place *place = &g_array_index(places, struct managed_place, 0);
    cr_expect_str_eq(place->function, "計算");
    cr_expect_str_eq(place->file, "a.py");
    cr_expect(place->line == 42 && place->decl_line == 40);

    /* Another qualified name or another file, with every object at the address of the old one. */
    __u64 *const texts[] = {&name[7], &file[5]};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        ++*texts[i];
        cr_expect_not(python_describe_code(&remote, python_version(12), frame, places));
        --*texts[i];
        cr_expect(python_describe_code(&remote, python_version(12), frame, places));
    }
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

    runtime[48 / 8] = (uintptr_t)interpreter;
    interpreter[72 / 8] = (uintptr_t)state;
    interpreter[384 / 8] = 4096;
    state[136 / 8] = (uintptr_t)thread;
    thread[128 / 8] = (uintptr_t)values;
    values[3] = (uintptr_t)state;
    cr_assert_eq(language_python.reader->attach(&remote, &shared, &error), 0);
    cr_expect(facts->thread_offset == 128 && facts->table_offset == 3 * 8 + 1);

    thread[100] = 1;
    thread[101] = (uintptr_t)state;
    cr_assert_eq(language_python.reader->attach(&remote, &shared, &error), 0);
    cr_expect(facts->thread_offset == 101 * 8 && !facts->table_offset);

    version = 0x030f00f0;
    cr_expect_eq(language_python.reader->attach(&remote, &shared, &error), -ENOTSUP);
    cr_expect_str_eq(error.text, "it is version 3.15");
    language_python.reader->release(remote.state);
}
