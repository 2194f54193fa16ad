#include "daemon/worker/target/space.h"

#include "daemon/languages/language.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

#define READ_TRIES 4

/* A name may hold "\" and "[" of its own, so one that is spelled out matches too. */
static bool matches(const char *glob, const char *name)
{
    return g_str_equal(glob, name) || fnmatch(glob, name, 0) == 0;
}

static bool names_path(const char *glob, const char *path)
{
    const char *slash = strrchr(path, '/');
    return matches(glob, path) || (slash && matches(glob, slash + 1));
}

bool scope_names(char *const *scope, const char *path)
{
    for (; *scope; scope++)
        if (names_path(*scope, path))
            return true;
    return false;
}

static bool in_scope(char *const *scope, const struct mapping *mapping)
{
    if (!scope[0])
        return mapping->executable && !mapping->runtime;
    for (; *scope; scope++)
        if ((names_path(*scope, mapping->module->path) || names_path(*scope, mapping->module->called)) &&
            !(mapping->runtime && g_str_equal(*scope, "*")))
            return true;
    return false;
}

/* Whether it is among the first `count` of the language's binaries. */
static bool is_binary(const struct language *language, const struct mapping *mapping, unsigned count)
{
    const char *slash = mapping->module ? strrchr(mapping->module->path, '/') : NULL;
    for (unsigned i = 0; slash && language->binaries && i < count && language->binaries[i]; i++)
        if (matches(language->binaries[i], slash + 1))
            return true;
    return false;
}

static bool marks(struct symbols *symbols, const struct language *language, const struct mapping *mapping)
{
    return is_binary(language, mapping, language->marks) &&
           (!language->sign || symbols_holds(symbols, mapping->module, SYMBOLS_ANYWHERE, language->sign,
                                             strlen(language->sign)));
}

static const struct language *language_of(struct symbols *symbols, const GArray *mappings)
{
    for (const struct language *const *row = languages; *row; row++)
        array_foreach(const struct mapping, mapping, mappings)
            if ((*row)->marks ? marks(symbols, *row, mapping) : !mapping->module && !mapping->probes)
                return *row;
    return NULL;
}

int space_read(struct symbols *symbols, pid_t pid, char *const *scope, struct space **space)
{
    GArray *mappings;
    int result = -EAGAIN;
    for (int tries = 0; result == -EAGAIN && tries < READ_TRIES; tries++)
        result = maps_read(symbols, pid, &mappings);
    if (result < 0)
        return result;
    const struct language *language = language_of(symbols, mappings);
    array_foreach(struct mapping, mapping, mappings) {
        mapping->runtime = language && is_binary(language, mapping, UINT_MAX) ? language : NULL;
        mapping->in_scope = mapping->module && in_scope(scope, mapping);
    }
    *space = g_rc_box_new0(struct space);
    (*space)->mappings = mappings;
    (*space)->language = language;
    return 0;
}

struct space *space_ref(struct space *space)
{
    return space ? g_rc_box_acquire(space) : NULL;
}

static void space_clear(gpointer pointer)
{
    struct space *space = pointer;
    if (space->id)
        tracer_delete(space->tracer, MAP_SPACES, &space->id);
    g_array_unref(space->mappings);
}

void space_unref(struct space *space)
{
    if (space)
        g_rc_box_release_full(space, space_clear);
}

bool space_equal(const struct space *a, const struct space *b)
{
    if (!a || !b || a->mappings->len != b->mappings->len)
        return false;
    for (guint i = 0; i < a->mappings->len; i++) {
        const struct mapping *left = &g_array_index(a->mappings, struct mapping, i);
        const struct mapping *right = &g_array_index(b->mappings, struct mapping, i);
        if (left->start != right->start || left->end != right->end || left->module != right->module)
            return false;
    }
    return true;
}

/* Where causal.h keeps its window of "all future threads"; the executable's copy wins, as when linking. */
static uint64_t future_threads_address(const struct space *space, struct symbols *symbols)
{
    uint64_t address = 0;
    SPACE_FOR_EACH_MODULE(space, mapping) {
        g_autoptr(GArray) usdts = NULL;
        if (symbols_usdts(symbols, mapping->module, &usdts) < 0)
            continue;
        array_foreach(const struct usdt, usdt, usdts)
            if (g_str_equal(usdt->provider, "causal_state") && g_str_equal(usdt->name, "future_threads") &&
                (!address || mapping->executable))
                address = usdt->semaphore + mapping->bias;
    }
    return address;
}

static uint32_t module_id(const struct mapping *mapping)
{
    if (mapping->probes)
        return MODULE_PROBES;
    return mapping->module ? mapping->module->id : 0;
}

int space_load(struct space *space, struct tracer *tracer, struct symbols *symbols)
{
    g_autofree struct space_entry *entry = g_new(struct space_entry, 1);
    memset(entry, 0xff, sizeof(*entry));
    entry->future_threads = future_threads_address(space, symbols);
    entry->runtime = space->facts;
    /* If there are too many, those out of scope go first: stacks then end there. */
    guint excess = MAX(space->mappings->len, SPACE_MAPPINGS) - SPACE_MAPPINGS;
    for (guint i = 0, used = 0; i < space->mappings->len && used < SPACE_MAPPINGS; i++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, i);
        if (excess && !mapping->in_scope)
            excess--;
        else
            entry->mappings[used++] =
                (struct mapping_entry){mapping->start,     mapping->end,      mapping->bias,
                                       module_id(mapping), mapping->in_scope, mapping->runtime != NULL};
    }
    space->tracer = tracer;
    return tracer_write(tracer, MAP_SPACES, &space->id, entry, MAP_SET);
}

static int against_mapping(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = element;
    return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *space_find_code(const struct space *space, uint64_t address)
{
    if (!space || !space->mappings->len)
        return NULL;
    return bsearch(&address, space->mappings->data, space->mappings->len, sizeof(struct mapping),
                   against_mapping);
}

const struct mapping *space_find_data(const struct space *space, uint64_t address)
{
    if (!space)
        return NULL;
    SPACE_FOR_EACH_MODULE(space, mapping) {
        array_foreach(const Elf64_Phdr, segment, mapping->module->segments)
            if (address - mapping->bias - segment->p_vaddr < segment->p_memsz)
                return mapping;
    }
    return NULL;
}
