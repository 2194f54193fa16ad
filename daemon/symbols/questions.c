/* Each question to the child, and the checks on its answer. */
#include "daemon/symbols/internal.h"

static struct place place_from_variant(struct symbols *symbols, GVariant *value)
{
    struct place place;
    gboolean in_scope, spins;
    g_variant_get(value, "(bttm&sm&sum&sub)", &in_scope, &place.extent.low, &place.extent.high,
                  &place.function, &place.file, &place.line, &place.decl_file, &place.decl_line, &spins);
    place.in_scope = in_scope;
    place.spins = spins;
    place.function = symbols_intern(symbols, place.function ? place.function : "?");
    place.file = symbols_intern(symbols, place.file);
    place.decl_file = symbols_intern(symbols, place.decl_file);
    return place;
}

static int ask_array(struct symbols *symbols, const struct module *module, enum question question,
                     GVariant *arguments, size_t element_size, GArray **array)
{
    g_autoptr(GVariant) answer = NULL;
    int r = symbols_ask(symbols, module, question, arguments, "ay", &answer, NULL);
    if (r == 0)
        *array = array_from_variant(answer, element_size);
    return r;
}

int symbols_debug(struct symbols *symbols, const struct module *module, struct module_debug *debug)
{
    g_autoptr(GVariant) answer = NULL;
    int r = symbols_ask(symbols, module, ASK_DEBUG, NULL, "(bb)", &answer, NULL);
    if (r < 0)
        return r;
    gboolean has_symbols, has_lines;
    g_variant_get(answer, "(bb)", &has_symbols, &has_lines);
    struct known_module *known = symbols->modules->pdata[module->id - 1];
    if (!(has_symbols && has_lines) && !known->package_searched && module->fd >= 0) {
        g_autofree char *package = package_for_debugging(known->origin, known->raw_path);
        known->debug_package = symbols_intern(symbols, package);
        known->package_searched = true;
    }
    *debug = (struct module_debug){has_symbols, has_lines, known->debug_package};
    return 0;
}

int symbols_describe(struct symbols *symbols, const struct module *module, const uint64_t *addresses,
                     size_t count, bool detailed, struct place *places)
{
    GVariant *list = g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, addresses, count, sizeof(*addresses));
    g_autoptr(GVariant) answer = NULL;
    int r = symbols_ask(symbols, module, ASK_DESCRIBE, g_variant_new("(b@at)", detailed, list),
                        "a" PLACE_TYPE, &answer, NULL);
    if (r < 0)
        return r;
    if (g_variant_n_children(answer) != count)
        return -EPROTO;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GVariant) place = g_variant_get_child_value(answer, i);
        places[i] = place_from_variant(symbols, place);
    }
    return 0;
}

int symbols_place_ranges(struct symbols *symbols, const struct module *module, enum mode mode,
                         const struct place *place, GArray **ranges)
{
    if (mode == MODE_FUNCTION)
        return ask_array(symbols, module, ASK_FUNCTION_CODE, g_variant_new_string(place->function),
                         sizeof(struct range), ranges);
    return ask_array(symbols, module, ASK_LINE_CODE,
                     g_variant_new("(su)", place->file ? place->file : "", place->line), sizeof(struct range),
                     ranges);
}

static int ask_match(struct symbols *symbols, const struct module *module, enum question question,
                     GVariant *arguments, struct symbols_match *match, struct error *error)
{
    g_autoptr(GVariant) answer = NULL, ranges = NULL, entries = NULL, place = NULL;
    int r = symbols_ask(symbols, module, question, arguments, MATCH_TYPE, &answer, error);
    if (r < 0)
        return r;
    g_variant_get(answer, "(@ay@ay@r)", &ranges, &entries, &place);
    *match = (struct symbols_match){array_from_variant(ranges, sizeof(struct range)),
                                    array_from_variant(entries, sizeof(uint64_t)),
                                    place_from_variant(symbols, place)};
    return 0;
}

static GVariant *text_to_variant(const char *text)
{
    return g_variant_new_take_string(g_utf8_make_valid(text, -1));
}

int symbols_find_function(struct symbols *symbols, const struct module *module, const char *name,
                          bool detailed, struct symbols_match *match, struct error *error)
{
    return ask_match(symbols, module, ASK_FIND_FUNCTION,
                     g_variant_new("(@sb)", text_to_variant(name), detailed), match, error);
}

void symbols_guess_function(struct symbols *symbols, const struct module *module, const char *name,
                            bool detailed, struct guesses *guesses)
{
    g_autoptr(GVariant) answer = NULL;
    if (symbols_ask(symbols, module, ASK_NEAR_NAMES, g_variant_new("(@sb)", text_to_variant(name), detailed),
                    "as", &answer, NULL) < 0)
        return;
    g_autofree const char **names = g_variant_get_strv(answer, NULL);
    for (const char **near = names; *near; near++)
        spelling_offer(guesses, name, symbols_intern(symbols, *near));
}

int symbols_find_line(struct symbols *symbols, const struct module *module, const char *file, unsigned line,
                      struct symbols_match *match, struct error *error)
{
    int r = ask_match(symbols, module, ASK_FIND_LINE, g_variant_new("(@su)", text_to_variant(file), line),
                      match, error);
    struct module_debug debug;
    if (r == -ENODATA && symbols_debug(symbols, module, &debug) == 0 && debug.debug_package)
        return error_set(error, r, "%s has no line table; install %s, or set DEBUGINFOD_URLS for the daemon",
                         module->called, debug.debug_package);
    return r;
}

int symbols_usdts(struct symbols *symbols, const struct module *module, GArray **usdts)
{
    /* Each new process asks this of all its modules. */
    struct known_module *known = symbols->modules->pdata[module->id - 1];
    if (known->usdts) {
        *usdts = g_array_copy(known->usdts);
        return 0;
    }
    g_autoptr(GVariant) answer = NULL;
    int r = symbols_ask(symbols, module, ASK_USDTS, NULL, "a(sstt)", &answer, NULL);
    if (r < 0)
        return r;
    *usdts = g_array_new(FALSE, FALSE, sizeof(struct usdt));
    for (size_t i = 0; i < g_variant_n_children(answer); i++) {
        struct usdt usdt;
        g_variant_get_child(answer, i, "(&s&stt)", &usdt.provider, &usdt.name, &usdt.address,
                            &usdt.semaphore);
        usdt.provider = symbols_intern(symbols, usdt.provider);
        usdt.name = symbols_intern(symbols, usdt.name);
        g_array_append_val(*usdts, usdt);
    }
    known->usdts = g_array_copy(*usdts);
    return 0;
}

int symbols_unwind_rows(struct symbols *symbols, const struct module *module, GArray **rows)
{
    return ask_array(symbols, module, ASK_UNWIND_ROWS, NULL, sizeof(struct unwind_row), rows);
}

int symbols_call_sites(struct symbols *symbols, const struct module *module, const char *name, GArray **sites)
{
    int r =
        ask_array(symbols, module, ASK_CALL_SITES, text_to_variant(name), sizeof(struct call_site), sites);
    for (guint i = 0; r == 0 && i < (*sites)->len; i++) {
        struct call_site *site = &g_array_index(*sites, struct call_site, i);
        /* Any byte may have come where a bool belongs. */
        site->at_first_instruction = *(const uint8_t *)&site->at_first_instruction != 0;
        site->returns_complete = *(const uint8_t *)&site->returns_complete != 0;
        site->return_count = MIN(site->return_count, CALL_SITE_MAX_RETURNS);
    }
    return r;
}

int symbols_imports(struct symbols *symbols, const struct module *module, const char *const *names,
                    bool *imported)
{
    g_autoptr(GArray) flags = NULL;
    int r = ask_array(symbols, module, ASK_IMPORTS, g_variant_new_strv(names, -1), 1, &flags);
    for (guint i = 0; r == 0 && i < flags->len && names[i]; i++)
        imported[i] |= flags->data[i] != 0;
    return r;
}

bool symbols_holds(struct symbols *symbols, const struct module *module, uint64_t address, const void *bytes,
                   size_t size)
{
    GVariant *wanted = g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, size, 1);
    g_autoptr(GVariant) answer = NULL;
    return symbols_ask(symbols, module, ASK_HOLDS, g_variant_new("(t@ay)", address, wanted), "b", &answer,
                       NULL) == 0 &&
           g_variant_get_boolean(answer);
}

const char *symbols_data_name(struct symbols *symbols, const struct module *module, uint64_t address)
{
    g_autoptr(GVariant) answer = NULL;
    const char *name = NULL;
    if (symbols_ask(symbols, module, ASK_DATA_NAME, g_variant_new_uint64(address), "ms", &answer, NULL) == 0)
        g_variant_get(answer, "m&s", &name);
    return symbols_intern(symbols, name);
}
