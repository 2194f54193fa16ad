#include "profile/sleeps.h"

#include "profile/fields.h"
#include "profile/reader.h"
#include "profile/recorded.h"
#include "profile/waiters.h"

#include <math.h>

static const char *text_in(struct profile *profile, const json_t *record, const char *key)
{
    return profile_string(profile, json_string_value(json_object_get(record, key)));
}

static bool is_search(const struct profile_run *run)
{
    return !json_array_size(json_object_get(json_object_get(run->header, "options"), "only"));
}

/* A function is one location, from whichever of its lines it waits. */
static struct profile_location *location_of(struct profile *profile, struct waiter waiter,
                                            const char *syscall)
{
    const char *function = waiter.function ?: syscall ?: "kernel";
    g_autofree char *name = g_strconcat("wait:", function, NULL);
    struct profile_location like = {.name = name, .kind = "wait", .function = function};
    if (waiter.frame)
        like.module = waiter.frame->module;
    return profile_location(profile, &like);
}

static void set_waiter(struct profile *profile, const struct profile_run *run, struct profile_path *path,
                       struct waiter waiter)
{
    path->sleep.location = location_of(profile, waiter, path->sleep.syscall);
    path->sleep.file = waiter.frame && waiter.frame->function == waiter.function ? waiter.frame->file : NULL;
    path->sleep.line = waiter.frame ? waiter.frame->line : 0;
    if (is_search(run))
        g_ptr_array_add(path->locations, (void *)path->sleep.location);
}

void sleeps_read_path(struct profile *profile, const struct profile_run *run, const json_t *record)
{
    const json_t *stored = json_object_get(record, "call");
    if (!json_is_integer(stored))
        return;
    struct profile_recording *recording = run->recording;
    struct profile_path *path = recording->paths->pdata[recording->paths->len - 1];
    struct waiter waiter = waiter_find(path->frames);
    json_int_t call = json_integer_value(stored);
    if (call < 0 || call >= WAIT_CALLS)
        call = WAIT_UNKNOWN;
    const struct waiter_reason *reason = call == WAIT_THREAD ? waiter.reason : NULL;
    if (reason)
        call = reason->call;
    if (reason)
        g_array_index(g_array_set_size(recording->model->traits, path->id + 1), uint8_t, path->id) =
            reason->trait;
    if (waiter.locks && (call == WAIT_THREAD || call == WAIT_POLL))
        call = WAIT_LOCK;
    if (waiter.meets && call == WAIT_THREAD)
        call = WAIT_BARRIER;
    g_array_index(g_array_set_size(recording->model->calls, path->id + 1), uint8_t, path->id) = (uint8_t)call;
    if (call == WAIT_KERNEL)
        return;
    path->sleep =
        (struct profile_sleep){.call = (enum wait_call)call,
                               .syscall = text_in(profile, record, "syscall"),
                               .awaited = reason ? reason->awaited : text_in(profile, record, "awaited"),
                               .named = reason != NULL,
                               .variable = text_in(profile, record, "variable")};
    set_waiter(profile, run, path, waiter);
}

static void add_named_waits(const struct profile_run *run, struct profile_path *path)
{
    g_autoptr(GList) locations = g_hash_table_get_keys(run->location_ids);
    for (const GList *link = locations; link; link = link->next) {
        const struct profile_location *location = link->data;
        bool within = false;
        ptr_array_foreach(const struct profile_frame, frame, path->frames)
            within |= frame->function == location->function;
        if (within && g_str_equal(location->kind, "wait"))
            g_ptr_array_add(path->locations, link->data);
    }
}

uint32_t sleeps_add_path(struct profile *profile, const struct profile_run *run, uint32_t like,
                         uint32_t within, guint skipped)
{
    struct profile_recording *recording = run->recording;
    const struct profile_path *outer = recording->paths->pdata[within - 1];
    g_autoptr(GPtrArray) frames =
        g_ptr_array_remove_range(g_ptr_array_copy(outer->frames, NULL, NULL), 0, skipped);
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    struct profile_path *path = recorded_append_path(recording, frames, locations);
    path->sleep = ((const struct profile_path *)recording->paths->pdata[like - 1])->sleep;
    path->sleeps = 1;
    set_waiter(profile, run, path, waiter_find(frames));
    if (!is_search(run))
        add_named_waits(run, path);
    return path->id;
}

void sleeps_read_slice(struct profile *profile, const struct profile_run *run, const json_t *record)
{
    struct profile_recording *recording = run->recording;
    GArray *slices = recording->model->slices;
    double throttled_ns = json_number_value(json_object_get(record, "throttled_ns"));
    double quota_cpus = json_number_value(json_object_get(record, "quota_cpus"));
    if (quota_cpus > 0 && (throttled_ns > 0 || !recording->cgroup))
        recording->quota_cpus = quota_cpus;
    if (!(throttled_ns > 0))
        return;
    g_array_index(slices, struct slice, slices->len - 1).throttled_ns += fmin(throttled_ns, FIELD_MAX);
    recording->cgroup = text_in(profile, record, "cgroup");
    profile_location(profile, &(struct profile_location){.name = PROFILE_QUOTA, .kind = "wait"});
}

void sleeps_read_threads(struct profile *profile, const struct profile_run *run, const json_t *record)
{
    GPtrArray *names = run->recording->thread_names;
    const json_t *rows = json_object_get(record, "threads");
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(names, (char *)profile_string(
                                   profile, json_string_value(json_array_get(json_array_get(rows, i), 2))));
}
