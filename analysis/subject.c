#include "analysis/forecaster.h"

#include "base/order.h"

struct subject *subject_new(const struct profile_location *location)
{
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){.location = location, .paths = g_array_new(false, false, sizeof(uint32_t))};
    return subject;
}

struct subject *subject_new_picked(const char *kind, const char *name)
{
    struct subject *subject = subject_new(NULL);
    subject->name = g_strdup(name);
    subject->own = (struct profile_location){
        .index = G_MAXUINT, .name = subject->name, .label = subject->name, .kind = kind};
    subject->location = &subject->own;
    return subject;
}

void subject_add_path(struct subject *subject, const struct forecaster *forecaster, uint32_t path)
{
    GArray *paths = subject->paths;
    if (paths->len && g_array_index(paths, uint32_t, paths->len - 1) == path)
        return;
    g_array_append_val(paths, path);
    const struct profile_path *added = forecaster->paths->pdata[path];
    subject->samples += added->command ? added->command->samples : added->samples;
    subject->waited_ns += forecaster->waited[path].ns;
}

void subject_free(void *subject)
{
    if (!subject)
        return;
    g_array_unref(((struct subject *)subject)->paths);
    g_free(((struct subject *)subject)->name);
    g_free(subject);
}

bool subject_is_wait(const struct subject *subject)
{
    return g_str_equal(subject->location->kind, "wait");
}

bool subject_is_process(const struct subject *subject)
{
    return g_str_equal(subject->location->kind, "process");
}

bool subject_is_quota(const struct subject *subject)
{
    return g_str_equal(subject->location->name, PROFILE_QUOTA);
}

int subject_most_sampled_first(const void *left, const void *right)
{
    const struct subject *one = *(struct subject *const *)left, *other = *(struct subject *const *)right;
    bool by_samples = one->samples != other->samples;
    double a = by_samples ? one->samples : one->waited_ns, b = by_samples ? other->samples : other->waited_ns;
    return ORDER(b, a);
}

enum runs_effect subject_effect(const struct subject *subject)
{
    if (g_str_equal(subject->location->kind, "call"))
        return RUNS_CODE_AND_WAITS;
    return subject_is_quota(subject) ? RUNS_QUOTA : subject_is_wait(subject) ? RUNS_WAITS : RUNS_CODE;
}
