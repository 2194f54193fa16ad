/* The samples as pprof reads them: its Profile message (profile.proto), gzipped. */
#include "cli/report/render.h"
#include "lib/text.h"

#include <zlib.h>

/* Field numbers, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING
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

#define WIRE_VARINT 0
#define WIRE_BYTES 2
#define GZIP_WRAPPER 16

struct pprof {
    GString *message;
    GHashTable *strings, *mappings, *functions; /* each -> its number */
    bool timed;                                 /* the samples' period is known */
};

static void put_varint(GString *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(message, (char)(value | 0x80));
    g_string_append_c(message, (char)value);
}

static void put_number(GString *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3 | WIRE_VARINT);
    put_varint(message, value);
}

/* Frees `inner`. */
static void put_bytes(GString *message, unsigned field, GString *inner)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, inner->len);
    g_string_append_len(message, inner->str, (gssize)inner->len);
    g_string_free(inner, TRUE);
}

static GString *pair(unsigned field, uint64_t value, unsigned other_field, uint64_t other_value)
{
    GString *message = g_string_new(NULL);
    put_number(message, field, value);
    put_number(message, other_field, other_value);
    return message;
}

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
        put_bytes(pprof->message, PROFILE_STRING, g_string_new(safe));
    return number - 1;
}

static size_t mapping_id(struct pprof *pprof, const char *module)
{
    size_t id;
    if (enumerate(pprof->mappings, module ? module : "", &id)) {
        GString *mapping = pair(MAPPING_ID, id, MAPPING_FILE, string_index(pprof, module));
        put_number(mapping, MAPPING_LIMIT, UINT64_MAX);
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
            put_number(mapping, field, true);
        put_bytes(pprof->message, PROFILE_MAPPING, mapping);
    }
    return id;
}

static size_t function_id(struct pprof *pprof, const struct profile_frame *frame)
{
    size_t name = string_index(pprof, frame->function), file = string_index(pprof, frame->file), id;
    g_autofree char *key = g_strdup_printf("%zu %zu", name, file);
    if (enumerate(pprof->functions, key, &id)) {
        GString *function = pair(FUNCTION_ID, id, FUNCTION_NAME, name);
        put_number(function, FUNCTION_FILE, file);
        put_bytes(pprof->message, PROFILE_FUNCTION, function);
    }
    return id;
}

static void put_frame(struct pprof *pprof, const struct profile_frame *frame)
{
    GString *location =
        pair(LOCATION_ID, frame->index + 1, LOCATION_MAPPING, mapping_id(pprof, frame->module));
    put_number(location, LOCATION_ADDRESS, frame->address);
    put_bytes(location, LOCATION_LINE,
              pair(LINE_FUNCTION, function_id(pprof, frame), LINE_NUMBER, frame->line));
    put_bytes(pprof->message, PROFILE_LOCATION, location);
}

static GString *named_pair(struct pprof *pprof, unsigned field, const char *text, unsigned other_field,
                           const char *other_text)
{
    size_t index = string_index(pprof, text);
    return pair(field, index, other_field, string_index(pprof, other_text));
}

static void put_stack(struct pprof *pprof, const struct profile_stack *stack)
{
    GString *sample = g_string_new(NULL);
    for (size_t i = 0; i < stack->depth; i++)
        put_number(sample, SAMPLE_LOCATION, stack->frames[i]->index + 1);
    put_number(sample, SAMPLE_VALUE, render_whole(stack->count));
    if (pprof->timed)
        put_number(sample, SAMPLE_VALUE, render_whole(stack->cpu_ns));
    if (stack->thread)
        put_bytes(sample, SAMPLE_LABEL, named_pair(pprof, LABEL_KEY, "thread", LABEL_TEXT, stack->thread));
    put_bytes(pprof->message, PROFILE_SAMPLE, sample);
}

static void put_profile(struct pprof *pprof, const struct profile *profile)
{
    const GPtrArray *stacks = profile->stacks.rows;
    for (size_t i = 0; i < stacks->len; i++)
        pprof->timed |= ((const struct profile_stack *)stacks->pdata[i])->cpu_ns > 0;

    string_index(pprof, ""); /* must be the first */
    put_bytes(pprof->message, PROFILE_SAMPLE_TYPE,
              named_pair(pprof, VALUE_TYPE, "samples", VALUE_UNIT, "count"));
    if (pprof->timed)
        put_bytes(pprof->message, PROFILE_SAMPLE_TYPE,
                  named_pair(pprof, VALUE_TYPE, "cpu", VALUE_UNIT, "nanoseconds"));
    for (size_t i = 0; i < profile->frames.rows->len; i++)
        put_frame(pprof, profile->frames.rows->pdata[i]);
    for (size_t i = 0; i < stacks->len; i++)
        put_stack(pprof, stacks->pdata[i]);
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
    put_profile(&(struct pprof){message, strings, mappings, functions, false}, analysis->profile);
    return write_gzip(message, out, error);
}
