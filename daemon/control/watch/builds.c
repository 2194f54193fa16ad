#include "daemon/control/watch/builds.h"

#include "analysis/digest.h"
#include "base/json.h"

#define PART_DIGITS ((size_t)2 * DIGEST_HASH_DIGITS)

struct likeness {
    bool shares, differs;
};

static uint64_t part_at(const char *text)
{
    char digits[PART_DIGITS + 1] = {0};
    return strtoull(memcpy(digits, text, PART_DIGITS), NULL, 16);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declarator */
#define PARTS_FOR_EACH(record, at)                                                                           \
    for (const char *at = json_member_text(record, "parts"); strnlen(at, PART_DIGITS) == PART_DIGITS;        \
         at += PART_DIGITS)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Of several parts with one name, it is not known which is which. They get an id of 0. */
static GHashTable *ids_by_name(const json_t *digest)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    PARTS_FOR_EACH(digest, at)
    {
        uint64_t part = part_at(at);
        void *name = GUINT_TO_POINTER(part >> 32);
        g_hash_table_insert(ids, name,
                            g_hash_table_contains(ids, name) ? NULL : GUINT_TO_POINTER((uint32_t)part));
    }
    return ids;
}

static struct likeness compare(GHashTable *ids, const json_t *round)
{
    struct likeness likeness = {0};
    g_autoptr(GHashTable) others = ids_by_name(round);
    HASH_FOR_EACH(others, name, other) {
        void *id = other ? g_hash_table_lookup(ids, name) : NULL;
        likeness.shares |= id && id == other;
        likeness.differs |= id && id != other;
    }
    return likeness;
}

static bool has_binary(const json_t *round, const char *id)
{
    PARTS_FOR_EACH(round, at)
    if ((uint32_t)part_at(at) == g_str_hash(id))
        return true;
    return false;
}

void builds_assign(json_t *record, json_t *digest, const json_t *rounds)
{
    const char *binary = json_member_text(digest, "build"), *parts = json_member_text(digest, "parts");
    g_autoptr(GHashTable) ids = ids_by_name(digest), contradicted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) related = g_ptr_array_new();
    json_foreach(round, rounds) {
        char *build = (char *)json_member_text(round, "build");
        struct likeness likeness = compare(ids, round);
        bool same_target = json_equal(json_object_get(round, "target"), json_object_get(record, "target"));
        if (likeness.differs)
            g_hash_table_add(contradicted, build);
        else if (*build && (*binary ? has_binary(round, binary) : likeness.shares || same_target))
            g_ptr_array_add(related, build);
    }
    g_autofree char *fresh = g_compute_checksum_for_string(G_CHECKSUM_SHA1, parts, -1);
    const char *build = !*parts || (*binary && !g_hash_table_contains(contradicted, binary)) ? binary : fresh;
    for (guint i = 0; i < related->len; i++)
        build = g_hash_table_contains(contradicted, related->pdata[i]) ? build : related->pdata[i];
    json_object_update_new(record, json_pack("{ss ss}", "build", build, "parts", parts));
    json_object_set(digest, "build", json_object_get(record, "build"));
    json_object_del(digest, "parts");
}
