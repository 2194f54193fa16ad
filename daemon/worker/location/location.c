#include "daemon/worker/location/location.h"

#include "base/text.h"
#include "daemon/worker/kernel/tables.h"

#include <math.h>

void location_declare(struct location *location, const char *name, const struct module *module,
                      const struct place *place)
{
    bool line = location->kind->mode == MODE_LINE;
    g_autofree char *file = line && !name ? g_path_get_basename(place->file) : NULL;
    location->name = file ? g_strdup_printf("%s:%u", file, place->line)
                          : g_strconcat(location->kind->prefix ?: "", name ?: place->function, NULL);
    location->module = module;
    location->place = *place;
    json_t *module_id = writer_module(location->writer, module, true);
    struct module_debug debug = {0};
    if (module && module->fd >= 0 && !location->gpu && strstr(place->function, "+0x"))
        symbols_debug(location->sites->session->symbols, module, &debug);
    writer_add(location->writer,
               json_pack("{ss si so ss so so so so so* ss* ss*}", "type", "location", "id", location->id,
                         "name", json_text(location->name), "kind", location->kind->name, "function",
                         json_text(place->function), "file", json_text(line ? place->file : place->decl_file),
                         "line", json_line(line ? place->line : place->decl_line), "module", module_id,
                         "overlaps_probes", location->gpu ? json_true() : NULL, "debug_package",
                         debug.debug_package, "full_name", location->full_name));
}

static void on_found(void *owner, const struct mapping *mapping, struct symbols_match *match)
{
    struct location *location = owner;
    if (!location->name)
        location_declare(location, NULL, mapping->module, &match->place);
    table_load_ranges(location->sites->session->tracer, TABLE_FIRST_LOCATION + location->id,
                      mapping->module->id, match->ranges);
    g_hash_table_insert(location->ranges, (gpointer)mapping->module, g_array_ref(match->ranges));
    symbols_match_clear(match);
}

/* A method may be named without its class, and a file by any tail of its path. */
static bool names_managed(const struct spec *spec, const struct site *site)
{
    if (spec->kind == SPEC_LINE)
        return site->place.line == spec->line && text_ends_in(site->place.file, spec->name, '/');
    return text_ends_in(site->place.function, spec->name, '.') ||
           text_ends_in(site->full_name, spec->name, '.');
}

/* Managed code has no table of names. It is known once a stack has shown it. */
static void find_managed(struct location *location)
{
    guint known = g_hash_table_size(location->sites->managed);
    if (location->managed || known == location->managed_searched)
        return;
    location->managed_searched = known;
    HASH_FOR_EACH(location->sites->managed, key, value) {
        const struct site *site = value;
        if (!names_managed(&location->lookup.spec, site))
            continue;
        struct place place = site->place;
        place.function = location->kind->mode == MODE_LINE ? place.function : location->lookup.spec.name;
        if (!location->name)
            location_declare(location, NULL, site->managed, &place);
        location->managed = true;
        return;
    }
}

static int named_resolve(struct location *location, struct error *error)
{
    struct session *session = location->sites->session;
    if (location->generation != session->targets.generation)
        lookup_update(&location->lookup, session, true, on_found, location);
    location->generation = session->targets.generation;
    if (session->job->options.method != METHOD_TRIALS) {
        find_managed(location);
        if (session->targets.runtimes.named)
            return 0;
    }
    return location->lookup.found ? 0 : lookup_failure(&location->lookup, session, error);
}

static int against_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct range *range = element;
    return (address >= range->high) - (address < range->low);
}

static bool named_holds(const struct location *location, const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct site *site = stack->frames[i];
        if (site->managed && location->managed && names_managed(&location->lookup.spec, site))
            return true;
        const GArray *ranges = g_hash_table_lookup(location->ranges, site->module);
        if (ranges && ranges->len &&
            bsearch(&site->address, ranges->data, ranges->len, sizeof(struct range), against_range))
            return true;
        if (site_takes_sample(site) && !location->kind->with_callees)
            break;
    }
    return false;
}

/* New sites may have brought new units, with more inlined copies. */
static bool found_load(struct location *location)
{
    const struct sites *sites = location->sites;
    g_autoptr(GArray) ranges = NULL;
    if (location->loaded != sites->described &&
        symbols_place_ranges(sites->session->symbols, location->module, location->kind->mode,
                             &location->place, &ranges) == 0 &&
        table_load_ranges(sites->session->tracer, TABLE_FIRST_LOCATION + location->id, location->module->id,
                          ranges) == 0)
        location->loaded = sites->described;
    return location->loaded;
}

/* A count is short of the truth by about its root, at worst. */
static double sampled_busy(const struct location *location, double threads_per_sample)
{
    return threads_per_sample * ((double)location->samples + sqrt((double)location->samples));
}

static double gpu_busy(const struct location *location, double threads_per_sample G_GNUC_UNUSED)
{
    return (double)location->gpu_busy_ns / (double)session_elapsed_ns(location->sites->session);
}

const struct location_kind location_kinds[] = {
    [LOCATION_FUNCTION] = {"function", MODE_FUNCTION, .load = found_load, .busy = sampled_busy},
    [LOCATION_LINE] = {"line", MODE_LINE, .load = found_load, .busy = sampled_busy},
    [LOCATION_TREE] = {"tree", MODE_FUNCTION, .prefix = "tree:", .with_callees = true,
                       .resolve = named_resolve, .holds = named_holds, .busy = sampled_busy},
    [LOCATION_WAIT] = {"wait", MODE_FUNCTION, .prefix = "wait:", .with_callees = true, .waits = true,
                       .resolve = named_resolve, .holds = named_holds, .busy = sampled_busy},
    [LOCATION_NAMED_FUNCTION] = {"function", MODE_FUNCTION, .with_callees = true, .resolve = named_resolve,
                                 .holds = named_holds, .busy = sampled_busy},
    [LOCATION_NAMED_LINE] = {"line", MODE_LINE, .resolve = named_resolve, .holds = named_holds,
                             .busy = sampled_busy},
    [LOCATION_GPU] = {"gpu", MODE_LINE, .busy = gpu_busy},
    [LOCATION_PROCESS] = {"process", MODE_FUNCTION, .busy = sampled_busy},
};
