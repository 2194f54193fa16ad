#include "base/text.h"

#include <fnmatch.h>
#include <glib.h>
#include <stdbool.h>

static bool steers_layout(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
           type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_for_terminal(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    GString *safe = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_iscntrl(c))
            g_string_append_printf(safe, "\\x%02x", c);
        else if (steers_layout(c))
            g_string_append_printf(safe, "\\u%04x", c);
        else
            g_string_append_unichar(safe, c);
    }
    return g_string_free(safe, FALSE);
}

bool text_ends_in(const char *text, const char *tail, char separator)
{
    if (!text || !g_str_has_suffix(text, tail))
        return false;
    size_t before = strlen(text) - strlen(tail);
    return !before || text[before - 1] == separator;
}

bool text_glob_ends(const char *glob, const char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
        if (fnmatch(glob, tail, FNM_NOESCAPE | FNM_PATHNAME) == 0)
            return true;
    return false;
}
