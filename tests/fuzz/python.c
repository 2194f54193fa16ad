/* The input is a process's memory, from address 0. Its first byte chooses the version. */
#include "daemon/languages/python/python.h"
#include "daemon/languages/python/code.h"

#include <sys/mman.h>
#include <unistd.h>

#define MEMORY_BYTES 16384
#define CODE 8
#define VERSION (MEMORY_BYTES - 64)
#define TYPE (MEMORY_BYTES - 48)

static bool find_symbol(const struct remote *remote G_GNUC_UNUSED, const char *name,
                        struct remote_symbol *symbol)
{
    symbol->address = g_str_equal(name, "Py_Version") ? VERSION : CODE;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    const struct python_version *version = python_version(10 + data[0] % 6);
    const struct python_layout *layout = &version->layout;
    uint64_t memory[MEMORY_BYTES / 8] = {0};
    memcpy(memory, data, MIN(size, (size_t)VERSION));
    /* What chance would never get right: the type, pointers that lead into the input, and the check. */
    uint64_t *code = memory + CODE / 8;
    code[1] = TYPE;
    memory[VERSION / 8] = version->minor << 16;
    memory[TYPE / 8 + 3] = TYPE;
    memcpy(memory + TYPE / 8, "code", sizeof("code"));
    for (size_t i = layout->code_file / 8; i < PYTHON_CODE_BYTES / 8; i++)
        code[i] %= 512;

    auto_fd fd = memfd_create("memory", 0);
    g_assert(write(fd, memory, sizeof(memory)) == sizeof(memory));
    g_autoptr(GHashTable) kept = remote_kept_new();
    struct remote remote = {
        .memory_fd = fd, .mappings = &(GArray){0}, .kept = kept, .find_symbol = find_symbol};
    language_python.reader->attach(&remote, &(struct runtime_facts){0}, &(struct error){0});
    language_python.reader->release(remote.state);

    uint32_t hashes[2] = {0};
    g_free(python_read_text(&remote, layout, code[layout->code_name / 8], &hashes[0]));
    g_free(python_read_text(&remote, layout, code[layout->code_file / 8], &hashes[1]));
    uint64_t check = hashes[0] + hashes[1],
             first_line = remote_number(&remote, CODE + layout->code_first_line, 4);
    g_autoptr(GArray) places = places_new();
    python_describe_code(&remote, version,
                         (struct managed_frame){PYTHON_CODE_WORD(CODE, first_line),
                                                check << 32 | (memory[0] >> 8 & 0xffff), false},
                         places);
    for (guint i = 0; i < places->len; i++)
        g_assert(g_utf8_validate(g_array_index(places, struct managed_place, i).function, -1, NULL));
    return 0;
}
