#include "analysis/subjects.h"

#include "analysis/calltree.h"
#include "analysis/processes.h"
#include "base/naming.h"
#include "base/spec.h"
#include "base/spelling.h"

#define NEAR_NAMES 5

static const struct profile_path *path_at(const struct forecaster *forecaster, guint index)
{
    return forecaster->paths->pdata[index];
}

static void add_to_tree(GHashTable *by_function, GPtrArray *trees, const struct forecaster *forecaster,
                        guint path, const struct profile_frame *frame, const char *function)
{
    if (!function || g_str_equal(function, "[unknown]") || g_str_equal(function, PROFILE_CUT))
        return;
    struct subject *tree = g_hash_table_lookup(by_function, function);
    if (!tree) {
        g_autofree char *name = g_strconcat("tree:", function, NULL);
        tree = subject_new_picked("tree", name);
        tree->own.function = function;
        tree->own.module = frame->module;
        tree->own.file = function == frame->function ? frame->file : NULL;
        g_hash_table_insert(by_function, (char *)function, tree);
        g_ptr_array_add(trees, tree);
    }
    subject_add_path(tree, forecaster, path);
}

/* False if a subject with the same sampled paths has been seen. */
static bool is_new(GHashTable *seen, const struct forecaster *forecaster, const struct subject *subject)
{
    GByteArray *key = g_byte_array_new();
    for (guint i = 0; i < subject->paths->len; i++) {
        const uint32_t *path = &g_array_index(subject->paths, uint32_t, i);
        if (path_at(forecaster, *path)->samples > 0)
            g_byte_array_append(key, (const guint8 *)path, sizeof(*path));
    }
    return g_hash_table_add(seen, g_byte_array_free_to_bytes(key));
}

/* A managed library's function is in scope only where it takes the sample itself, but its tree has every path
 * through it. */
static GHashTable *functions_in_scope(const struct forecaster *forecaster)
{
    GHashTable *functions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const GPtrArray *frames = path_at(forecaster, i)->frames;
        for (guint j = 0; j < frames->len; j++) {
            const struct profile_frame *frame = frames->pdata[j];
            if (frame->in_scope)
                g_hash_table_add(functions, (char *)frame->function);
        }
    }
    return functions;
}

/* They are met from the inside out, so the innermost of a chain comes first. */
static GPtrArray *all_trees(const struct forecaster *forecaster, bool of_libraries)
{
    g_autoptr(GHashTable) in_scope = functions_in_scope(forecaster);
    GPtrArray *all = g_ptr_array_new();
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const struct profile_path *path = path_at(forecaster, i);
        for (guint j = 0; path->samples > 0 && j < path->frames->len; j++) {
            const struct profile_frame *frame = path->frames->pdata[j];
            if (!of_libraries && !g_hash_table_contains(in_scope, frame->function))
                continue;
            add_to_tree(by_function, all, forecaster, i, frame, frame->function);
            add_to_tree(by_function, all, forecaster, i, frame, frame->outer);
        }
    }
    return all;
}

GPtrArray *subjects_every_tree(const struct forecaster *forecaster)
{
    GPtrArray *trees = all_trees(forecaster, true);
    g_ptr_array_set_free_func(trees, subject_free);
    g_ptr_array_sort(trees, subject_most_sampled_first);
    return trees;
}

GPtrArray *subjects_trees(const struct forecaster *forecaster)
{
    g_autoptr(GPtrArray) all = all_trees(forecaster, false);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (guint i = 0; i < forecaster->subjects->len; i++)
        is_new(seen, forecaster, forecaster->subjects->pdata[i]);
    GPtrArray *trees = g_ptr_array_new_with_free_func(subject_free);
    for (guint i = 0; i < all->len; i++)
        if (is_new(seen, forecaster, all->pdata[i]))
            g_ptr_array_add(trees, all->pdata[i]);
        else
            subject_free(all->pdata[i]);
    g_ptr_array_sort(trees, subject_most_sampled_first);
    return trees;
}

static bool is_tail(const char *path, const char *tail)
{
    if (!path || !g_str_has_suffix(path, tail))
        return false;
    size_t before = strlen(path) - strlen(tail);
    return !before || path[before - 1] == '/' || tail[0] == '/';
}

/* The recorded functions that a name stands for. One that a report shows stands for just that. */
static int find_functions(const struct profile *profile, const char *name, GHashTable *functions,
                          struct error *error)
{
    auto_naming naming = {.wanted = name};
    for (guint i = 0; i < 2 * profile->frames.rows->len; i++) {
        const struct profile_frame *frame = profile->frames.rows->pdata[i / 2];
        const char *function = i % 2 ? frame->outer : frame->function;
        if (function && naming_fits(&naming, function)) {
            naming_offer(&naming, function, frame->in_scope);
            g_hash_table_add(functions, (char *)function);
        }
    }
    bool is_shown = g_hash_table_contains(functions, name);
    GHashTableIter next;
    g_hash_table_iter_init(&next, functions);
    for (void *function; g_hash_table_iter_next(&next, &function, NULL);)
        if (is_shown ? !g_str_equal(function, name) : !naming_means(&naming, function))
            g_hash_table_iter_remove(&next);
    return naming_check(&naming, error);
}

static bool frame_matches(const struct profile_frame *frame, const struct spec *spec, GHashTable *functions)
{
    if (spec->kind == SPEC_LINE)
        return frame->line == spec->line && is_tail(frame->file, spec->name);
    return g_hash_table_contains(functions, frame->function) ||
           (spec->kind != SPEC_FUNCTION && frame->outer && g_hash_table_contains(functions, frame->outer));
}

/* A function or a line has the time of the innermost frame in scope, as in the report. */
static bool frames_match(const struct profile_path *path, const struct spec *spec, GHashTable *functions)
{
    bool at_any_depth = spec->kind == SPEC_TREE || spec->kind == SPEC_WAIT;
    if ((spec->kind == SPEC_WAIT ? path->sleeps : path->samples) == 0)
        return false;
    for (guint i = 0; i < path->frames->len; i++) {
        const struct profile_frame *frame = path->frames->pdata[i];
        if (!at_any_depth && frame->in_scope)
            return frame_matches(frame, spec, functions);
        if (at_any_depth && frame_matches(frame, spec, functions))
            return true;
    }
    return false;
}

static bool waits_at(const struct profile_path *path, const struct profile_location *location)
{
    return path->sleep.location &&
           (path->sleep.location == location || path->sleep.location->whole == location);
}

static gboolean is_named(const void *data, const void *text)
{
    const struct profile_location *location = data;
    return g_str_equal(location->name, text) || g_str_equal(location->label, text);
}

/* The location that --only made of the same short name, which has its callees too; or NULL. */
static const char *named_by_only(const struct profile *profile, const struct spec *spec, const char *kind)
{
    const struct profile_run *run = profile->runs->pdata[0];
    auto_naming naming = {.wanted = spec->name};
    const char *found = NULL;
    if (spec->kind == SPEC_LINE ||
        !json_array_size(json_object_get(json_object_get(run->header, "options"), "only")))
        return NULL;
    for (guint i = 0; i < profile->locations.rows->len; i++) {
        const struct profile_location *location = profile->locations.rows->pdata[i];
        if (!location->function || !g_str_equal(location->kind, kind) ||
            !naming_fits(&naming, location->function))
            continue;
        if (found)
            return NULL;
        found = location->name;
    }
    return found;
}

struct near {
    unsigned distance;
    const char *name;
};

COMPARATOR(nearest_first, struct near, (int)a.distance - (int)b.distance);

static void add_near(GArray *names, const GPtrArray *subjects, const char *name)
{
    for (guint i = 0; i < subjects->len; i++) {
        const char *label = ((const struct subject *)subjects->pdata[i])->location->label;
        struct near near = {strstr(label, name) ? 0 : spelling_distance(label, name), label};
        g_array_append_val(names, near);
    }
}

static int fail_unknown(const struct forecaster *forecaster, const char *text, const struct spec *spec,
                        struct error *error)
{
    if (g_str_equal(text, PROFILE_QUOTA))
        return error_set(error, -ENOENT, "no CPU quota held the target back while it was recorded");
    if (spec->kind == SPEC_WAIT)
        return error_set(error, -ENOENT, "no recorded thread fell asleep within '%s'", spec->name);
    g_autoptr(GPtrArray) trees = subjects_trees(forecaster);
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(struct near));
    add_near(names, forecaster->subjects, spec->name);
    add_near(names, trees, spec->name);
    struct guesses guesses = {0};
    for (guint i = 0; i < names->len; i++)
        spelling_offer(&guesses, text, g_array_index(names, struct near, i).name);
    g_autofree char *question = spelling_question(&guesses);
    if (question)
        return error_set(error, -ENOENT, "the recording has no sample in '%s'; %s", text, question);
    g_array_sort(names, nearest_first);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, NEAR_NAMES); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "; the nearest names are ",
                               g_array_index(names, struct near, i).name);
    return error_set(error, -ENOENT, "the recording has no sample in '%s'%s", text, list->str);
}

int subjects_find(const struct forecaster *forecaster, const char *text, struct subject **subject,
                  struct error *error)
{
    static const char *const kinds[] = {[SPEC_FUNCTION] = "function",
                                        [SPEC_LINE] = "line",
                                        [SPEC_TREE] = "tree",
                                        [SPEC_WAIT] = "wait",
                                        [SPEC_PROCESS] = "process"};
    if (calltree_is_call(text))
        return calltree_find(forecaster, text, subject, error);
    auto_spec spec = {0};
    if (spec_parse_location(text, &spec, error) < 0)
        return -EINVAL;

    GPtrArray *locations = forecaster->profile->locations.rows;
    guint first;
    if (spec.kind == SPEC_PROCESS && !g_ptr_array_find_with_equal_func(locations, text, is_named, NULL))
        return processes_find(forecaster, spec.name, subject, error);
    if (spec.kind != SPEC_GPU && !g_ptr_array_find_with_equal_func(locations, text, is_named, NULL))
        text = named_by_only(forecaster->profile, &spec, kinds[spec.kind]) ?: text;
    bool declared = g_ptr_array_find_with_equal_func(locations, text, is_named, &first);
    if (!declared && spec.kind == SPEC_GPU)
        return error_set(error, -ENOENT,
                         "the recording has no '%s'; its report names the kernels that it has", text);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    if (!declared && spec.kind != SPEC_LINE &&
        find_functions(forecaster->profile, spec.name, functions, error) < 0)
        return -ENOTUNIQ;
    struct subject *found =
        declared ? subject_new(locations->pdata[first]) : subject_new_picked(kinds[spec.kind], text);
    found->declared = declared;
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const struct profile_path *path = path_at(forecaster, i);
        if (declared ? waits_at(path, found->location) ||
                           g_ptr_array_find_with_equal_func(path->locations, text, is_named, NULL)
                     : frames_match(path, &spec, functions))
            subject_add_path(found, forecaster, i);
    }
    if (!declared && !found->paths->len) {
        subject_free(found);
        return fail_unknown(forecaster, text, &spec, error);
    }
    if (subject_is_wait(found) && !subject_is_quota(found) && found->waited_ns == 0)
        profile_warn(forecaster->profile, "idle-wait",
                     "%s only waits for work, or for the target's other threads, so it cannot be made "
                     "shorter by itself. Look for what those do in the report.",
                     found->location->label);
    *subject = found;
    return 0;
}
