/* The samples and the gains as pprof reads them: its Profile message (profile.proto), gzipped. */
#include "analysis/weights.h"
#include "base/text.h"
#include "render/export/protobuf.h"
#include "render/render.h"

#include <math.h>
#include <zlib.h>

/* Field numbers, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE
};
enum {
    VALUE_TYPE = 1,
    VALUE_UNIT
};
enum {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT
};
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_FILE = 4
};

#define GZIP_WRAPPER 16

struct pprof {
    GString *message;
    GHashTable *strings, *mappings, *functions; /* each -> its number */
    size_t locations;
    bool timed;  /* the samples' period is known */
    guint gains; /* sample types after those: one for each progress point */
};

/* Numbers keys from 1. Returns whether this one is new. */
static bool enumerate(GHashTable *numbers, const char *key, size_t *number)
{
    *number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, key));
    if (*number)
        return false;
    *number = g_hash_table_size(numbers) + 1;
    return g_hash_table_insert(numbers, g_strdup(key), GSIZE_TO_POINTER(*number));
}

/* pprof prints names as they are, so they are made safe for a terminal here. */
static size_t string_index(struct pprof *pprof, const char *text)
{
    g_autofree char *safe = text_for_terminal(text);
    size_t number;
    if (enumerate(pprof->strings, safe, &number))
        protobuf_bytes(pprof->message, PROFILE_STRING, g_string_new(safe));
    return number - 1;
}

static size_t mapping_id(struct pprof *pprof, const char *module)
{
    size_t id;
    if (enumerate(pprof->mappings, module ? module : "", &id)) {
        GString *mapping = protobuf_pair(MAPPING_ID, id, MAPPING_FILE, string_index(pprof, module));
        protobuf_number(mapping, MAPPING_LIMIT, UINT64_MAX);
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
            protobuf_number(mapping, field, true);
        protobuf_bytes(pprof->message, PROFILE_MAPPING, mapping);
    }
    return id;
}

static size_t function_id(struct pprof *pprof, const char *function_name, const char *file_name)
{
    size_t name = string_index(pprof, function_name), file = string_index(pprof, file_name), id;
    g_autofree char *key = g_strdup_printf("%zu %zu", name, file);
    if (enumerate(pprof->functions, key, &id)) {
        GString *function = protobuf_pair(FUNCTION_ID, id, FUNCTION_NAME, name);
        protobuf_number(function, FUNCTION_FILE, file);
        protobuf_bytes(pprof->message, PROFILE_FUNCTION, function);
    }
    return id;
}

/* Returns its id. Some readers, such as Parca, take an id for a place in the list. */
static size_t put_frame(struct pprof *pprof, const struct profile_frame *frame)
{
    GString *location =
        protobuf_pair(LOCATION_ID, ++pprof->locations, LOCATION_MAPPING, mapping_id(pprof, frame->module));
    protobuf_number(location, LOCATION_ADDRESS, frame->address);
    protobuf_bytes(location, LOCATION_LINE,
                   protobuf_pair(LINE_FUNCTION, function_id(pprof, frame->function, frame->file), LINE_NUMBER,
                                 frame->line));
    if (frame->outer)
        protobuf_bytes(location, LOCATION_LINE,
                       protobuf_pair(LINE_FUNCTION, function_id(pprof, frame->outer, NULL), LINE_NUMBER, 0));
    protobuf_bytes(pprof->message, PROFILE_LOCATION, location);
    return pprof->locations;
}

static GString *named_pair(struct pprof *pprof, unsigned field, const char *text, unsigned other_field,
                           const char *other_text)
{
    size_t index = string_index(pprof, text);
    return protobuf_pair(field, index, other_field, string_index(pprof, other_text));
}

static void put_stack(struct pprof *pprof, const struct profile_stack *stack)
{
    GString *sample = g_string_new(NULL);
    for (size_t i = 0; i < stack->depth; i++)
        protobuf_number(sample, SAMPLE_LOCATION, stack->frames[i]->index + 1);
    protobuf_number(sample, SAMPLE_VALUE, render_whole(stack->count));
    if (pprof->timed)
        protobuf_number(sample, SAMPLE_VALUE, render_whole(stack->cpu_ns));
    for (guint i = 0; i < pprof->gains; i++)
        protobuf_number(sample, SAMPLE_VALUE, 0);
    if (stack->thread)
        protobuf_bytes(sample, SAMPLE_LABEL,
                       named_pair(pprof, LABEL_KEY, "thread", LABEL_TEXT, stack->thread));
    protobuf_bytes(pprof->message, PROFILE_SAMPLE, sample);
}

static void put_weight(struct pprof *pprof, const struct weight *weight, double duration_ns,
                       size_t *own_frames)
{
    const struct profile_location *location = weight->result->location;
    GString *sample = g_string_new(NULL);
    if (weight_leaf(weight)) {
        size_t *id = &own_frames[location->index];
        *id = *id ?: put_frame(pprof, &(struct profile_frame){.function = location->name});
        protobuf_number(sample, SAMPLE_LOCATION, *id);
    }
    for (size_t i = 0; i < weight->depth; i++)
        protobuf_number(sample, SAMPLE_LOCATION, weight->frames[i]->index + 1);
    for (int i = 0; i < 1 + pprof->timed; i++)
        protobuf_number(sample, SAMPLE_VALUE, 0);
    for (guint i = 0; i < pprof->gains; i++)
        protobuf_number(sample, SAMPLE_VALUE,
                        i == weight->result->point->index ? render_whole(round(weight->share * duration_ns))
                                                          : 0);
    protobuf_bytes(sample, SAMPLE_LABEL,
                   named_pair(pprof, LABEL_KEY, "location", LABEL_TEXT, location->name));
    protobuf_bytes(pprof->message, PROFILE_SAMPLE, sample);
}

/* A gain is given as the time that it would have saved of the profile's, so that profiles can be added up. */
static void put_gains(struct pprof *pprof, const struct analysis *analysis, double duration_ns)
{
    const struct profile *profile = analysis->profile;
    for (guint i = 0; i < pprof->gains; i++) {
        const struct profile_point *point = profile->points.rows->pdata[i];
        const struct result *leader = analysis_leader(analysis, point);
        g_autofree char *type = i ? g_strdup_printf("gain_%u", i + 1) : g_strdup("gain");
        g_autofree char *comment = g_strdup_printf(
            "%s: the share of the duration that is %s for %s, if the location were %u%% faster", type,
            leader && leader->open_load ? "saved in CPU time" : "gained", point->name,
            leader ? leader->common_speedup : FORECAST_SPEEDUP);
        protobuf_bytes(pprof->message, PROFILE_SAMPLE_TYPE,
                       named_pair(pprof, VALUE_TYPE, type, VALUE_UNIT, "nanoseconds"));
        protobuf_number(pprof->message, PROFILE_COMMENT, string_index(pprof, comment));
    }
    g_autoptr(GArray) weights = weights_find(analysis);
    g_autofree size_t *own_frames = g_new0(size_t, profile->locations.rows->len);
    for (guint i = 0; i < weights->len; i++)
        put_weight(pprof, &g_array_index(weights, struct weight, i), duration_ns, own_frames);
}

static void put_profile(struct pprof *pprof, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const GPtrArray *stacks = profile->stacks.rows;
    double cpu_ns = 0, count = 0;
    for (size_t i = 0; i < stacks->len; i++) {
        cpu_ns += ((const struct profile_stack *)stacks->pdata[i])->cpu_ns;
        count += ((const struct profile_stack *)stacks->pdata[i])->count;
    }
    pprof->timed = cpu_ns > 0;
    pprof->gains = analysis->results->len ? profile->points.rows->len : 0;

    string_index(pprof, ""); /* must be the first */
    protobuf_number(pprof->message, PROFILE_DEFAULT_TYPE,
                    string_index(pprof, pprof->timed ? "cpu" : "samples"));
    protobuf_bytes(pprof->message, PROFILE_PERIOD_TYPE,
                   named_pair(pprof, VALUE_TYPE, "cpu", VALUE_UNIT, "nanoseconds"));
    protobuf_number(pprof->message, PROFILE_PERIOD, render_whole(cpu_ns / fmax(count, 1)));
    protobuf_bytes(pprof->message, PROFILE_SAMPLE_TYPE,
                   named_pair(pprof, VALUE_TYPE, "samples", VALUE_UNIT, "count"));
    if (pprof->timed)
        protobuf_bytes(pprof->message, PROFILE_SAMPLE_TYPE,
                       named_pair(pprof, VALUE_TYPE, "cpu", VALUE_UNIT, "nanoseconds"));
    for (size_t i = 0; i < profile->frames.rows->len; i++)
        put_frame(pprof, profile->frames.rows->pdata[i]);
    for (size_t i = 0; i < stacks->len; i++)
        put_stack(pprof, stacks->pdata[i]);
    struct weights_time time = weights_time(profile);
    protobuf_number(pprof->message, PROFILE_TIME, render_whole(time.start_ns));
    protobuf_number(pprof->message, PROFILE_DURATION, render_whole(time.length_ns));
    put_gains(pprof, analysis, time.length_ns);
}

static int write_gzip(const GString *bytes, FILE *out, struct error *error)
{
    z_stream stream = {.next_in = (Bytef *)bytes->str, .avail_in = bytes->len};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                              MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    while (status == Z_OK) {
        Bytef chunk[1 << 14];
        stream.next_out = chunk;
        stream.avail_out = sizeof(chunk);
        status = deflate(&stream, Z_FINISH);
        fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, out);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END ? 0 : error_set(error, -ENOMEM, "cannot compress: %s", zError(status));
}

int render_pprof(const struct analysis *analysis, G_GNUC_UNUSED const struct render_options *options,
                 FILE *out, struct error *error)
{
    int status = render_need_samples(analysis->profile, error);
    if (status < 0)
        return status;
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) mappings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    put_profile(&(struct pprof){message, strings, mappings, functions, 0, false, 0}, analysis);
    return write_gzip(message, out, error);
}
