#include "daemon/languages/language.h"

static void place_clear(void *pointer)
{
    struct managed_place *place = pointer;
    g_free((char *)place->function);
    g_free((char *)place->file);
    g_free((char *)place->full_name);
}

GArray *places_new(void)
{
    GArray *places = g_array_new(false, false, sizeof(struct managed_place));
    g_array_set_clear_func(places, place_clear);
    return places;
}

static char *fit_text(const char *text)
{
    return text && *text ? g_utf8_make_valid(text, (gssize)strnlen(text, PLACE_MAX_TEXT)) : NULL;
}

void places_add(GArray *places, struct managed_place place)
{
    if (places->len >= PLACES_PER_FRAME)
        return;
    place.function = fit_text(place.function) ?: g_strdup("[unknown]");
    place.file = fit_text(place.file);
    place.full_name = fit_text(place.full_name);
    g_array_append_val(places, place);
}

char *places_full_name(const char *function, const char *file, unsigned line, unsigned column)
{
    g_autofree char *base = g_path_get_basename(file);
    return column ? g_strdup_printf("%s (%s:%u:%u)", function, base, line, column)
                  : g_strdup_printf("%s (%s:%u)", function, base, line);
}
