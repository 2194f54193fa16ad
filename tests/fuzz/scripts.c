/* The input is the memory of a process of PHP or Ruby, from address 0. Its first word chooses the frame. */
#include "causald/languages/php.h"
#include "causald/languages/ruby.h"
#include "daemon/languages/php/php.h"
#include "daemon/languages/ruby/code.h"

#include <sys/mman.h>
#include <unistd.h>

#define WORDS 512
#define REGISTRY ((WORDS - 4) * sizeof(uint64_t))

static bool find_symbol(const struct remote *remote G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                        struct remote_symbol *symbol)
{
    *symbol = (struct remote_symbol){REGISTRY, 8};
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t memory[WORDS] = {0};
    memcpy(memory, size ? data : (const uint8_t *)"", MIN(size, REGISTRY));
    /* What chance would never get right: the version, pointers that lead into the input, and the checks. */
    memory[WORDS - 4] = REGISTRY + 8;
    memory[WORDS - 3] = 20220829ULL << 32;
    memory[WORDS - 2] = REGISTRY;
    for (size_t i = 2; i < 21; i++)
        memory[i] = memory[i] % (WORDS / 2) * 8;
    auto_fd fd = memfd_create("memory", 0);
    g_assert(write(fd, memory, sizeof(memory)) == sizeof(memory));
    g_autoptr(GHashTable) kept = remote_kept_new();
    struct remote remote = {.memory_fd = fd, .kept = kept, .find_symbol = find_symbol};
    g_autoptr(GArray) places = places_new();

    g_assert(language_php.reader->attach(&remote, &(struct runtime_facts){0}, &(struct error){0}) == 0);
    union php_frame frame = {.address = 1, .kind = memory[0] % 4, .line = memory[0] >> 8};
    frame.check = frame.kind == PHP_KIND_FUNCTION
                      ? php_check(memory[2], memory[20], memory[21], memory[21] >> 32)
                      : php_check(0, 8, 0, 0);
    language_php.reader->describe(&remote, (struct managed_frame){frame.words[0], frame.words[1], false}, 0,
                                  places);

    g_hash_table_remove_all(kept);
    uint64_t check = ruby_check(&(struct ruby_body){0, memory[1] >> 32, memory[2]});
    ruby_describe_code(&remote, 300 + memory[0] % 4,
                       (struct managed_frame){8, check << 32 | (memory[0] >> 8 & 0xfff), false}, places);
    array_foreach(const struct managed_place, place, places)
        g_assert(g_utf8_validate(place->function, -1, NULL));
    return 0;
}
