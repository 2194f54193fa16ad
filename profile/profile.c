#include "profile/reader.h"
#include "profile/recorded.h"

#include <inttypes.h>
#include <stddef.h>

static const size_t tables[] = {
    offsetof(struct profile, points),    offsetof(struct profile, locations),
    offsetof(struct profile, frames),    offsetof(struct profile, stacks),
    offsetof(struct profile, waits),     offsetof(struct profile, gpu_samples),
    offsetof(struct profile, warnings),  offsetof(struct profile, voids),
    offsetof(struct profile, namesakes),
};

static void run_free(void *data)
{
    struct profile_run *run = data;
    json_decref(run->header);
    json_decref(run->end);
    json_decref(run->cost);
    g_hash_table_unref(run->parts);
    g_hash_table_unref(run->location_ids);
    recorded_free(run->recording);
    g_free(run);
}

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->runs = g_ptr_array_new_with_free_func(run_free);
    profile->trials = g_array_new(FALSE, FALSE, sizeof(struct measurement));
    profile->strings = g_string_chunk_new(4096);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        struct profile_table *table = G_STRUCT_MEMBER_P(profile, tables[i]);
        table->rows = g_ptr_array_new_with_free_func(g_free);
        table->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        struct profile_table *table = G_STRUCT_MEMBER_P(profile, tables[i]);
        g_ptr_array_unref(table->rows);
        g_hash_table_unref(table->by_key);
    }
    g_ptr_array_unref(profile->runs);
    g_array_unref(profile->trials);
    g_string_chunk_free(profile->strings);
    g_free(profile);
}

void profile_cleanup(struct profile **profile)
{
    profile_free(*profile);
}

struct profile_run *profile_add_run(struct profile *profile, const char *source)
{
    struct profile_run *run = g_new0(struct profile_run, 1);
    run->source = profile_string(profile, source);
    run->parts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    run->location_ids = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(profile->runs, run);
    return run;
}

struct profile_point *profile_point(struct profile *profile, const char *name, bool latency)
{
    name = profile_string(profile, name);
    struct profile_point *point = profile_row(&profile->points, sizeof(*point), "%p %d", name, latency);
    if (!point->name)
        *point = (struct profile_point){.index = profile->points.rows->len - 1,
                                        .name = name,
                                        .label = name,
                                        .latency = latency,
                                        .end_to_end = !latency && g_str_equal(name, "end-to-end")};
    return point;
}

struct profile_frame *profile_frame(struct profile *profile, struct profile_frame frame)
{
    /* A library's function is in scope only in those stacks where it stands in for the application. */
    struct profile_frame *row =
        profile_row(&profile->frames, sizeof(*row), "%p %p %p %" PRId64 " %" PRIx64 " %d", frame.function,
                    frame.file, frame.module, frame.line, frame.address, frame.library && frame.in_scope);
    frame.index = row->function ? row->index : profile->frames.rows->len - 1;
    frame.outer = frame.outer ?: row->outer;
    frame.in_scope |= row->in_scope;
    frame.spins |= row->spins;
    *row = frame;
    return row;
}

struct profile_location *profile_location(struct profile *profile, const struct profile_location *like)
{
    /* Hosts may keep the same binary in different folders. */
    g_autofree char *binary = g_path_get_basename(like->module ? like->module : "");
    const char *name = profile_string(profile, like->name);
    const char *file = profile_string(profile, like->file);
    struct profile_location *location =
        profile_row(&profile->locations, sizeof(*location), "%p %p %s", name, file, binary);
    if (!location->name)
        *location = (struct profile_location){
            .index = profile->locations.rows->len - 1,
            .name = name,
            .label = name,
            .kind = profile_string(profile, like->kind),
            .function = profile_string(profile, like->function),
            .file = file,
            .module = profile_string(profile, like->module),
            .line = like->line,
            .short_name = profile_string(profile, like->short_name),
            .full_name = profile_string(profile, like->full_name),
            .debug_package = profile_string(profile, like->debug_package),
        };
    return location;
}

bool profile_is_from_coz(const struct profile *profile)
{
    bool all = profile->runs->len > 0;
    for (guint i = 0; i < profile->runs->len; i++)
        all &= ((const struct profile_run *)profile->runs->pdata[i])->from_coz;
    return all;
}

bool profile_is_from_watch(const struct profile *profile)
{
    bool all = profile->runs->len > 0;
    for (guint i = 0; i < profile->runs->len; i++)
        all &= ((const struct profile_run *)profile->runs->pdata[i])->from_watch;
    return all;
}

void profile_add_void(struct profile *profile, const char *reason)
{
    struct profile_void *row = profile_row(&profile->voids, sizeof(*row), "%s", reason);
    row->reason = profile_string(profile, reason);
    row->trials++;
}

void profile_set_failed(struct profile *profile, const char *reason)
{
    struct profile_run *run = profile->runs->pdata[profile->runs->len - 1];
    if (!run->end)
        run->end = json_pack("{ss ss}", "state", "failed", "reason", profile_string(profile, reason));
}

void profile_complete_stacks(struct profile *profile)
{
    if (profile->stacks.rows->len)
        return;
    for (unsigned i = 0; i < profile->locations.rows->len; i++) {
        const struct profile_location *at = profile->locations.rows->pdata[i];
        if (at->samples == 0)
            continue;
        struct profile_frame *frame = profile_row(&profile->frames, sizeof(*frame), "%u", i);
        *frame = (struct profile_frame){
            profile->frames.rows->len - 1, at->name, at->file, at->module, at->line, .in_scope = true};
        struct profile_stack *stack = profile_row(&profile->stacks, sizeof(*stack) + sizeof(frame), "%u", i);
        *stack = (struct profile_stack){.count = at->samples, .depth = 1};
        stack->frames[0] = frame;
    }
}
