#include "daemon/gpu/decoder/answers.h"

#include "base/gpu/decode.h"
#include "daemon/gpu/decoder/container.h"
#include "daemon/gpu/decoder/lines.h"

#include <inttypes.h>

/* One object, ready to be asked. */
struct reader {
    const struct question *question;
    const struct gpu_object *object;
    struct gpu_lines *lines;
    struct comgr *comgr; /* NULL if its instructions cannot be decoded */
};

typedef void visit_fn(const struct reader *reader);

static const struct gpu_function *function_of(const struct gpu_object *object, guint index)
{
    return &g_array_index(object->functions, struct gpu_function, index);
}

static json_t *name_of(const struct gpu_function *function)
{
    g_autofree char *name = answer_readable_name(function->symbol);
    return json_text(name);
}

/* A template's name without arguments stands for all its instances. */
static bool is_wanted(const struct question *question, const struct gpu_function *function)
{
    const char *wanted = json_member_text(question->request, "kernel");
    if (!*wanted || g_str_equal(wanted, function->symbol))
        return true;
    g_autofree char *name = answer_readable_name(function->symbol);
    return g_str_has_prefix(name, wanted) && strchr("<", name[strlen(wanted)]);
}

static bool has_wanted(const struct question *question, const struct gpu_object *object)
{
    for (guint i = 0; i < object->functions->len; i++)
        if (is_wanted(question, function_of(object, i)))
            return true;
    return !*json_member_text(question->request, "kernel");
}

static json_t *describe_object(const struct reader *reader, const struct gpu_blob *blob)
{
    const struct gpu_object *object = reader->object;
    json_t *kernels = json_array();
    for (guint i = 0; i < object->functions->len; i++)
        if (function_of(object, i)->is_kernel)
            json_array_append_new(kernels, name_of(function_of(object, i)));
    return json_pack("{ss ss so sI sI sb sI sI sb so}", "type", "object", "arch", object->arch, "target",
                     json_text(blob->target), "offset", (json_int_t)blob->offset, "size",
                     (json_int_t)object->size, "compressed", blob->compressed, "low", (json_int_t)object->low,
                     "high", (json_int_t)object->high, "has_lines", gpu_lines_exist(reader->lines), "kernels",
                     kernels);
}

/* Without a disassembler, a place is the whole stretch of its source line. */
static json_t *describe_place(const struct reader *reader, const struct gpu_function *function,
                              uint64_t address, uint64_t *size)
{
    struct gpu_line line = gpu_lines_at(reader->lines, address);
    const char *text = NULL;
    *size = MIN(line.high - address, function->size - (address - function->address));
    if (reader->comgr)
        *size = comgr_decode(reader->comgr, function, address, &text);
    return json_pack("{sI sI so so so}", "address", (json_int_t)address, "size", (json_int_t)*size,
                     "instruction", json_text(text), "file", json_text(line.file), "line",
                     line.line ? json_integer(line.line) : json_null());
}

static void send_functions(const struct reader *reader)
{
    for (guint i = 0; i < reader->object->functions->len; i++) {
        const struct gpu_function *function = function_of(reader->object, i);
        if (!is_wanted(reader->question, function))
            continue;
        json_t *places = json_array();
        for (uint64_t done = 0, size = 1; done < function->size && size; done += size)
            json_array_append_new(places, describe_place(reader, function, function->address + done, &size));
        answer_send(json_pack("{ss so so sb sI so}", "type", "function", "name", name_of(function), "symbol",
                              json_text(function->symbol), "kernel", function->is_kernel, "address",
                              (json_int_t)function->address, "instructions", places));
    }
}

static void send_places(const struct reader *reader)
{
    json_foreach(address, json_object_get(reader->question->request, "addresses")) {
        uint64_t at = json_integer_value(address), size;
        const struct gpu_function *function = gpu_object_function_at(reader->object, at);
        json_t *place =
            function ? describe_place(reader, function, at, &size) : json_pack("{sO}", "address", address);
        json_object_set_new(place, "type", json_string("place"));
        json_object_set_new(place, "kernel", function ? name_of(function) : json_null());
        answer_send(place);
    }
}

static void read_object(const struct question *question, const struct gpu_blob *blob,
                        const struct gpu_object *object, visit_fn *visit)
{
    struct reader reader = {question, object, gpu_lines_read(object), NULL};
    if (question->comgr && comgr_select(question->comgr, object->arch))
        reader.comgr = question->comgr;
    json_t *record = describe_object(&reader, blob);
    if (visit && !reader.comgr)
        json_object_set_new(record, "warning",
                            question->comgr ? json_sprintf("this comgr cannot decode %s", object->arch)
                                            : json_string("comgr is missing (install libamd-comgr2)"));
    answer_send(record);
    if (visit)
        visit(&reader);
    gpu_lines_free(reader.lines);
}

/* Bundles also carry LLVM bitcode and SPIR-V, which the runtime compiles later. */
static bool is_intermediate(const struct gpu_blob *blob)
{
    size_t size;
    const void *data = g_bytes_get_data(blob->bytes, &size);
    return size >= 4 && (memcmp(data, "BC\xc0\xde", 4) == 0 || memcmp(data, "\x03\x02\x23\x07", 4) == 0);
}

struct tally {
    GString *archs; /* of all objects, each with a space before it */
    unsigned of_arch, visited;
};

static int visit_blob(const struct question *question, const struct gpu_blob *blob, visit_fn *visit,
                      struct tally *tally, struct error *error)
{
    g_autofree char *label =
        blob->target ? g_strdup_printf("its object %s at offset %" PRIu64, blob->target, blob->offset)
                     : g_strdup("it");
    answer_send(json_pack("{ss so}", "type", "reading", "message", json_text(label)));
    auto_gpu_object object = {0};
    struct error cause;
    int result = gpu_object_open(blob->bytes, &object, &cause);
    if (result < 0)
        return error_set(error, result, "%s %s", label, cause.text);

    if (!strstr(tally->archs->str, object.arch))
        g_string_append_printf(tally->archs, " %s", object.arch);
    const char *arch = json_member_text(question->request, "arch");
    if (*arch && !g_str_equal(arch, object.arch) && !g_str_has_suffix(blob->target ?: "", arch))
        return 0;
    tally->of_arch++;
    if (has_wanted(question, &object)) {
        tally->visited++;
        read_object(question, blob, &object, visit);
    }
    return 0;
}

/* A bad bundle or object fails the answer, but only after the good ones have been given. */
static int visit_objects(const struct question *question, visit_fn *visit, struct error *error)
{
    g_autoptr(GArray) blobs = gpu_blobs_new();
    g_autoptr(GString) archs = g_string_new(NULL);
    struct tally tally = {.archs = archs};
    int result =
        gpu_container_split(question->bytes, json_member_integer(question->request, "offset"), blobs, error);
    array_foreach(const struct gpu_blob, blob, blobs)
        if (!is_intermediate(blob))
            result = visit_blob(question, blob, visit, &tally, error) ?: result;
    if (result < 0 || tally.visited)
        return result;
    if (!archs->len)
        return error_set(error, -ENODATA, "it holds only intermediate code, no machine code");
    if (!tally.of_arch)
        return error_set(error, -ENOENT, "it has no code for %s, only for%s",
                         json_member_text(question->request, "arch"), archs->str);
    return error_set(error, -ENOENT, "it has no kernel %s; `causalctl gpu objects` lists them",
                     json_member_text(question->request, "kernel"));
}

int answer_objects(const struct question *question, struct error *error)
{
    return visit_objects(question, NULL, error);
}

int answer_disasm(const struct question *question, struct error *error)
{
    return visit_objects(question, send_functions, error);
}

int answer_lookup(const struct question *question, struct error *error)
{
    return visit_objects(question, send_places, error);
}
