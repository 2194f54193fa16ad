#include "profile/namebook.h"

#include "base/order.h"

struct named {
    uint64_t address;
    const char *function; /* whose own code it is, with all that was inlined into it */
};

struct nameless {
    uint64_t start, end;
    const char *function; /* once it is known */
};

struct build {
    GArray *named;        /* struct named */
    GHashTable *seen;     /* their addresses */
    GHashTable *nameless; /* the name that was made up -> struct nameless */
    json_t *homes;        /* function -> {file, line}; empty if several have that name */
};

struct namebook {
    GHashTable *builds;
    GStringChunk *strings;
};

static void build_free(void *data)
{
    struct build *build = data;
    g_array_unref(build->named);
    g_hash_table_unref(build->seen);
    g_hash_table_unref(build->nameless);
    json_decref(build->homes);
    g_free(build);
}

struct namebook *namebook_new(void)
{
    struct namebook *book = g_new(struct namebook, 1);
    *book = (struct namebook){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, build_free),
                              g_string_chunk_new(4096)};
    return book;
}

void namebook_free(struct namebook *book)
{
    g_hash_table_unref(book->builds);
    g_string_chunk_free(book->strings);
    g_free(book);
}

static struct build *build_of(struct namebook *book, const char *id)
{
    struct build *build = g_hash_table_lookup(book->builds, id);
    if (build)
        return build;
    build = g_new(struct build, 1);
    *build = (struct build){g_array_new(false, false, sizeof(struct named)), g_hash_table_new(NULL, NULL),
                            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free), json_object()};
    g_hash_table_insert(book->builds, g_strdup(id), build);
    return build;
}

/* A nameless function is called BINARY+0xSTART. */
static bool find_start(const char *function, uint64_t *start)
{
    const char *offset = g_strrstr(function, "+0x");
    return offset && g_ascii_string_to_unsigned(offset + strlen("+0x"), 16, 0, UINT64_MAX, start, NULL);
}

static void note_home(struct build *build, const char *function, const json_t *location)
{
    json_t *home = json_pack("{sO? sO?}", "file", json_object_get(location, "file"), "line",
                             json_object_get(location, "line"));
    const json_t *known = json_object_get(build->homes, function);
    if (known && !json_equal(known, home))
        json_object_clear(home);
    json_object_set_new(build->homes, function, home);
}

void namebook_note(struct namebook *book, const char *id, const json_t *record)
{
    struct build *build = build_of(book, id);
    const char *function =
        json_member_text(record, *json_member_text(record, "outer") ? "outer" : "function");
    uint64_t start, address = json_member_integer(record, "address");
    bool is_frame = json_has_type(record, "frame");
    if (!find_start(function, &start)) {
        if (g_str_equal(json_member_text(record, "kind"), "function"))
            note_home(build, function, record);
        if (is_frame && *function && g_hash_table_add(build->seen, GSIZE_TO_POINTER(address)))
            g_array_append_val(
                build->named,
                ((struct named){address, g_string_chunk_insert_const(book->strings, function)}));
    } else if (is_frame && !g_hash_table_contains(build->nameless, function)) {
        struct nameless code = {start, MAX((uint64_t)json_member_integer(record, "end"), address + 1), NULL};
        g_hash_table_insert(build->nameless, g_string_chunk_insert_const(book->strings, function),
                            g_memdup2(&code, sizeof(code)));
    }
}

COMPARATOR(by_address, struct named, ORDER(a.address, b.address));

static int against_code(const void *key, const void *element)
{
    const struct nameless *code = key;
    uint64_t address = ((const struct named *)element)->address;
    return (address < code->start) - (address >= code->end);
}

size_t namebook_settle(struct namebook *book)
{
    size_t count = 0;
    HASH_FOR_EACH(book->builds, id, value) {
        const struct build *build = value;
        g_array_sort(build->named, by_address);
        HASH_FOR_EACH(build->nameless, made_up, code) {
            const struct named *named =
                build->named->len
                    ? bsearch(code, build->named->data, build->named->len, sizeof(*named), against_code)
                    : NULL;
            ((struct nameless *)code)->function = named ? named->function : NULL;
            count += named != NULL;
        }
    }
    return count;
}

bool namebook_apply(const struct namebook *book, const char *id, json_t *record)
{
    const struct build *build = g_hash_table_lookup(book->builds, id);
    const char *made_up = json_member_text(record, "function"), *name = json_member_text(record, "name");
    const struct nameless *code = build ? g_hash_table_lookup(build->nameless, made_up) : NULL;
    if (!code || !code->function)
        return false;
    if (g_str_equal(name, made_up)) {
        json_object_set_new(record, "name", json_string(code->function));
        json_object_update(record, json_object_get(build->homes, code->function));
        json_object_del(record, "debug_package");
    }
    json_object_set_new(record, "function", json_string(code->function));
    return true;
}
