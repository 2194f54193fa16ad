#include "daemon/worker/location/sites.h"

#include "base/order.h"
#include "daemon/symbols/reader/filter.h"
#include "daemon/worker/kernel/tables.h"
#include "profile/profile.h"

#include <fnmatch.h>

#define FIRST_LANGUAGE_MODULE (1U << 30)
#define MOST_BYTES_AHEAD (16 << 20) /* of the libraries whose tables are read before any stack shows them */
#define MOST_MANAGED_SITES 500000
#define MOST_MANAGED_TEXT (3 * PLACE_MAX_TEXT) /* once it is UTF-8 */

struct module_state {
    GPtrArray *fresh;             /* struct site, not yet described */
    GArray *out_of_scope, *spins; /* struct range */
    const struct language *runtime;
    bool in_scope;
};

static guint site_hash(gconstpointer key)
{
    const struct site *site = key;
    return (guint)(site->address * 31) + (site->module ? site->module->id : 0);
}

static gboolean site_equal(gconstpointer a, gconstpointer b)
{
    const struct site *left = a, *right = b;
    return left->module == right->module && left->address == right->address;
}

static void module_state_free(gpointer pointer)
{
    struct module_state *state = pointer;
    g_ptr_array_unref(state->fresh);
    g_array_unref(state->out_of_scope);
    g_array_unref(state->spins);
    g_free(state);
}

void sites_init(struct sites *sites, struct session *session)
{
    *sites = (struct sites){.session = session,
                            .all = g_hash_table_new_full(site_hash, site_equal, g_free, NULL),
                            .modules = g_hash_table_new_full(NULL, NULL, NULL, module_state_free),
                            .unwinding = g_hash_table_new(NULL, NULL),
                            .managed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                            .languages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            .texts = g_string_chunk_new(1 << 16),
                            .cut.place.function = PROFILE_CUT};
}

void sites_clear(struct sites *sites)
{
    g_hash_table_unref(sites->all);
    g_hash_table_unref(sites->modules);
    g_hash_table_unref(sites->unwinding);
    g_hash_table_unref(sites->managed);
    g_hash_table_unref(sites->languages);
    g_string_chunk_free(sites->texts);
}

static struct module_state *state_of(struct sites *sites, const struct mapping *mapping)
{
    struct module_state *state = g_hash_table_lookup(sites->modules, mapping->module);
    if (!state) {
        state = g_new(struct module_state, 1);
        *state = (struct module_state){g_ptr_array_new(), g_array_new(false, false, sizeof(struct range)),
                                       g_array_new(false, false, sizeof(struct range)), mapping->runtime,
                                       mapping->in_scope};
        g_hash_table_insert(sites->modules, (gpointer)mapping->module, state);
    }
    return state;
}

struct site *sites_at(struct sites *sites, const struct mapping *mapping, uint64_t address)
{
    struct site key = {.place.function = "[unknown]"};
    if (mapping && mapping->module) {
        key.module = mapping->module;
        key.address = address - mapping->bias;
        key.in_scope = mapping->in_scope;
    }
    struct site *site = g_hash_table_lookup(sites->all, &key);
    if (!site) {
        site = g_memdup2(&key, sizeof(key));
        g_hash_table_add(sites->all, site);
        if (key.module)
            g_ptr_array_add(state_of(sites, mapping)->fresh, site);
    }
    site->sightings++;
    return site;
}

static const char *text_of(struct sites *sites, const char *text)
{
    return text ? g_string_chunk_insert_const(sites->texts, text) : NULL;
}

static const struct module *module_of(struct sites *sites, const struct language *language)
{
    struct module *module = g_hash_table_lookup(sites->languages, language);
    if (!module) {
        module = g_new(struct module, 1);
        *module = (struct module){.id = FIRST_LANGUAGE_MODULE + g_hash_table_size(sites->languages),
                                  .fd = -1,
                                  .path = language->name,
                                  .called = language->name};
        g_hash_table_insert(sites->languages, (gpointer)language, module);
    }
    return module;
}

/* To name a library's code in an option is to ask for it. */
static bool managed_in_scope(const struct options *options, const struct language *language,
                             const struct managed_place *place, bool standing_in)
{
    struct filter filter = {options->include_source, options->exclude_source, options->include_function,
                            options->exclude_function, NULL};
    if (!filter_passes(&filter, place->function, place->file))
        return false;
    if (options->scope[0])
        return scope_names(options->scope, language->name) ||
               (place->file && scope_names(options->scope, place->file));
    return (place->role != PLACE_LIBRARY && place->role != PLACE_DISPATCH) || standing_in ||
           options->include_source[0] || options->include_function[0];
}

struct site *sites_managed(struct sites *sites, const struct language *language, struct managed_place place,
                           bool standing_in)
{
    g_autofree char *key =
        g_strdup_printf("%p %d %u %u %u %x %zu %s%s\n%s", (const void *)language, standing_in, place.role,
                        place.line, place.decl_line, place.class_digest, strlen(place.function),
                        place.function, place.file ?: "", place.full_name ?: "");
    struct site *site = g_hash_table_lookup(sites->managed, key);
    if (site)
        return site;
    if (g_hash_table_size(sites->managed) >= MOST_MANAGED_SITES ||
        strlen(key) > (size_t)3 * MOST_MANAGED_TEXT)
        return sites_at(sites, NULL, 0);
    bool in_scope = managed_in_scope(&sites->session->job->options, language, &place, standing_in);
    const char *file = text_of(sites, place.file);
    const struct module *module = module_of(sites, language);
    site = g_new(struct site, 1);
    *site = (struct site){.module = module,
                          .in_scope = in_scope,
                          .place = {.in_scope = in_scope,
                                    .function = text_of(sites, place.function),
                                    .file = file,
                                    .line = place.line,
                                    .decl_file = file,
                                    .decl_line = place.decl_line},
                          .managed = module,
                          .role = place.role,
                          .full_name = text_of(sites, place.full_name),
                          .class_digest = place.class_digest,
                          .lock = place.role == PLACE_LOCK ? language->lock : NULL};
    g_hash_table_insert(sites->managed, g_steal_pointer(&key), site);
    return site;
}

struct site *sites_stand_in(struct sites *sites, const struct language *language, struct site *site)
{
    const struct place *place = &site->place;
    if (!site->stand_in)
        site->stand_in =
            sites_managed(sites, language,
                          (struct managed_place){site->role, place->function, place->file, place->line,
                                                 place->decl_line, site->full_name, site->class_digest},
                          true);
    return site->stand_in;
}

/* A native function of a runtime may stand for an activity. */
static void find_activity(struct sites *sites, const struct language *language, struct site *site)
{
    const struct activity *row = language->activities;
    while (row && row->name && !(row->function && fnmatch(row->function, site->place.function, 0) == 0))
        row++;
    if (!row || !row->name)
        return;
    const struct site *named =
        sites_managed(sites, language, (struct managed_place){PLACE_ACTIVITY, .function = row->name}, false);
    site->in_scope = named->in_scope;
    site->place = named->place;
    site->managed = named->managed;
    site->role = named->role;
}

static void describe(struct sites *sites, const struct module *module, struct module_state *state)
{
    guint count = state->fresh->len, rejected = state->out_of_scope->len, spun = state->spins->len;
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    g_autofree struct place *places = g_new0(struct place, count);
    for (guint i = 0; i < count; i++)
        addresses[i] = ((struct site *)state->fresh->pdata[i])->address;
    /* A survey is quick and fetches nothing. Debug information that cannot be read still leaves the symbols.
     */
    struct symbols *symbols = sites->session->symbols;
    bool detailed = state->in_scope && sites->session->use != TRACER_SURVEY;
    bool described = symbols_describe(symbols, module, addresses, count, detailed, places) == 0 ||
                     (detailed && symbols_describe(symbols, module, addresses, count, false, places) == 0);
    for (guint i = 0; described && i < count; i++) {
        ((struct site *)state->fresh->pdata[i])->place = places[i];
        if (state->runtime && !state->in_scope)
            find_activity(sites, state->runtime, state->fresh->pdata[i]);
        if (state->in_scope && !places[i].in_scope)
            g_array_append_val(state->out_of_scope, places[i].extent);
        if (places[i].spins)
            g_array_append_val(state->spins, ((struct range){addresses[i], addresses[i] + 1}));
    }
    if (detailed && sites->session->use == TRACER_RECORDING &&
        symbols_describe(symbols, module, addresses, count, false, places) == 0)
        for (guint i = 0; i < count; i++)
            ((struct site *)state->fresh->pdata[i])->outer = places[i].function;
    if (state->out_of_scope->len > rejected)
        table_load_ranges(sites->session->tracer, TABLE_OUT_OF_SCOPE, module->id, state->out_of_scope);
    if (state->spins->len > spun)
        table_load_ranges(sites->session->tracer, TABLE_SPINS, module->id, state->spins);
    sites->described += state->in_scope ? count : 0;
    g_ptr_array_set_size(state->fresh, 0);
}

/* Slow work follows. Not while programs come and go, which would stay nameless. */
static void yield(struct session *session)
{
    effort_yield(&session->effort, session->tracer,
                 !session->measuring || now_ns() - session->targets.executed_ns > NS_PER_S);
}

static bool load_unwind_table(struct sites *sites, const struct module *module)
{
    struct session *session = sites->session;
    if (!g_hash_table_add(sites->unwinding, (gpointer)module))
        return false;
    yield(session);
    g_autoptr(GArray) rows = NULL;
    if (symbols_unwind_rows(session->symbols, module, &rows) < 0)
        rows = g_array_new(false, false, sizeof(struct unwind_row));
    int result = table_load_rows(session->tracer, TABLE_UNWIND, module->id, rows);
    struct error error;
    if (result == -E2BIG)
        symbols_note_failure(session->symbols,
                             error_set(&error, result, "the unwind table of %s is too large", module->path),
                             &error);
    return result == 0;
}

static uint64_t bytes_ahead(const struct mapping *mapping)
{
    return mapping->executable ? 0 : mapping->end - mapping->start;
}

static int by_bytes_ahead(gconstpointer a, gconstpointer b)
{
    uint64_t left = bytes_ahead(*(void *const *)a), right = bytes_ahead(*(void *const *)b);
    return ORDER(left, right);
}

/* For the spaces that are new: their programs, and of their libraries the smallest. */
static bool load_tables_ahead(struct sites *sites)
{
    const struct targets *targets = &sites->session->targets;
    if (sites->last_space_id == targets->last_space_id)
        return false;
    g_autoptr(GPtrArray) mappings = g_ptr_array_new();
    TARGETS_FOR_EACH(targets, process) {
        if (!process->space || process->space->id <= sites->last_space_id || process->role == ROLE_WITH)
            continue;
        SPACE_FOR_EACH_MODULE(process->space, mapping)
            g_ptr_array_add(mappings, (gpointer)mapping);
    }
    sites->last_space_id = targets->last_space_id;
    g_ptr_array_sort(mappings, by_bytes_ahead);
    bool loaded = false;
    ptr_array_foreach(const struct mapping, mapping, mappings) {
        if (sites->bytes_ahead + bytes_ahead(mapping) > MOST_BYTES_AHEAD ||
            !load_unwind_table(sites, mapping->module))
            continue;
        sites->bytes_ahead += bytes_ahead(mapping);
        loaded = true;
    }
    return loaded;
}

bool sites_unwind(struct sites *sites)
{
    struct session *session = sites->session;
    if (session->use == TRACER_SURVEY)
        return false;
    bool loaded = false;
    HASH_FOR_EACH(sites->modules, module, state)
        loaded |= load_unwind_table(sites, module);
    loaded |= load_tables_ahead(sites);
    effort_yield(&session->effort, session->tracer, false);
    return loaded;
}

bool sites_describe(struct sites *sites)
{
    struct session *session = sites->session;
    int64_t start_ns = now_ns();
    bool new_table = sites_unwind(sites);
    HASH_FOR_EACH(sites->modules, module, value) {
        struct module_state *state = value;
        if (!state->fresh->len)
            continue;
        yield(session);
        describe(sites, module, state);
    }
    effort_yield(&session->effort, session->tracer, false);
    /* Preparations do not come out of the duration. */
    if (session->deadline_ns && !session->measuring)
        session->deadline_ns += now_ns() - start_ns;
    return new_table;
}
