#include "daemon/worker/location/lookup.h"

void lookup_init(struct lookup *lookup, const char *text, struct spec spec)
{
    *lookup = (struct lookup){.spec = spec, .text = g_strdup(text), .last_pass = PASS_LIBRARY_DETAILS};
    lookup->naming.wanted = spec.name;
    for (int pass = 0; pass < LOOKUP_PASSES; pass++)
        lookup->asked[pass] = g_hash_table_new(NULL, NULL);
    lookup->guessed = g_hash_table_new(NULL, NULL);
}

void lookup_clear(struct lookup *lookup)
{
    naming_clear(&lookup->naming);
    spec_clear(&lookup->spec);
    g_free(lookup->text);
    g_hash_table_unref(lookup->guessed);
    for (int pass = 0; pass < LOOKUP_PASSES; pass++)
        g_hash_table_unref(lookup->asked[pass]);
}

static int find_usdt(const struct spec *spec, struct symbols *symbols, const struct module *module,
                     struct symbols_match *match)
{
    g_autoptr(GArray) usdts = NULL;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(uint64_t));
    int result = symbols_usdts(symbols, module, &usdts);
    for (guint i = 0; result == 0 && i < usdts->len; i++) {
        const struct usdt *usdt = &g_array_index(usdts, struct usdt, i);
        if (g_str_equal(usdt->provider, spec->provider) && g_str_equal(usdt->name, spec->name))
            g_array_append_vals(entries, (uint64_t[]){usdt->address, usdt->semaphore}, 2);
    }
    if (!entries->len)
        return -ENOENT;
    match->entries = g_steal_pointer(&entries);
    return 0;
}

static int find(struct lookup *lookup, struct symbols *symbols, const struct mapping *mapping,
                enum lookup_pass pass, struct symbols_match *match)
{
    const struct spec *spec = &lookup->spec;
    bool detailed = pass != PASS_LIBRARIES || mapping->in_scope;
    if (spec->kind == SPEC_USDT)
        return find_usdt(spec, symbols, mapping->module, match);
    struct error reason = {{0}};
    if (spec->kind == SPEC_FUNCTION) {
        int result = symbols_find_function(symbols, mapping->module, spec->name, detailed, match, &reason);
        if (result == -ENOTUNIQ && !lookup->found) {
            lookup->hint = reason;
            lookup->ambiguous = true;
        }
        return result;
    }
    if (!detailed)
        return -ENOENT;
    int result = symbols_find_line(symbols, mapping->module, spec->name, spec->line, match, &reason);
    if (result == -ERANGE || result == -ENOTUNIQ || (result < 0 && !lookup->hint.text[0]))
        lookup->hint = reason;
    return result;
}

struct hit {
    const struct mapping *mapping;
    struct symbols_match match;
};

static GArray *ask_modules(struct lookup *lookup, struct session *session, bool candidates_only,
                           enum lookup_pass pass)
{
    GArray *hits = g_array_new(false, false, sizeof(struct hit));
    TARGETS_FOR_EACH(&session->targets, process) {
        bool wanted = process->role == ROLE_TARGET ||
                      (!candidates_only && (process->role == ROLE_WITH || session->job->options.end_to_end));
        if (!process->space || !wanted)
            continue;
        SPACE_FOR_EACH_MODULE(process->space, mapping) {
            struct hit hit = {.mapping = mapping};
            if (mapping->executable == (pass == PASS_EXECUTABLES) &&
                g_hash_table_add(lookup->asked[pass], (gpointer)mapping->module) &&
                find(lookup, session->symbols, mapping, pass, &hit.match) == 0)
                g_array_append_val(hits, hit);
        }
    }
    return hits;
}

/* Beside managed code, a short name is not one of the runtime's own functions. */
static bool may_be_meant(const struct lookup *lookup, const struct hit *hit, bool candidates_only)
{
    return lookup->spec.kind != SPEC_FUNCTION || !candidates_only || !hit->mapping->runtime ||
           hit->mapping->in_scope || g_str_equal(hit->match.place.function, lookup->spec.name);
}

void lookup_update(struct lookup *lookup, struct session *session, bool candidates_only,
                   lookup_found_fn *found, void *owner)
{
    for (enum lookup_pass pass = 0; pass <= lookup->last_pass && !lookup->ambiguous; pass++) {
        g_autoptr(GArray) all = ask_modules(lookup, session, candidates_only, pass);
        struct hit *hits = (void *)all->data;
        for (guint i = 0; i < all->len && lookup->spec.kind == SPEC_FUNCTION && !lookup->found; i++)
            if (may_be_meant(lookup, &hits[i], candidates_only))
                naming_offer(&lookup->naming, hits[i].match.place.function, hits[i].mapping->in_scope);
        lookup->ambiguous |= naming_check(&lookup->naming, &lookup->hint) < 0;
        for (guint i = 0; i < all->len; i++) {
            const char *name = hits[i].match.place.function;
            if (lookup->ambiguous || !may_be_meant(lookup, &hits[i], candidates_only) ||
                (lookup->naming.rank && !naming_means(&lookup->naming, name))) {
                symbols_match_clear(&hits[i].match);
                continue;
            }
            /* The same probe may stand in a program and in its libraries. */
            lookup->last_pass = lookup->spec.kind == SPEC_USDT ? PASS_LIBRARIES : pass;
            lookup->found = true;
            if (pass == PASS_LIBRARIES)
                g_hash_table_add(lookup->asked[PASS_LIBRARY_DETAILS], (gpointer)hits[i].mapping->module);
            found(owner, hits[i].mapping, &hits[i].match);
        }
    }
}

/* What to say if an executable has been stripped. */
static char *stripped_remedy(const struct lookup *lookup, struct symbols *symbols)
{
    HASH_FOR_EACH(lookup->asked[PASS_EXECUTABLES], key, unused) {
        const struct module *module = key;
        struct module_debug debug;
        if (symbols_debug(symbols, module, &debug) == 0 && !debug.has_symbols)
            return g_strdup_printf("%s is stripped, so install %s, or ", module->called,
                                   debug.debug_package ? debug.debug_package : "its debug symbols");
    }
    return g_strdup("");
}

static void guess_usdt(struct lookup *lookup, struct symbols *symbols, const struct module *module)
{
    g_autoptr(GArray) usdts = NULL;
    int result = symbols_usdts(symbols, module, &usdts);
    for (guint i = 0; result == 0 && i < usdts->len; i++) {
        const struct usdt *usdt = &g_array_index(usdts, struct usdt, i);
        g_autofree char *text = g_strdup_printf("usdt:%s:%s", usdt->provider, usdt->name);
        spelling_offer(&lookup->guesses, lookup->text, g_intern_string(text));
    }
}

static void guess_from(struct lookup *lookup, struct symbols *symbols, enum lookup_pass pass)
{
    HASH_FOR_EACH(lookup->asked[pass], module, unused) {
        if (!g_hash_table_add(lookup->guessed, module))
            continue;
        if (lookup->spec.kind == SPEC_USDT)
            guess_usdt(lookup, symbols, module);
        else if (lookup->spec.kind == SPEC_FUNCTION)
            symbols_guess_function(symbols, module, lookup->spec.name, true, &lookup->guesses);
    }
}

/* "did you mean ...? If not, ", or "". Large libraries take seconds to go through, and a launched command may
 * be about to load the right one. */
static char *guess(struct lookup *lookup, struct session *session)
{
    guess_from(lookup, session->symbols, PASS_EXECUTABLES);
    if (!lookup->guesses.names[0] && !session_launched(session))
        guess_from(lookup, session->symbols, PASS_LIBRARIES);
    g_autofree char *question = spelling_question(&lookup->guesses);
    return question ? g_strconcat(question, " If not, ", NULL) : g_strdup("");
}

int lookup_failure(struct lookup *lookup, struct session *session, struct error *error)
{
    if (symbols_failure(session->symbols))
        return error_set(error, -EIO, "cannot look up '%s': %s", lookup->text,
                         symbols_failure(session->symbols));
    if (lookup->ambiguous)
        return error_set(error, -ENOTUNIQ, "%s", lookup->hint.text);
    const struct language *language = session->targets.runtimes.named;
    if (language && lookup->spec.kind != SPEC_USDT)
        return error_set(
            error, -ENOENT,
            "'%s' is not in the target's native code. %s code can be neither a progress point nor "
            "tried. Use --method forecast without --progress, or count a system call, as with "
            "--progress syscall:sendto; `causalctl points` lists those that the target makes",
            lookup->text, language->name);
    if (lookup->hint.text[0])
        return error_set(error, -ENOENT, "%s", lookup->hint.text);
    g_autofree char *question = guess(lookup, session);
    if (lookup->spec.kind == SPEC_USDT)
        return error_set(error, -ENOENT,
                         "the target has no probe '%s'; %s`causalctl points` lists those it has",
                         lookup->text, question);
    g_autofree char *remedy = stripped_remedy(lookup, session->symbols);
    return error_set(error, -ENOENT,
                     "no function '%s' in the target or its libraries; %s%ssee `causalctl points` for names",
                     lookup->text, question, remedy);
}
