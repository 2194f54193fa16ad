#include "daemon/languages/hotspot/digest.h"

/* An Array begins with its length, and its elements follow at their own alignment. */
#define TAGS_START 4
#define METHODS_START 8

enum tag {
    TAG_TEXT = 1,
    TAG_INTEGER = 3,
    TAG_FLOAT,
    TAG_LONG,
    TAG_DOUBLE,
};

/* The interpreter puts quicker bytecodes in the place of those that it has run. */
static uint8_t as_loaded(uint8_t byte)
{
    static const struct {
        uint8_t first, last, plain;
    } quick[] = {{203, 210, 180}, {211, 219, 181}, {220, 223, 42}, {224, 226, 21}, {227, 227, 182},
                 {234, 234, 180}, {235, 235, 181}, {236, 236, 42}, {237, 237, 21}};
    for (size_t i = 0; i < G_N_ELEMENTS(quick); i++)
        if (byte >= quick[i].first && byte <= quick[i].last)
            return quick[i].plain;
    return byte;
}

/* Of as many bytes at `start` as the two at `size_at` say. */
static uint32_t hash_bytes(const struct remote *remote, uint64_t size_at, uint64_t start, bool is_code)
{
    uint32_t size = remote_number(remote, size_at, sizeof(uint16_t)), hash = size;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    if (!remote_read(remote, start, bytes, size))
        return 0;
    for (uint32_t i = 0; i < size; i++)
        hash = mix(hash, is_code ? as_loaded(bytes[i]) : bytes[i]);
    return hash;
}

static uint32_t hash_constants(const struct remote *remote, const struct jvm *jvm, uint64_t pool,
                               uint16_t count)
{
    g_autofree uint8_t *tags = g_malloc(count);
    g_autofree uint64_t *slots = g_new(uint64_t, count);
    if (!remote_read(remote, remote_word(remote, pool + jvm->pool_tags) + TAGS_START, tags, count) ||
        !remote_read(remote, pool + jvm->facts.pool_size, slots, count * sizeof(*slots)))
        return 0;
    uint32_t hash = 1;
    for (uint16_t i = 0; i < count; i++)
        if (tags[i] == TAG_TEXT)
            hash = mix(hash,
                       hash_bytes(remote, slots[i] + jvm->symbol_length, slots[i] + jvm->symbol_text, false));
        else if (tags[i] >= TAG_INTEGER && tags[i] <= TAG_DOUBLE)
            hash = mix(hash, tags[i] < TAG_LONG ? (uint32_t)slots[i] : slots[i]);
    return hash;
}

/* A sum, since they are sorted by the addresses of their names. */
static uint32_t hash_methods(const struct remote *remote, const struct jvm *jvm, uint64_t class)
{
    const struct hotspot_facts *facts = &jvm->facts;
    uint64_t methods = remote_word(remote, class + jvm->class_methods);
    uint32_t sum = 0;
    for (uint64_t i = remote_number(remote, methods, sizeof(uint16_t)); i--;) {
        uint64_t method = remote_word(remote, methods + METHODS_START + i * sizeof(method));
        uint64_t constant = remote_word(remote, method + facts->method_const);
        sum += mix(
            remote_number(remote, constant + facts->const_name, sizeof(uint16_t)),
            hash_bytes(remote, constant + facts->const_code_size, constant + facts->const_method_size, true));
    }
    return sum;
}

uint32_t digest_of_class(const struct remote *remote, const struct jvm *jvm, uint64_t pool)
{
    uint64_t class = remote_word(remote, pool + jvm->facts.pool_class);
    uint64_t name = remote_word(remote, class + jvm->facts.class_name);
    uint16_t count = remote_number(remote, pool + jvm->pool_length, sizeof(count));
    uint64_t key = (uint64_t)mix((uintptr_t)remote + remote->inner_pid, pool) << 32 |
                   mix(count, remote_number(remote, name + jvm->facts.symbol_hash, sizeof(uint32_t)) >> 16);
    const uint32_t *known = remote_recall(remote, key);
    if (known)
        return *known;
    uint32_t constants = count ? hash_constants(remote, jvm, pool, count) : 0;
    uint32_t digest = constants ? mix(constants, hash_methods(remote, jvm, class)) : 0;
    remote_keep(remote, key, g_memdup2(&digest, sizeof(digest)));
    return digest;
}
