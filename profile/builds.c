/* Whether runs may be pooled: they are of the same build, and none is there twice. */
#include "profile/reader.h"

void profile_add_part(struct profile *profile, struct profile_run *run, struct profile_part part)
{
    part.name = profile_string(profile, part.name);
    part.path = profile_string(profile, part.path);
    part.id = profile_string(profile, part.id);
    struct profile_part *known = g_hash_table_lookup(run->parts, part.path);
    if (!known) {
        g_hash_table_insert(run->parts, (char *)part.path, g_memdup2(&part, sizeof(part)));
        return;
    }
    known->is_program |= part.is_program;
    if (known->id == part.id || known->replaced)
        return;
    if (!profile_has_warning(profile, "mixed-builds"))
        profile_warn(
            profile, "mixed-builds",
            "In %s, %s was replaced as it ran, so the gains are averages over both builds. Profile it again.",
            run->source, known->name);
    g_autofree char *both = g_strdup_printf("%.5s+%.6s", known->id, part.id);
    known->id = profile_string(profile, both);
    known->replaced = true;
}

/* What stands for the part in another run, or NULL. Each release may have a folder of its own, and a part
 * that was only renamed is still the same. */
static const struct profile_part *counterpart(const struct profile_part *part, const struct profile_run *own,
                                              const struct profile_run *other)
{
    const struct profile_part *found = g_hash_table_lookup(other->parts, part->path);
    if (found)
        return found;
    HASH_FOR_EACH(other->parts, path, value) {
        const struct profile_part *candidate = value;
        if (candidate->id == part->id && (candidate->name == part->name || part->is_program))
            return candidate;
        if (candidate->name == part->name && !g_hash_table_contains(own->parts, path))
            found = candidate;
    }
    return found;
}

static bool has_program(const struct profile_run *run)
{
    HASH_FOR_EACH(run->parts, path, part)
        if (((const struct profile_part *)part)->is_program)
            return true;
    return false;
}

/* Runs of one build may have sampled different parts, so only those that both have can differ. */
static int compare_builds(const struct profile_run *a, const struct profile_run *b, struct error *error)
{
    if (a->joined && a->joined == b->joined)
        return 0;
    bool related = !has_program(a) || !has_program(b) || (a->joined && b->joined);
    HASH_FOR_EACH(a->parts, path, value) {
        const struct profile_part *part = value, *other = counterpart(part, a, b);
        if (other && other->id != part->id)
            return error_set(error, -EINVAL, "%s and %s are of different builds of %s (%.12s and %.12s)",
                             a->source, b->source, part->name, part->id, other->id);
        related |= other != NULL;
    }
    return related ? 0
                   : error_set(error, -EINVAL, "%s and %s are of different programs", a->source, b->source);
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
