/* Gives the profiles of older writers what today's have, so that nothing else needs to know of them. */
#include "base/json.h"
#include "profile/reader.h"

/* Where the sampler stopped before it marked its cuts. */
#define UNMARKED_NATIVE_FRAMES 64
#define UNMARKED_MANAGED_FRAMES 128

static const struct profile_frame *outermost(const GPtrArray *frames)
{
    return frames->pdata[frames->len - 1];
}

/* No thread starts in the function that is sampled, in one that has a caller, or where Go changes stacks. */
static bool looks_cut(const GPtrArray *frames, GHashTable *called)
{
    static const char *const no_starts[] = {"[unknown]", "runtime.systemstack", "runtime.morestack",
                                            "runtime.asmcgocall", NULL};
    guint native = 0;
    ptr_array_foreach(const struct profile_frame, frame, frames)
        native += frame->address != 0;
    const struct profile_frame *last = outermost(frames);
    if (native >= UNMARKED_NATIVE_FRAMES || g_strv_contains(no_starts, last->function))
        return true;
    return last->address ? frames->len == 1 || g_hash_table_contains(called, last->function)
                         : frames->len - native >= UNMARKED_MANAGED_FRAMES;
}

static bool is_older(const struct profile_run *run)
{
    return run && run->recording && json_member_number(run->header, "version") < 3;
}

void older_complete_record(const struct profile_run *run, const char *type, json_t *record)
{
    json_t *traps = json_object_get(record, "trap_ns");
    if (is_older(run) && json_array_size(traps) == TRAP_BREAKPOINT)
        json_array_append_new(traps, json_integer(0));
    if (is_older(run) && g_str_equal(type, "recorded"))
        json_object_update_missing_new(record, json_pack("{si}", "cpus", run->recording->model->cpus));
}

void older_mark_cuts(struct profile *profile, const struct profile_run *run)
{
    if (!is_older(run) || json_member_true(run->header, "marks_cuts"))
        return;
    g_autoptr(GHashTable) called = g_hash_table_new(NULL, NULL);
    ptr_array_foreach(const struct profile_path, path, run->recording->paths)
        ptr_array_foreach(const struct profile_frame, frame, path->frames)
            if (frame->function != outermost(path->frames)->function)
                g_hash_table_add(called, (char *)frame->function);
    struct profile_frame mark = {.function = profile_string(profile, PROFILE_CUT)};
    ptr_array_foreach(const struct profile_path, path, run->recording->paths)
        if (path->frames->len && looks_cut(path->frames, called))
            g_ptr_array_add(path->frames, profile_frame(profile, mark));
}
