/* The gains and the samples as OpenTelemetry's profiles signal: the ProfilesData of its v1development, as
 * release 1.11 has it. */
#include "analysis/weights.h"
#include "base/json.h"
#include "base/text.h"
#include "render/export/protobuf.h"
#include "render/render.h"

#include <math.h>

/* Field numbers, by message. */
enum {
    DATA_RESOURCE_PROFILES = 1,
    DATA_DICTIONARY
};
enum {
    GROUP_ABOUT = 1,
    GROUP_MEMBER
}; /* ResourceProfiles and ScopeProfiles */
enum {
    RESOURCE_ATTRIBUTE = 1
};
enum {
    SCOPE_NAME = 1,
    SCOPE_VERSION
};
enum table {
    MAPPINGS = 1,
    LOCATIONS,
    FUNCTIONS,
    LINKS,
    STRINGS,
    ATTRIBUTES,
    STACKS,
    TABLES
};
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_TIME,
    PROFILE_DURATION
};
enum {
    VALUE_TYPE = 1,
    VALUE_UNIT
};
enum {
    SAMPLE_STACK = 1,
    SAMPLE_ATTRIBUTE,
    SAMPLE_VALUE = 4
};
enum {
    MAPPING_LIMIT = 2,
    MAPPING_FILE = 4
};
enum {
    LOCATION_MAPPING = 1,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_NAME = 1,
    FUNCTION_FILE = 3
};
enum {
    LINK_TRACE = 1,
    LINK_SPAN
};
enum {
    STACK_LOCATION = 1
};
enum {
    ATTRIBUTE_KEY = 1,
    ATTRIBUTE_VALUE
};
enum {
    ANY_STRING = 1,
    ANY_INTEGER = 3
};

struct otlp {
    GString *dictionary, *scope;
    GHashTable *indices[TABLES]; /* by an entry's bytes */
    struct weights_time time;
};

static void free_string(void *string)
{
    g_string_free(string, true);
}

static GHashTable *table_by_bytes(GDestroyNotify free_value)
{
    return g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_string,
                                 free_value);
}

/* Takes the entry, and adds it to the dictionary unless that has it. */
static size_t index_of(struct otlp *otlp, enum table table, GString *entry)
{
    void *index;
    if (!g_hash_table_lookup_extended(otlp->indices[table], entry, NULL, &index)) {
        index = GSIZE_TO_POINTER(g_hash_table_size(otlp->indices[table]));
        protobuf_bytes(otlp->dictionary, table, g_string_new_len(entry->str, (gssize)entry->len));
        g_hash_table_insert(otlp->indices[table], entry, index);
    } else {
        free_string(entry);
    }
    return GPOINTER_TO_SIZE(index);
}

/* A string must be valid UTF-8. */
static GString *valid(const char *text)
{
    g_autofree char *safe = text_for_terminal(text);
    return g_string_new(safe);
}

static size_t string_index(struct otlp *otlp, const char *text)
{
    return index_of(otlp, STRINGS, valid(text));
}

static GString *holding(unsigned field, GString *inner)
{
    GString *message = g_string_new(NULL);
    protobuf_bytes(message, field, inner);
    return message;
}

static GString *any_integer(uint64_t value)
{
    GString *message = g_string_new(NULL);
    protobuf_number(message, ANY_INTEGER, value);
    return message;
}

static void put_attribute(struct otlp *otlp, GString *sample, const char *key, GString *value)
{
    GString *attribute = holding(ATTRIBUTE_VALUE, value);
    protobuf_number(attribute, ATTRIBUTE_KEY, string_index(otlp, key));
    protobuf_number(sample, SAMPLE_ATTRIBUTE, index_of(otlp, ATTRIBUTES, attribute));
}

static void put_label(struct otlp *otlp, GString *sample, const char *key, const char *text)
{
    if (text)
        put_attribute(otlp, sample, key, holding(ANY_STRING, valid(text)));
}

static void put_line(struct otlp *otlp, GString *location, const char *function, const char *file,
                     int64_t line)
{
    size_t name = string_index(otlp, function);
    size_t index = index_of(otlp, FUNCTIONS,
                            protobuf_pair(FUNCTION_NAME, name, FUNCTION_FILE, string_index(otlp, file)));
    protobuf_bytes(location, LOCATION_LINE, protobuf_pair(LINE_FUNCTION, index, LINE_NUMBER, line));
}

static void put_frame(struct otlp *otlp, GString *stack, const struct profile_frame *frame)
{
    size_t mapping = !frame->module ? 0
                                    : index_of(otlp, MAPPINGS,
                                               protobuf_pair(MAPPING_LIMIT, UINT64_MAX, MAPPING_FILE,
                                                             string_index(otlp, frame->module)));
    GString *location = protobuf_pair(LOCATION_MAPPING, mapping, LOCATION_ADDRESS, frame->address);
    put_line(otlp, location, frame->function, frame->file, frame->line);
    if (frame->outer)
        put_line(otlp, location, frame->outer, NULL, 0);
    protobuf_number(stack, STACK_LOCATION, index_of(otlp, LOCATIONS, location));
}

/* `leaf` may be NULL. */
static GString *sample_at(struct otlp *otlp, const char *leaf, const struct profile_frame *const *frames,
                          size_t depth)
{
    GString *stack = g_string_new(NULL), *sample = g_string_new(NULL);
    if (leaf)
        put_frame(otlp, stack, &(struct profile_frame){.function = leaf});
    for (size_t i = 0; i < depth; i++)
        put_frame(otlp, stack, frames[i]);
    protobuf_number(sample, SAMPLE_STACK, index_of(otlp, STACKS, stack));
    return sample;
}

/* Samples that differ only in their values become one. Takes the sample. */
static void add_sample(GHashTable *samples, GString *sample, double value)
{
    const double *before = g_hash_table_lookup(samples, sample);
    value += before ? *before : 0;
    g_hash_table_replace(samples, sample, g_memdup2(&value, sizeof(value)));
}

static void put_profile(struct otlp *otlp, const char *type, const char *unit, GHashTable *samples)
{
    if (!g_hash_table_size(samples))
        return;
    size_t name = string_index(otlp, type);
    GString *profile =
        holding(PROFILE_SAMPLE_TYPE, protobuf_pair(VALUE_TYPE, name, VALUE_UNIT, string_index(otlp, unit)));
    protobuf_fixed64(profile, PROFILE_TIME, render_whole(otlp->time.start_ns));
    protobuf_number(profile, PROFILE_DURATION, render_whole(otlp->time.length_ns));
    GHashTableIter next;
    g_hash_table_iter_init(&next, samples);
    for (void *key, *value; g_hash_table_iter_next(&next, &key, &value);) {
        GString *sample = g_string_new_len(((GString *)key)->str, (gssize)((GString *)key)->len);
        protobuf_number(sample, SAMPLE_VALUE, render_whole(round(*(double *)value)));
        protobuf_bytes(profile, PROFILE_SAMPLE, sample);
    }
    protobuf_bytes(otlp->scope, GROUP_MEMBER, profile);
}

/* How many of an endpoint's requests are under way at a time; 1 for any other point. By this, the gains of
 * all endpoints add up to the waiting that users are spared. */
static double under_way(const struct analysis *analysis, const struct profile_point *point)
{
    const struct service *service = analysis->forecaster ? analysis->forecaster->service : NULL;
    for (guint i = 0; service && i < service->endpoints->len; i++) {
        const struct endpoint *endpoint = &g_array_index(service->endpoints, struct endpoint, i);
        if (endpoint->point == point)
            return endpoint->per_second * endpoint->mean_ns / NS_PER_S;
    }
    return 1;
}

static void put_gains(struct otlp *otlp, const struct analysis *analysis)
{
    g_autoptr(GArray) weights = weights_find(analysis);
    g_autoptr(GHashTable) latencies = table_by_bytes(g_free);
    g_autoptr(GHashTable) throughputs = table_by_bytes(g_free);
    array_foreach(const struct weight, weight, weights) {
        const struct result *result = weight->result;
        GString *sample = sample_at(otlp, weight_leaf(weight), weight->frames, weight->depth);
        put_label(otlp, sample, result->point->endpoint ? "causal.endpoint" : "causal.progress",
                  result->point->name);
        put_label(otlp, sample, "causal.location", result->location->name);
        put_attribute(otlp, sample, "causal.speedup", any_integer(result->common_speedup));
        add_sample(result->point->latency ? latencies : throughputs, sample,
                   weight->share * otlp->time.length_ns * under_way(analysis, result->point));
    }
    put_profile(otlp, "latency_gain", "nanoseconds", latencies);
    put_profile(otlp, "gain", "nanoseconds", throughputs);
}

static void put_samples(struct otlp *otlp, const struct profile *profile)
{
    g_autoptr(GHashTable) samples = table_by_bytes(g_free);
    ptr_array_foreach(const struct profile_stack, stack, profile->stacks.rows) {
        GString *sample = sample_at(otlp, NULL, stack->frames, stack->depth);
        put_label(otlp, sample, "thread.name", stack->thread);
        add_sample(samples, sample, stack->count);
    }
    put_profile(otlp, "samples", "count", samples);
}

static void put_fact(GString *resource, const char *key, const char *text)
{
    if (!*text)
        return;
    GString *attribute = holding(ATTRIBUTE_KEY, g_string_new(key));
    protobuf_bytes(attribute, ATTRIBUTE_VALUE, holding(ANY_STRING, valid(text)));
    protobuf_bytes(resource, RESOURCE_ATTRIBUTE, attribute);
}

/* The service is named after the first run's target, without its pids. */
static GString *resource_of(const struct profile *profile)
{
    const json_t *first = ((const struct profile_run *)profile->runs->pdata[0])->header;
    const char *host = json_member_text(first, "host");
    ptr_array_foreach(const struct profile_run, run, profile->runs)
        host = g_str_equal(host, json_member_text(run->header, "host")) ? host : "";
    g_auto(GStrv) target = g_strsplit(json_member_text(first, "target"), " (pid ", 2);
    GString *resource = g_string_new(NULL);
    put_fact(resource, "service.name", target[0] ?: "");
    put_fact(resource, "host.name", host);
    return resource;
}

/* The first entry of each table stands for nothing. Some readers want a link's ids even so. */
static GString *zero_of(enum table table)
{
    static const char zeros[16];
    if (table != LINKS)
        return g_string_new(NULL);
    GString *link = holding(LINK_TRACE, g_string_new_len(zeros, 16));
    protobuf_bytes(link, LINK_SPAN, g_string_new_len(zeros, 8));
    return link;
}

int render_otlp(const struct analysis *analysis, G_GNUC_UNUSED const struct render_options *options,
                FILE *out, struct error *error)
{
    int status = render_need_samples(analysis->profile, error);
    if (status < 0)
        return status;
    GString *about = holding(SCOPE_NAME, g_string_new("causald"));
    protobuf_bytes(about, SCOPE_VERSION, g_string_new(CAUSALD_VERSION));
    struct otlp otlp = {
        g_string_new(NULL), holding(GROUP_ABOUT, about), {0}, weights_time(analysis->profile)};
    for (enum table table = MAPPINGS; table < TABLES; table++) {
        otlp.indices[table] = table_by_bytes(NULL);
        index_of(&otlp, table, zero_of(table));
    }
    put_gains(&otlp, analysis);
    put_samples(&otlp, analysis->profile);
    for (enum table table = MAPPINGS; table < TABLES; table++)
        g_hash_table_unref(otlp.indices[table]);

    GString *group = holding(GROUP_ABOUT, resource_of(analysis->profile));
    protobuf_bytes(group, GROUP_MEMBER, otlp.scope);
    g_autoptr(GString) data = holding(DATA_RESOURCE_PROFILES, group);
    protobuf_bytes(data, DATA_DICTIONARY, otlp.dictionary);
    fwrite(data->str, 1, data->len, out);
    return 0;
}
