/* Whether runs may be pooled: they are of the same build, and none is there twice. */
#include "profile/profile.h"

static int compare_builds(const struct profile_run *a, const struct profile_run *b, struct error *error)
{
    bool related = g_hash_table_size(a->builds) == 0 || g_hash_table_size(b->builds) == 0;
    HASH_FOR_EACH(a->builds, name, id) {
        const char *other = g_hash_table_lookup(b->builds, name);
        if (other && !g_str_equal(id, other))
            return error_set(error, -EINVAL, "%s and %s are of different builds of %s (%.12s and %.12s)",
                             a->source, b->source, (char *)name, (char *)id, other);
        related |= other != NULL;
    }
    if (related)
        return 0;

    /* A renamed binary is still the same build. */
    g_autoptr(GList) ids = g_hash_table_get_values(b->builds);
    HASH_FOR_EACH(a->builds, name, id)
        if (g_list_find(ids, id))
            return 0;
    return error_set(error, -EINVAL, "%s and %s are of different programs", a->source, b->source);
}

int profile_check_builds(const struct profile *profile, struct error *error)
{
    for (unsigned i = 0; i < profile->runs->len; i++)
        for (unsigned j = i + 1; j < profile->runs->len; j++) {
            int status = compare_builds(profile->runs->pdata[i], profile->runs->pdata[j], error);
            if (status < 0)
                return status;
        }
    return 0;
}

static bool same_run(const struct profile_run *a, const struct profile_run *b)
{
    static const char *const keys[] = {"id", "host", "started"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!json_equal(json_object_get(a->header, keys[i]), json_object_get(b->header, keys[i])))
            return false;
    return true;
}

int profile_check_repeats(const struct profile *profile, struct error *error)
{
    for (unsigned i = 0; i < profile->runs->len; i++)
        for (unsigned j = i + 1; j < profile->runs->len; j++) {
            const struct profile_run *a = profile->runs->pdata[i], *b = profile->runs->pdata[j];
            if (same_run(a, b))
                return error_set(error, -EINVAL, "%s and %s hold the same run; name it once", a->source,
                                 b->source);
        }
    return 0;
}
