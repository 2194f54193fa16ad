#include "daemon/worker/progress/offers.h"

#include <string.h>

#define SUGGESTIONS 3

static int by_text(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_usdts(GPtrArray *points, struct symbols *symbols, const struct module *module)
{
    g_autoptr(GArray) usdts = NULL;
    if (symbols_usdts(symbols, module, &usdts) < 0)
        return;
    guint first = points->len;
    array_foreach(const struct usdt, usdt, usdts) {
        g_autofree char *point = g_strjoin(":", "usdt", usdt->provider, usdt->name, NULL);
        if (!g_str_equal(usdt->provider, "causal_state") &&
            !g_ptr_array_find_with_equal_func(points, point, g_str_equal, NULL))
            g_ptr_array_add(points, g_steal_pointer(&point));
    }
    if (points->len > first)
        qsort(points->pdata + first, points->len - first, sizeof(char *), by_text);
}

char **offers_usdts(struct session *session)
{
    GPtrArray *points = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int executables = 1; executables >= 0; executables--) {
        TARGETS_FOR_EACH(&session->targets, process) {
            if (process->role == ROLE_LAUNCHER || !process->space)
                continue;
            SPACE_FOR_EACH_MODULE(process->space, mapping) {
                if (mapping->executable == executables && g_hash_table_add(seen, (gpointer)mapping->module))
                    add_usdts(points, session->symbols, mapping->module);
            }
        }
    }
    g_ptr_array_add(points, NULL);
    return (char **)g_ptr_array_free(points, false);
}

static int by_sightings(gconstpointer a, gconstpointer b, gpointer sightings)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(sightings, b)) -
           GPOINTER_TO_INT(g_hash_table_lookup(sightings, a));
}

char **offers_functions(const struct samples *samples, size_t limit)
{
    g_autoptr(GHashTable) sightings = g_hash_table_new(NULL, NULL);
    HASH_FOR_EACH(samples->sites.all, key, unused) {
        const struct site *site = key;
        if (!site->in_scope || !site->place.in_scope || !site->place.function || site->managed)
            continue;
        int before = GPOINTER_TO_INT(g_hash_table_lookup(sightings, site->place.function));
        g_hash_table_insert(sightings, (gpointer)site->place.function,
                            GINT_TO_POINTER(before + (int)site->sightings));
    }
    g_autoptr(GList) names = g_list_sort_with_data(g_hash_table_get_keys(sightings), by_sightings, sightings);
    g_autoptr(GStrvBuilder) functions = g_strv_builder_new();
    for (GList *name = names; name && limit; name = name->next, limit--)
        g_strv_builder_add(functions, name->data);
    return g_strv_builder_end(functions);
}

static bool uses_coz(struct session *session)
{
    TARGETS_FOR_EACH(&session->targets, process) {
        if (process->role != ROLE_TARGET || !process->space)
            continue;
        SPACE_FOR_EACH_MODULE(process->space, mapping) {
            static const char hook[] = "_coz_get_counter";
            if (mapping->executable &&
                symbols_holds(session->symbols, mapping->module, SYMBOLS_ANYWHERE, hook, sizeof(hook)))
                return true;
        }
    }
    return false;
}

int offers_suggest(struct session *session, const struct samples *samples, struct error *error)
{
    if (!session_launched(session) && uses_coz(session))
        return error_set(error, -ENODATA,
                         "the target's coz.h marks count only under `causalctl run`; to attach, name a "
                         "mark's line with --progress FILE:LINE");
    g_autoptr(GString) some = g_string_new(NULL);
    g_auto(GStrv) functions = offers_functions(samples, SUGGESTIONS + 2);
    for (size_t i = 0, used = 0; functions[i] && used < SUGGESTIONS; i++) {
        if (g_str_equal(functions[i], "main") || g_str_equal(functions[i], "_start"))
            continue;
        g_string_append_printf(some, "%s, ", functions[i]);
        used++;
    }
    return error_set(error, -ENODATA,
                     "no progress point was given and the target has no marks; name what counts as work with "
                     "--progress, such as %s"
                     "syscall:write (`causalctl points` lists more), or use `run --end-to-end`",
                     some->str);
}
