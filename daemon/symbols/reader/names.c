#include "daemon/symbols/reader/names.h"

#include "base/spelling.h"
#include "base/text.h"

#include <libiberty/demangle.h>

const char *names_intern(const char *bytes)
{
    if (!bytes || g_utf8_validate(bytes, -1, NULL))
        return g_intern_string(bytes);
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return g_intern_string(valid);
}

static void remove_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

const char *names_of_symbol(const char *symbol)
{
    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
    char *name = cplus_demangle(bare, DMGL_AUTO);
    if (!name) {
        if (*bare)
            bare[1 + strcspn(bare + 1, ".")] = '\0';
        return names_intern(bare);
    }
    remove_abi_tags(name);
    const char *interned = names_intern(name);
    free(name);
    return interned;
}

const char *names_of_file(const char *folder, const char *path)
{
    /* libdw has already put the folder before some paths. */
    bool complete = !folder || g_path_is_absolute(path) || (*folder == '.' && g_str_has_prefix(path, folder));
    g_autofree char *joined = complete ? g_strdup(path) : g_build_filename(folder, path, NULL);
    g_autofree char *clean = g_canonicalize_filename(joined, "/");
    return names_intern(g_path_is_absolute(joined) ? clean : clean + 1);
}

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

char *names_keyword(const char *wanted)
{
    g_autofree char *plain = spelling_without_arguments(wanted);
    const char *word = plain + strlen(plain);
    while (word > plain && is_word(word[-1]))
        word--;
    bool is_spelled_out = !strstr(plain, "operator") && g_str_is_ascii(plain);
    return g_strdup(is_spelled_out ? word : "");
}

bool names_has_keyword(const char *name, const char *keyword)
{
    if (!*keyword)
        return true;
    for (const char *at = name; (at = strstr(at, keyword)); at++)
        if ((at == name || !is_word(at[-1])) && !is_word(at[strlen(keyword)]))
            return true;
    return false;
}
