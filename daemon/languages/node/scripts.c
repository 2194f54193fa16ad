#include "daemon/languages/node/scripts.h"

#define FILE_SCHEME "file://"

/* An ES module is known by its URL, to which a program may add a query to load it again. */
char *scripts_file(const char *name)
{
    if (!g_str_has_prefix(name, FILE_SCHEME))
        return g_strdup(name);
    g_autofree char *url = g_strndup(name, strcspn(name, "?#"));
    return g_filename_from_uri(url, NULL, NULL) ?: g_steal_pointer(&url);
}

/* Code without a file is mostly what libraries generate, and its callers tell more than it does. */
enum place_role scripts_role(const char *file)
{
    bool own = file && *file && !g_str_has_prefix(file, "node:") && !strstr(file, "/node_modules/") &&
               !g_str_has_prefix(file, "/usr/share/nodejs/");
    return own ? PLACE_OWN : PLACE_LIBRARY;
}

char *scripts_anonymous(const char *file, unsigned line, unsigned column)
{
    if (!file)
        return g_strdup("(anonymous)");
    g_autofree char *base = g_path_get_basename(file);
    return column ? g_strdup_printf("(anonymous at %s:%u:%u)", base, line, column)
                  : g_strdup_printf("(anonymous at %s:%u)", base, line);
}

/* Cuts ":NUMBER" off the end; 0 if there is none. */
static unsigned cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    guint64 number;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, INT_MAX, &number, NULL))
        return 0;
    *colon = '\0';
    return (unsigned)number;
}

bool scripts_tidy_logged(char *name, struct managed_place *place)
{
    char *function = strchr(name, ':');
    if (!function || !(g_str_has_prefix(name, "JS:") || g_str_has_prefix(name, "LazyCompile:") ||
                       g_str_has_prefix(name, "Function:") || g_str_has_prefix(name, "InterpretedFunction:")))
        return false;
    function += 1 + strspn(function + 1, "~^+*'"); /* the tier */
    char *space = strstr(function, " /") ?: strrchr(function, ' ');
    if (space) {
        *space = '\0';
        unsigned last = cut_number(space + 1);
        unsigned line = cut_number(space + 1);
        place->decl_line = line ?: last;
        place->file = space + 1 + (g_str_has_prefix(space + 1, FILE_SCHEME) ? strlen(FILE_SCHEME) : 0);
        place->full_name = places_full_name(*function ? function : "(anonymous)", place->file,
                                            place->decl_line, line ? last : 0);
    }
    place->function = *function ? function : "(anonymous)";
    place->role = scripts_role(place->file);
    return true;
}
