/* The records of causald's own format. */
#include "base/json.h"
#include "profile/commands.h"
#include "profile/fields.h"
#include "profile/labels.h"
#include "profile/messages.h"
#include "profile/parked.h"
#include "profile/reader.h"
#include "profile/recorded.h"
#include "profile/sleeps.h"

#include <inttypes.h>
#include <math.h>

enum id_space {
    MODULES,
    POINTS,
    LOCATIONS,
    FRAMES,
    BLOCKS,
    OVERLAPPING, /* the locations whose delay overlaps that of the probes */
    ID_SPACES,
};

struct native {
    struct profile *profile;
    const char *source;
    struct profile_run *run;
    GHashTable *ids[ID_SPACES]; /* the current run's ids -> what they name */
};

static void *id_key(double id)
{
    return GSIZE_TO_POINTER((size_t)id);
}

static void *look_up(struct native *native, enum id_space space, const json_t *id, bool *damaged)
{
    double number = json_number_value(id);
    void *found = NULL;
    if (json_is_number(id) && number >= 0 && number <= FIELD_MAX)
        found = g_hash_table_lookup(native->ids[space], id_key(number));
    *damaged |= !found;
    return found;
}

/* A lost module record costs only the module's name. */
static const char *module_of(struct native *native, const struct fields *fields)
{
    bool unknown = false;
    return look_up(native, MODULES, json_object_get(fields->record, "module"), &unknown);
}

static void finish_run(struct native *native)
{
    older_mark_cuts(native->profile, native->run);
    if (native->run && native->run->recording)
        commands_settle(native->run->recording);
    if (native->run)
        recorded_judge(native->profile, native->run);
}

/* Another header starts another run, so that profiles may be concatenated. */
static void read_header(struct native *native, struct fields *fields)
{
    finish_run(native);
    native->run = profile_add_run(native->profile, native->source);
    native->run->header = json_incref((json_t *)fields->record);
    for (size_t i = 0; i < ID_SPACES; i++)
        g_hash_table_remove_all(native->ids[i]);
}

static void read_cost(struct native *native, struct fields *fields)
{
    json_decref(native->run->cost);
    native->run->cost = json_incref((json_t *)fields->record);
}

static void read_end(struct native *native, struct fields *fields)
{
    read_cost(native, fields);
    json_decref(native->run->end);
    native->run->end = json_incref((json_t *)fields->record);
}

static void read_round(struct native *native, G_GNUC_UNUSED struct fields *fields)
{
    native->run->from_watch = true;
}

static void read_module(struct native *native, struct fields *fields)
{
    struct profile *profile = native->profile;
    void *id = id_key(field_amount(fields, "id"));
    const char *path = field_text(fields, "path");
    const char *build_id = field_optional_text(fields, "build_id");
    if (fields->damaged)
        return;
    g_hash_table_insert(native->ids[MODULES], id, (char *)profile_string(profile, path));
    g_autofree char *name = g_path_get_basename(path);
    if (build_id && json_member_true(fields->record, "in_scope"))
        profile_add_part(profile, native->run,
                         (struct profile_part){name, path, build_id, .is_program = true});
}

static void read_part(struct native *native, struct fields *fields)
{
    struct profile_part part = {field_text(fields, "name"), field_text(fields, "path"),
                                field_text(fields, "build_id"),
                                .is_program = json_member_true(fields->record, "program")};
    if (!fields->damaged)
        profile_add_part(native->profile, native->run, part);
}

static void read_point(struct native *native, struct fields *fields)
{
    void *id = id_key(field_amount(fields, "id"));
    const char *name = field_text(fields, "name");
    bool latency = g_str_equal(field_text(fields, "kind"), "latency");
    if (!fields->damaged)
        g_hash_table_insert(native->ids[POINTS], id, profile_point(native->profile, name, latency));
}

static void read_location(struct native *native, struct fields *fields)
{
    void *id = id_key(field_amount(fields, "id"));
    struct profile_location like = {
        .name = field_text(fields, "name"),
        .kind = field_text(fields, "kind"),
        .function = field_optional_text(fields, "function"),
        .file = field_optional_text(fields, "file"),
        .line = (int64_t)field_optional_amount(fields, "line"),
        .module = module_of(native, fields),
        .debug_package = field_optional_text(fields, "debug_package"),
        .full_name = field_optional_text(fields, "full_name"),
    };
    if (fields->damaged)
        return;
    const char *function = labels_function(native->profile, like.function, like.file, like.full_name);
    like.name = g_strcmp0(like.name, like.function) == 0 ? function : like.name;
    like.short_name = like.full_name ? like.function : NULL;
    like.function = function;
    struct profile_location *location = profile_location(native->profile, &like);
    g_hash_table_insert(native->ids[LOCATIONS], id, location);
    g_hash_table_insert(native->run->location_ids, location, id);
    if (json_is_true(json_object_get(fields->record, "overlaps_probes")))
        g_hash_table_add(native->ids[OVERLAPPING], location);
}

static unsigned block_of(struct native *native, void *id)
{
    void *known;
    if (g_hash_table_lookup_extended(native->ids[BLOCKS], id, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_hash_table_insert(native->ids[BLOCKS], id, GUINT_TO_POINTER(native->profile->blocks));
    return native->profile->blocks++;
}

static bool add_trial_point(struct native *native, struct measurement trial, const json_t *entry)
{
    struct fields fields = {entry, false};
    const struct profile_point *point =
        look_up(native, POINTS, json_object_get(entry, "id"), &fields.damaged);
    trial.count = field_amount(&fields, "count");
    /* Near a speedup of 100%, noise can take more off the clock than has passed. */
    trial.virtual_ns = field_number(&fields, "virtual_ns", -FIELD_MAX, FIELD_MAX);
    if (fields.damaged)
        return false;
    trial.point = point->index;
    trial.latency = point->latency;
    g_array_append_val(native->profile->trials, trial);
    return true;
}

static void read_trial(struct native *native, struct fields *fields)
{
    const char *void_reason = field_optional_text(fields, "void");
    if (void_reason) {
        if (!fields->damaged)
            profile_add_void(native->profile, void_reason);
        return;
    }
    struct measurement trial = {
        .run = native->profile->runs->len - 1,
        .block = block_of(native, id_key(field_amount(fields, "block"))),
        .speedup = (unsigned)lround(field_number(fields, "speedup", 0, 100)),
        .real_ns = (float)field_optional_amount(fields, "real_ns"),
        .delay_ns =
            json_object_get(fields->record, "delay_ns") ? (float)field_amount(fields, "delay_ns") : NAN,
        .samples = (float)field_optional_amount(fields, "samples"),
        .hits = (float)field_optional_amount(fields, "hits"),
    };
    const struct profile_location *location =
        trial.speedup
            ? look_up(native, LOCATIONS, json_object_get(fields->record, "location"), &fields->damaged)
            : NULL;
    trial.location = location ? location->index : MEASUREMENT_BASELINE;
    trial.on_gpu = g_hash_table_contains(native->ids[OVERLAPPING], location);

    const json_t *points = json_object_get(fields->record, "points");
    unsigned before = native->profile->trials->len;
    fields->damaged |= !json_is_array(points);
    for (size_t i = 0; i < json_array_size(points) && !fields->damaged; i++)
        fields->damaged = !add_trial_point(native, trial, json_array_get(points, i));
    if (fields->damaged)
        g_array_set_size(native->profile->trials, before);
    else
        native->run->trials++;
}

static void read_samples(struct native *native, struct fields *fields)
{
    double total = field_amount(fields, "total");
    if (fields->damaged)
        return;
    native->profile->samples += total;

    json_foreach(entry, json_object_get(fields->record, "locations")) {
        /* The samples of a location whose own record was lost stay in the total only. */
        bool unknown = false;
        struct profile_location *location = look_up(native, LOCATIONS, json_array_get(entry, 0), &unknown);
        if (location)
            location->samples += fmin(fmax(json_number_value(json_array_get(entry, 1)), 0), total);
    }
}

static void read_frame(struct native *native, struct fields *fields)
{
    struct profile *profile = native->profile;
    void *id = id_key(field_amount(fields, "id"));
    const char *function = field_optional_text(fields, "function");
    struct profile_frame frame = {
        .function = profile_string(profile, function ? function : "[unknown]"),
        .file = profile_string(profile, field_optional_text(fields, "file")),
        .module = module_of(native, fields),
        .line = (int64_t)field_optional_amount(fields, "line"),
        .address = field_optional_address(fields, "address"),
        .outer = profile_string(profile, field_optional_text(fields, "outer")),
        .in_scope = json_is_true(json_object_get(fields->record, "in_scope")),
        .library = json_is_true(json_object_get(fields->record, "library")),
        .spins = json_is_true(json_object_get(fields->record, "spins")),
        .full_name = profile_string(profile, field_optional_text(fields, "full_name")),
    };
    if (fields->damaged)
        return;
    frame.function = labels_function(profile, frame.function, frame.file, frame.full_name);
    g_hash_table_insert(native->ids[FRAMES], id, profile_frame(profile, frame));
}

static void read_stack(struct native *native, struct fields *fields)
{
    const char *thread = profile_string(native->profile, field_text(fields, "thread"));
    double count = field_amount(fields, "count");
    double period_ns = field_optional_amount(fields, "period_ns");
    const json_t *ids = json_object_get(fields->record, "frames");
    size_t depth = json_array_size(ids);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; i < depth; i++) {
        struct profile_frame *frame = look_up(native, FRAMES, json_array_get(ids, i), &fields->damaged);
        g_ptr_array_add(frames, frame);
        g_string_append_printf(key, " %x", frame ? frame->index : 0);
    }
    if (fields->damaged)
        return;
    struct profile_stack *stack = profile_row(
        &native->profile->stacks, sizeof(*stack) + depth * sizeof(*stack->frames), "%p%s", thread, key->str);
    stack->thread = thread;
    stack->count += count;
    stack->cpu_ns += count * period_ns;
    stack->depth = depth;
    for (size_t i = 0; i < depth; i++)
        stack->frames[i] = frames->pdata[i];
}

static void read_wait(struct native *native, struct fields *fields)
{
    struct profile *profile = native->profile;
    const char *site = field_optional_text(fields, "site");
    struct profile_wait wait = {
        .call = profile_string(profile, field_text(fields, "call")),
        .site = profile_string(profile, site ? site : "[unknown]"),
        .object = profile_string(profile, field_optional_text(fields, "object")),
        .count = field_amount(fields, "count"),
        .wait_ns = field_amount(fields, "wait_ns"),
        .credit_ns = field_number(fields, "credit_ns", -FIELD_MAX, FIELD_MAX),
    };
    if (fields->damaged)
        return;
    struct profile_wait *row =
        profile_row(&profile->waits, sizeof(*row), "%p %p %p", wait.call, wait.site, wait.object);
    wait.count += row->count;
    wait.wait_ns += row->wait_ns;
    wait.credit_ns += row->credit_ns;
    *row = wait;
}

static void read_gpu_samples(struct native *native, struct fields *fields)
{
    struct profile *profile = native->profile;
    const char *kernel = field_optional_text(fields, "kernel");
    struct profile_gpu_sample sample = {
        .kernel = profile_string(profile, kernel ? kernel : "[unknown]"),
        .file = profile_string(profile, field_optional_text(fields, "file")),
        .instruction = profile_string(profile, field_optional_text(fields, "instruction")),
        .line = (int64_t)field_optional_amount(fields, "line"),
        .address = field_optional_address(fields, "address"),
        .count = field_amount(fields, "count"),
    };
    if (fields->damaged)
        return;
    struct profile_gpu_sample *row =
        profile_row(&profile->gpu_samples, sizeof(*row), "%p %p %p %" PRId64 " %" PRIx64, sample.kernel,
                    sample.file, sample.instruction, sample.line, sample.address);
    sample.count += row->count;
    *row = sample;
}

static void read_warning(struct native *native, struct fields *fields)
{
    const char *code = field_text(fields, "code");
    const char *message = field_text(fields, "message");
    if (!fields->damaged)
        profile_warn(native->profile, code, "%s", message);
}

/* What the ids in a list name. With a `key`, each id is that member of an object. */
static GPtrArray *look_up_all(struct native *native, enum id_space space, struct fields *fields,
                              const char *list, const char *key)
{
    const json_t *ids = json_object_get(fields->record, list);
    GPtrArray *found = g_ptr_array_sized_new(json_array_size(ids));
    fields->damaged |= !json_is_array(ids);
    json_foreach(id, ids)
        g_ptr_array_add(found, look_up(native, space, key ? json_object_get(id, key) : id, &fields->damaged));
    return found;
}

static void read_recording(struct native *native, struct fields *fields)
{
    g_autoptr(GPtrArray) points = look_up_all(native, POINTS, fields, "points", "id");
    fields->damaged |= native->run->recording != NULL;
    if (!fields->damaged)
        native->run->recording = recorded_new(fields, points);
    if (!fields->damaged)
        native->run->recording->lists_sockets = json_member_number(native->run->header, "version") >= 3;
}

/* The recording that a record belongs to. Without one that is still open, the record is damaged. */
static bool has_recording(const struct native *native, struct fields *fields)
{
    fields->damaged |= !native->run->recording || native->run->recording->complete;
    return !fields->damaged;
}

static void read_threads(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        recorded_add_threads(native->run->recording, fields);
    if (!fields->damaged)
        sleeps_read_threads(native->profile, native->run, fields->record);
}

static void read_command(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        commands_read(native->profile, native->run->recording, fields);
}

static void read_parked(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        parked_read(native->run->recording, fields);
}

static void read_timers(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        parked_read_timers(native->run->recording, fields);
}

static void read_path(struct native *native, struct fields *fields)
{
    g_autoptr(GPtrArray) frames = look_up_all(native, FRAMES, fields, "frames", NULL);
    g_autoptr(GPtrArray) locations = look_up_all(native, LOCATIONS, fields, "locations", NULL);
    if (has_recording(native, fields))
        recorded_add_path(native->run->recording, fields, frames, locations);
    if (!fields->damaged)
        sleeps_read_path(native->profile, native->run, fields->record);
}

static void read_address(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        messages_read_address(native->profile, native->run->recording, fields);
}

static void read_sockets(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        messages_read_sockets(native->run->recording, fields);
}

static void read_replies(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        messages_read_replies(native->run->recording, fields);
}

static void read_label(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        messages_read_label(native->profile, native->run->recording, fields);
}

static void read_slice(struct native *native, struct fields *fields)
{
    if (!has_recording(native, fields))
        return;
    /* Also those of a damaged slice, which were decoded all the same. */
    native->profile->events += recorded_add_slice(native->run->recording, fields);
    native->profile->slices++;
    if (!fields->damaged)
        sleeps_read_slice(native->profile, native->run, fields->record);
}

static void read_recorded(struct native *native, struct fields *fields)
{
    if (has_recording(native, fields))
        recorded_complete(native->run->recording, fields);
}

static const struct {
    const char *type;
    void (*read)(struct native *native, struct fields *fields);
} records[] = {
    {"trial", read_trial},     {"stack", read_stack},         {"frame", read_frame},
    {"wait", read_wait},       {"samples", read_samples},     {"gpu_samples", read_gpu_samples},
    {"header", read_header},   {"module", read_module},       {"point", read_point},
    {"warning", read_warning}, {"location", read_location},   {"end", read_end},
    {"cost", read_cost},       {"recording", read_recording}, {"threads", read_threads},
    {"path", read_path},       {"slice", read_slice},         {"recorded", read_recorded},
    {"round", read_round},     {"part", read_part},           {"command", read_command},
    {"parked", read_parked},   {"timers", read_timers},       {"address", read_address},
    {"sockets", read_sockets}, {"label", read_label},         {"replies", read_replies},
};

static enum record_fate native_record(void *state, json_t *record)
{
    struct fields fields = {record, false};
    const char *type = field_text(&fields, "type");
    const struct profile_run *run = ((struct native *)state)->run;
    older_complete_record(run, type, record);
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
        if (g_str_equal(type, records[i].type)) {
            records[i].read(state, &fields);
            return fields.damaged ? RECORD_DAMAGED : RECORD_READ;
        }
    if (fields.damaged && run && run->recording && !run->recording->complete)
        run->recording->unreadable++;
    return fields.damaged ? RECORD_DAMAGED : RECORD_UNKNOWN;
}

static void *native_begin(struct profile *profile, const char *source)
{
    struct native *native = g_new0(struct native, 1);
    native->profile = profile;
    native->source = source;
    for (size_t i = 0; i < ID_SPACES; i++)
        native->ids[i] = g_hash_table_new(NULL, NULL);
    return native;
}

static void native_end(void *state)
{
    struct native *native = state;
    finish_run(native);
    for (size_t i = 0; i < ID_SPACES; i++)
        g_hash_table_unref(native->ids[i]);
    g_free(native);
}

const struct profile_format native_format = {native_begin, native_record, native_end};
