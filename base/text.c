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

char *text_for_watch(const char *message)
{
    static const char *const words[][2] = {
        {"--duration", "Duration="},
        {"--progress ", "Progress="},
        {"--progress", "Progress="},
        {"--latency ", "Latency="},
        {"--latency", "Latency="},
        {"--scope", "Scope="},
        {"--mode ", "Mode="},
        {"--exclude-thread ", "ExcludeThread="},
        {"--exclude-thread", "ExcludeThread="},
        {"--max-slowdown", "the daemon's --max-slowdown"},
        {"--method", "an experiment's --method"},
        {"--only", "an experiment's --only"},
        {"--with", "an experiment's --with"},
    };
    GString *text = g_string_new(NULL);
    for (const char *at = message; *at;) {
        size_t i = 0;
        bool starts = at > message && at[-1] == ' ';
        while (i < G_N_ELEMENTS(words) && !(starts && g_str_has_prefix(at, words[i][0])))
            i++;
        if (i == G_N_ELEMENTS(words)) {
            g_string_append_c(text, *at++);
        } else {
            g_string_append(text, words[i][1]);
            at += strlen(words[i][0]);
        }
    }
    return g_string_free(text, FALSE);
}
