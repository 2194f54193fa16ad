#include "daemon/worker/location/locations.h"

struct place_key {
    const void *module, *name; /* a function's or a file's */
    const void *file;          /* of a managed function, whose name is not unique */
    uint64_t line;
};

static const enum location_kind_id named_kinds[] = {
    [SPEC_FUNCTION] = LOCATION_NAMED_FUNCTION, [SPEC_TREE] = LOCATION_TREE,       [SPEC_WAIT] = LOCATION_WAIT,
    [SPEC_LINE] = LOCATION_NAMED_LINE,         [SPEC_PROCESS] = LOCATION_PROCESS, [SPEC_GPU] = LOCATION_GPU};

static void location_free(gpointer pointer)
{
    struct location *location = pointer;
    if (location->ranges) {
        lookup_clear(&location->lookup);
        g_hash_table_unref(location->ranges);
    }
    g_free(location->gpu);
    g_free(location->name);
    g_free(location);
}

static struct location *location_new(struct locations *locations, enum location_kind_id kind)
{
    struct location *location = g_new(struct location, 1);
    *location = (struct location){.kind = &location_kinds[kind],
                                  .sites = &locations->samples->sites,
                                  .writer = locations->writer,
                                  .id = locations->list->len};
    g_ptr_array_add(locations->list, location);
    return location;
}

struct location *locations_add_gpu(struct locations *locations, const char *name)
{
    struct location *location = location_new(locations, LOCATION_GPU);
    location->gpu = g_strdup(name);
    return location;
}

int locations_init(struct locations *locations, struct samples *samples, struct writer *writer,
                   struct error *error)
{
    *locations = (struct locations){.session = samples->session,
                                    .samples = samples,
                                    .writer = writer,
                                    .list = g_ptr_array_new_with_free_func(location_free),
                                    .places = tally_new(),
                                    .inspected = g_hash_table_new(NULL, NULL)};
    stacks_init(&locations->stacks, writer);
    for (char **only = samples->session->job->options.only; *only; only++) {
        struct spec spec;
        int result = spec_parse_location(*only, &spec, error);
        if (result < 0)
            return result;
        struct location *location = location_new(locations, named_kinds[spec.kind]);
        location->gpu = spec.kind == SPEC_GPU ? g_strdup(spec.name) : NULL;
        location->ranges = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
        spec.kind = location->kind->prefix ? SPEC_FUNCTION : spec.kind;
        lookup_init(&location->lookup, *only, spec);
    }
    return 0;
}

void locations_clear(struct locations *locations)
{
    stacks_clear(&locations->stacks);
    g_ptr_array_unref(locations->list);
    g_hash_table_unref(locations->places);
    g_hash_table_unref(locations->inspected);
}

int locations_resolve(struct locations *locations, struct error *error)
{
    int result = 0;
    ptr_array_foreach(struct location, location, locations->list) {
        if (location->kind == &location_kinds[LOCATION_PROCESS] && !location->name)
            location_declare(location, location->lookup.text, NULL, &(struct place){0});
        struct error later;
        int found =
            location->kind->resolve ? location->kind->resolve(location, result < 0 ? &later : error) : 0;
        result = result ?: found;
    }
    return result;
}

int locations_all_seen(const struct locations *locations, struct error *error)
{
    ptr_array_foreach(const struct location, location, locations->list)
        if (location->kind->resolve && !location->name)
            return error_set(error, -ENOENT,
                             "'%s' is in no binary of the target, and no recorded stack had it; run without "
                             "--only to see the names",
                             location->lookup.text);
    return 0;
}

/* Whether the module has lines. Warns if it lacks what the mode needs. */
static bool inspect(struct locations *locations, const struct module *module)
{
    gpointer known;
    if (g_hash_table_lookup_extended(locations->inspected, module, NULL, &known))
        return GPOINTER_TO_INT(known);
    struct module_debug debug = {0};
    symbols_debug(locations->session->symbols, module, &debug);
    g_hash_table_insert(locations->inspected, (gpointer)module, GINT_TO_POINTER(debug.has_lines));
    bool wants_lines = locations->session->job->options.mode == MODE_LINE;
    if (wants_lines ? !debug.has_lines : !debug.has_symbols)
        writer_warn(locations->writer, "no-debug-info",
                    "%s has no %s; install %s, set DEBUGINFOD_URLS for the daemon, or build it with -g",
                    module->called,
                    wants_lines ? "line numbers, so whole functions are tried"
                                : "symbol table, so only exported functions have names",
                    debug.debug_package ? debug.debug_package : "its debug symbols");
    return debug.has_lines;
}

static struct location *location_at(struct locations *locations, const struct site *site)
{
    const struct place *place = &site->place;
    const struct module *module = site->managed ?: site->module;
    bool has_lines = site->managed ? place->file && place->line : inspect(locations, module);
    bool line = has_lines && locations->session->job->options.mode == MODE_LINE;
    if (line && (!place->file || !place->line))
        return NULL;
    struct place_key key = {module, line ? place->file : place->function, NULL, line ? place->line : 0};
    if (site->managed && !line)
        key = (struct place_key){module, site->full_name ?: place->function, place->decl_file,
                                 place->decl_line};
    g_autoptr(GBytes) bytes = g_bytes_new(&key, sizeof(key));
    struct location *location = g_hash_table_lookup(locations->places, bytes);
    if (!location) {
        location = location_new(locations, line ? LOCATION_LINE : LOCATION_FUNCTION);
        location->managed = site->managed;
        location->full_name = site->full_name;
        location_declare(location, NULL, module, place);
        g_hash_table_insert(locations->places, g_bytes_ref(bytes), location);
    }
    return location;
}

void locations_of(struct locations *locations, const struct stack *stack, bool asleep, GPtrArray *found)
{
    g_ptr_array_set_size(found, 0);
    if (!asleep && stack_spins(stack))
        return;
    if (locations->session->job->options.only[0]) {
        ptr_array_foreach(struct location, location, locations->list)
            if (location->kind->holds && location->kind->waits == asleep &&
                location->kind->holds(location, stack))
                g_ptr_array_add(found, location);
        return;
    }
    for (size_t i = 0; !asleep && i < stack->depth; i++) {
        struct site *site = stack->frames[i];
        if (!site_takes_sample(site))
            continue;
        if (!site->location)
            site->location = location_at(locations, site);
        if (site->location)
            g_ptr_array_add(found, site->location);
        return;
    }
}

void locations_digest(struct locations *locations)
{
    session_rescan(locations->session);
    locations_resolve(locations, &(struct error){0});
    sites_describe(&locations->samples->sites);
    releases_write(&locations->samples->releases, locations->writer);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    HASH_FOR_EACH(locations->samples->fresh, bytes, count) {
        locations->sample_count += GPOINTER_TO_SIZE(count);
        locations_of(locations, g_bytes_get_data(bytes, NULL), false, found);
        for (guint i = 0; i < found->len; i++)
            ((struct location *)found->pdata[i])->samples += GPOINTER_TO_SIZE(count);
        stacks_add(&locations->stacks, g_bytes_get_data(bytes, NULL), GPOINTER_TO_SIZE(count),
                   samples_period_ns(locations->samples));
    }
    g_hash_table_remove_all(locations->samples->fresh);
}

union trial_word locations_prepare(struct locations *locations, uint32_t id, unsigned speedup_pct)
{
    struct location *location = locations->list->pdata[id];
    if (location->managed || location->kind == &location_kinds[LOCATION_PROCESS] ||
        (location->kind->load && !location->kind->load(location)))
        return (union trial_word){0};
    return (union trial_word){.table = TABLE_FIRST_LOCATION + id,
                              .speedup_pct = speedup_pct,
                              .with_callees = location->kind->with_callees};
}

void locations_write_samples(struct locations *locations)
{
    if (locations->sample_count == locations->samples_written)
        return;
    json_t *counts = json_array();
    ptr_array_foreach(struct location, location, locations->list) {
        if (location->samples > location->samples_written)
            json_array_append_new(
                counts,
                json_pack("[iI]", location->id, (json_int_t)(location->samples - location->samples_written)));
        location->samples_written = location->samples;
    }
    writer_add(locations->writer,
               json_pack("{ss sI so}", "type", "samples", "total",
                         (json_int_t)(locations->sample_count - locations->samples_written), "locations",
                         counts));
    locations->samples_written = locations->sample_count;
}
