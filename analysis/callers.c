#include "analysis/callers.h"

#include "base/json.h"

#include <math.h>

#define SMALL_SHARE                                                                                          \
    0.01 /* the gain of code with less simply adds to another's, which spares a replay each                  \
          */
#define WARNED_SHARE 0.05

/* Of the frames before the mark. What starts a thread never returns, so without a table no way leads past it.
 */
static bool reaches_start(const struct profile_frame *const *frames, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (g_str_equal(frames[i]->outer ?: frames[i]->function, "main") && frames[i]->address)
            return true;
    /* glibc's loader has tables for all else, and is sampled without them only as it starts a process. */
    if (depth && strstr(frames[depth - 1]->module ?: "", "/ld-linux"))
        return true;
    size_t inside = 0;
    while (inside < depth && strstr(frames[depth - 1 - inside]->module ?: "", "/ld-musl-"))
        inside++;
    return inside && inside < depth;
}

static bool is_marked_cut(const struct profile_frame *const *frames, size_t depth)
{
    return depth && g_str_equal(frames[depth - 1]->function, PROFILE_CUT) &&
           !reaches_start(frames, depth - 1);
}

GArray *callers_find_cut(const struct forecaster *forecaster)
{
    GArray *cut = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < forecaster->paths->len; i++) {
        const GPtrArray *frames = ((const struct profile_path *)forecaster->paths->pdata[i])->frames;
        if (is_marked_cut((const void *)frames->pdata, frames->len))
            g_array_append_val(cut, i);
    }
    return cut;
}

static bool is_kind(const struct profile_location *location, const char *kind)
{
    return g_str_equal(location->kind, kind);
}

/* A function or a wait that --only names has all that it calls. */
static bool has_callees(const struct profile *profile, const struct profile_location *location)
{
    const struct profile_run *run = profile->runs->pdata[0];
    if (location->index == G_MAXUINT)
        return is_kind(location, "tree") || is_kind(location, "wait") || is_kind(location, "call");
    return !is_kind(location, "line") && !is_kind(location, "process") &&
           (is_kind(location, "tree") ||
            json_array_size(json_object_get(json_object_get(run->header, "options"), "only")) > 0);
}

static bool has_owner(const struct profile_frame *const *frames, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (frames[i]->in_scope || frames[i]->spins)
            return true;
    return false;
}

static bool has_stacks(const struct profile_location *location)
{
    return !is_kind(location, "gpu") && !g_str_equal(location->name, PROFILE_QUOTA);
}

GArray *callers_widest(const struct forecaster *forecaster, const struct subject *subject)
{
    const struct profile_location *location = subject->location;
    if (!forecaster->cut->len || !has_stacks(location))
        return NULL;
    bool any_depth = has_callees(forecaster->profile, location);
    enum runs_effect effect = subject_effect(subject);
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(uint32_t));
    g_autofree bool *taken = g_new0(bool, forecaster->paths->len);
    for (guint i = 0; i < subject->paths->len; i++)
        taken[g_array_index(subject->paths, uint32_t, i)] = true;
    bool more = false;
    for (guint i = 0; i < forecaster->cut->len; i++) {
        uint32_t index = g_array_index(forecaster->cut, uint32_t, i);
        const struct profile_path *path = forecaster->paths->pdata[index];
        bool counts = (effect != RUNS_WAITS && path->samples > 0) ||
                      (effect != RUNS_CODE && forecaster->waited[index].ns > 0);
        if (!taken[index] && counts &&
            (any_depth || !has_owner((const void *)path->frames->pdata, path->frames->len)))
            more = taken[index] = true;
    }
    for (uint32_t i = 0; more && i < forecaster->paths->len; i++)
        if (taken[i])
            g_array_append_val(paths, i);
    return more ? g_steal_pointer(&paths) : NULL;
}

/* The inquiries with the cut stacks included, and what they are made of. */
struct wider {
    const struct forecaster *forecaster;
    GArray *inquiries;
    GPtrArray *memory, *paths;
    GHashTable *shared; /* places among the inquiries, from 1, of those that small code shares */
};

/* Returns its place among them, from 1; or 0 if it is no wider. */
static guint add_wider(struct wider *wider, struct inquiry inquiry)
{
    struct faster *changes = g_new(struct faster, inquiry.count + 1);
    g_ptr_array_add(wider->memory, changes);
    guint before = wider->paths->len;
    for (size_t i = 0; i < inquiry.count; i++) {
        changes[i] = inquiry.changes[i];
        GArray *paths = callers_widest(wider->forecaster, changes[i].subject);
        if (!paths)
            continue;
        struct subject *subject = g_memdup2(changes[i].subject, sizeof(*subject));
        subject->paths = paths;
        changes[i].subject = subject;
        g_ptr_array_add(wider->paths, paths);
        g_ptr_array_add(wider->memory, subject);
    }
    inquiry.changes = changes;
    return wider->paths->len > before ? g_array_append_val(wider->inquiries, inquiry)->len : 0;
}

static bool is_small(const struct forecaster *forecaster, const struct inquiry *inquiry)
{
    const struct subject *subject = inquiry->count == 1 ? inquiry->changes->subject : NULL;
    return subject && !inquiry->cpus && !inquiry->unthrottled && !inquiry->load && !inquiry->pool_count &&
           has_stacks(subject->location) && !is_kind(subject->location, "wait") &&
           !(is_kind(subject->location, "call") && subject->waited_ns > 0) &&
           subject->samples < SMALL_SHARE * forecaster->samples;
}

/* Likewise for the cut stacks alone. */
static guint add_shared(struct wider *wider, const struct faster *change)
{
    const struct profile_location *location = change->subject->location;
    g_autofree char *key =
        g_strdup_printf("%d %g", has_callees(wider->forecaster->profile, location), change->speedup);
    gpointer place;
    if (!g_hash_table_lookup_extended(wider->shared, key, NULL, &place)) {
        g_autoptr(GArray) none = g_array_new(false, false, sizeof(uint32_t));
        struct faster alone = {&(struct subject){.location = location, .paths = none}, change->speedup};
        place = GUINT_TO_POINTER(add_wider(wider, (struct inquiry){.changes = &alone, .count = 1}));
        g_hash_table_insert(wider->shared, g_steal_pointer(&key), place);
    }
    return GPOINTER_TO_UINT(place);
}

static void cover(struct estimate *estimate, struct estimate other, bool adds)
{
    if (isnan(estimate->low))
        return;
    estimate->low = fmin(estimate->low, other.gain + (adds ? estimate->low : 0));
    estimate->high = fmin(fmax(estimate->high, other.high + (adds ? estimate->high : 0)), 100);
}

void callers_widen(const struct forecaster *forecaster, struct inquiry *inquiries, size_t count,
                   callers_ask_fn *ask)
{
    g_autoptr(GArray) asked = g_array_new(false, false, sizeof(struct inquiry));
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct wider wider = {forecaster, asked, memory, paths, shared};
    g_autofree guint *places = g_new(guint, count + 1);
    for (size_t i = 0; i < count; i++)
        places[i] = is_small(forecaster, &inquiries[i]) ? add_shared(&wider, inquiries[i].changes)
                                                        : add_wider(&wider, inquiries[i]);
    ask(forecaster, (void *)asked->data, asked->len);
    for (size_t i = 0; i < count; i++) {
        if (!places[i])
            continue;
        const struct inquiry *other = &g_array_index(asked, struct inquiry, places[i] - 1);
        bool adds = is_small(forecaster, &inquiries[i]);
        cover(&inquiries[i].cpu_saved, other->cpu_saved, adds);
        for (guint j = 0; j < forecaster->profile->points.rows->len; j++) {
            cover(&inquiries[i].answers[j].gain, other->answers[j].gain, adds);
            cover(&inquiries[i].answers[j].p99, other->answers[j].p99, adds);
        }
    }
    for (guint i = 0; i < asked->len; i++)
        g_free(g_array_index(asked, struct inquiry, i).answers);
}

static void warn(struct profile *profile, double share)
{
    if (share > WARNED_SHARE && !profile_has_warning(profile, "deep-stacks"))
        profile_warn(
            profile, "deep-stacks",
            "The outer callers of %.0f%% of the samples are unknown, so each interval that those could "
            "belong to is wider. Unless its processes live for only milliseconds, build that code with "
            "unwind "
            "tables or frame pointers.",
            100 * share);
}

void callers_warn(const struct forecaster *forecaster)
{
    double samples = 0;
    for (guint i = 0; i < forecaster->cut->len; i++)
        samples +=
            ((struct profile_path *)forecaster->paths->pdata[g_array_index(forecaster->cut, uint32_t, i)])
                ->samples;
    warn(forecaster->profile, samples / forecaster->samples);
}

struct trial_doubt callers_trial_doubt(struct profile *profile)
{
    double samples = 0, cpu_ns = 0, cut = 0, ownerless = 0, tried = 0, tried_ns = 0;
    for (guint i = 0; i < profile->stacks.rows->len; i++) {
        const struct profile_stack *stack = profile->stacks.rows->pdata[i];
        samples += stack->count;
        cpu_ns += stack->cpu_ns;
        if (!is_marked_cut(stack->frames, stack->depth))
            continue;
        cut += stack->count;
        ownerless += has_owner(stack->frames, stack->depth) ? 0 : stack->count;
    }
    for (guint i = 0; i < profile->trials->len; i++) {
        tried += g_array_index(profile->trials, struct measurement, i).samples;
        tried_ns += g_array_index(profile->trials, struct measurement, i).real_ns;
    }
    if (cut == 0 || !profile->trials->len)
        return (struct trial_doubt){0};
    warn(profile, cut / samples);
    double threads = fmax(tried * cpu_ns / samples / fmax(tried_ns, 1), 1);
    return (struct trial_doubt){threads * cut / samples, threads * ownerless / samples};
}

struct estimate callers_widen_trial(const struct profile *profile, struct trial_doubt doubt,
                                    const struct profile_location *location, struct curve_point point)
{
    double threads = has_callees(profile, location) ? doubt.cut : doubt.ownerless;
    if (has_stacks(location) && threads > 0 && !isnan(point.estimate.high))
        point.estimate.high = fmin(point.estimate.high + point.speedup * fmin(threads, 1), 100);
    return point.estimate;
}
