#include "base/naming.h"

#include "base/spelling.h"

#define MOST_LISTED 5

enum rank {
    RANK_NONE,
    RANK_SHORT,
    RANK_OWN,
    RANK_FULL,
};

/* Cuts off the innermost, as either of Rust's manglings spells it. */
static bool cut_closure(char *name)
{
    char *last = g_strrstr(name, "::");
    if (!last || !(g_str_equal(last, "::{{closure}}") || g_str_has_prefix(last, "::{closure#")) ||
        !g_str_has_suffix(last, "}"))
        return false;
    *last = '\0';
    return true;
}

unsigned naming_closures(const char *name)
{
    g_autofree char *rest = g_strdup(name);
    unsigned count = 0;
    while (cut_closure(rest))
        count++;
    return count;
}

static bool is_qualified(const char *name, const char *wanted)
{
    if (!g_str_has_suffix(name, wanted))
        return false;
    size_t start = strlen(name) - strlen(wanted);
    return start == 0 || strchr(":./", name[start - 1]);
}

static enum rank rank_of(const char *name, const char *wanted)
{
    g_autofree char *rest = g_strdup(name);
    do {
        if (g_str_equal(rest, wanted))
            return RANK_FULL;
        g_autofree char *plain = spelling_without_arguments(rest);
        if (is_qualified(rest, wanted) || is_qualified(plain, wanted))
            return RANK_SHORT;
    } while (cut_closure(rest));
    return RANK_NONE;
}

static char *stem_of(const char *name)
{
    char *stem = spelling_without_arguments(name);
    while (cut_closure(stem))
        continue;
    return stem;
}

static bool has_stem(const struct naming *naming, const char *name)
{
    g_autofree char *stem = stem_of(name);
    return naming->stems && g_ptr_array_find_with_equal_func(naming->stems, stem, g_str_equal, NULL);
}

void naming_clear(struct naming *naming)
{
    g_clear_pointer(&naming->stems, g_ptr_array_unref);
}

bool naming_fits(const struct naming *naming, const char *name)
{
    return rank_of(name, naming->wanted) != RANK_NONE;
}

void naming_offer(struct naming *naming, const char *name, bool is_own)
{
    enum rank rank = rank_of(name, naming->wanted);
    rank = rank == RANK_SHORT && is_own ? RANK_OWN : rank;
    if (rank > naming->rank) {
        naming_clear(naming);
        *naming = (struct naming){naming->wanted, rank, g_ptr_array_new_with_free_func(g_free)};
    }
    if (rank != RANK_NONE && rank == naming->rank && naming->stems->len <= MOST_LISTED &&
        !has_stem(naming, name))
        g_ptr_array_add(naming->stems, stem_of(name));
}

int naming_check(const struct naming *naming, struct error *error)
{
    if (!naming->stems || naming->stems->len == 1)
        return 0;
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(naming->stems->len, MOST_LISTED); i++)
        g_string_append_printf(list, "%s'%s'", i ? ", " : "", (const char *)naming->stems->pdata[i]);
    return error_set(error, -ENOTUNIQ, "'%s' could mean several functions; give more of the name: %s%s",
                     naming->wanted, list->str, naming->stems->len > MOST_LISTED ? " and others" : "");
}

bool naming_means(const struct naming *naming, const char *name)
{
    enum rank rank = rank_of(name, naming->wanted);
    return rank >= (naming->rank == RANK_FULL ? RANK_FULL : RANK_SHORT) && has_stem(naming, name);
}
