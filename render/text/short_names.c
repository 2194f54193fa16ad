#include "render/text/short_names.h"

#include "base/spelling.h"

#include <stdbool.h>

static size_t kind_length(const char *name)
{
    static const char *const kinds[] = {"tree:", "wait:", "gpu:"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(name, kinds[i]) && name[strlen(kinds[i])] != ':')
            return strlen(kinds[i]);
    return 0;
}

static int nesting_at(const char *name, const char *at)
{
    return (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) && !(at > name && at[-1] == '-'));
}

/* Rust's "<Type as Trait>::method" becomes "Type::method". */
static char *without_trait(const char *name)
{
    const char *trait = NULL, *at = name;
    for (int depth = 0; *name == '<' && *at; at++) {
        depth += nesting_at(name, at);
        if (depth == 1 && !trait && g_str_has_prefix(at, " as "))
            trait = at;
        if (depth == 0)
            return g_strdup_printf("%.*s%s", (int)((trait ?: at) - name - 1), name + 1, at + 1);
    }
    return g_strdup(name);
}

/* A closure's name says nothing without that of the function around it. */
static bool is_anonymous(const char *part)
{
    return strchr("<{", *part) || g_str_has_prefix(part, "operator()") ||
           (g_str_has_prefix(part, "func") && g_ascii_isdigit(part[strlen("func")]));
}

/* Where each of its parts begins. In a file's name, a dot parts nothing. */
static GPtrArray *parts_of(const char *name)
{
    bool dotted = !g_regex_match_simple(":\\d+$|\\+0x", name, 0, 0);
    GPtrArray *parts = g_ptr_array_new();
    g_ptr_array_add(parts, (char *)name);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += nesting_at(name, at);
        size_t joint = g_str_has_prefix(at, "::") ? 2 : *at == '/' || (*at == '.' && dotted);
        if (depth == 0 && joint && at[joint] && !is_anonymous(at + joint))
            g_ptr_array_add(parts, (char *)at + joint);
        if (depth == 0 && joint && g_str_has_prefix(at + joint, "operator") && !is_anonymous(at + joint))
            break;
    }
    return parts;
}

static void add_tails(GPtrArray *forms, const char *kind, const char *name, guint least_parts)
{
    g_autoptr(GPtrArray) parts = parts_of(name);
    for (guint i = 0; i == 0 || i + least_parts <= parts->len; i++)
        g_ptr_array_add(forms, g_strconcat(kind, i ? "…" : "", parts->pdata[i], NULL));
}

/* If not, what looks like its arguments is something else. */
static bool is_balanced(const char *name)
{
    int depth = 0;
    for (const char *at = name; *at && !(depth == 0 && g_str_has_prefix(at, "operator")); at++)
        depth += nesting_at(name, at);
    return depth == 0;
}

static GPtrArray *forms_of(const char *name, bool all)
{
    g_autofree char *kind = g_strndup(name, kind_length(name));
    g_autofree char *function = without_trait(name + strlen(kind));
    g_autofree char *plain = spelling_without_arguments(function);
    GPtrArray *forms = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(forms, g_strdup(name));
    add_tails(forms, kind, function, 2);
    if (all && is_balanced(function))
        add_tails(forms, kind, plain, 1);
    return forms;
}

GPtrArray *short_names_faithful(const char *name)
{
    return forms_of(name, false);
}

GPtrArray *short_names_all(const char *name)
{
    return forms_of(name, true);
}
