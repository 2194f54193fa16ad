#include "base/gpu/decode.h"
#include "base/text.h"
#include "cli/client/stream.h"
#include "cli/client/usage.h"
#include "cli/verbs/verbs.h"

#include <inttypes.h>
#include <stdio.h>

static void print_object(const json_t *object)
{
    const json_t *kernels = json_object_get(object, "kernels");
    print_member(object, "arch", 8);
    printf(" %zu kernels, %" PRId64 " bytes%s%s", json_array_size(kernels),
           json_member_integer(object, "size"), json_member_true(object, "has_lines") ? ", source lines" : "",
           json_member_true(object, "compressed") ? ", compressed" : "");
    if (json_object_get(object, "uri")) {
        printf(", process %" PRId64 " at 0x%" PRIx64 "  ", json_member_integer(object, "pid"),
               json_member_integer(object, "bias"));
        print_member(object, "uri", 0);
    } else {
        printf(", at offset %" PRId64 "%s", json_member_integer(object, "offset"),
               *json_member_text(object, "target") ? "  " : "");
        print_member(object, "target", 0);
    }
    putchar('\n');
    json_foreach(kernel, kernels) {
        g_autofree char *name = text_for_terminal(json_string_value(kernel));
        printf("    %s\n", name);
    }
}

static void keep_object(void *objects, json_t *record)
{
    json_object_del(record, "type");
    json_array_append(objects, record);
}

static int keep_loaded_object(const json_t *message, void *objects, struct error *error G_GNUC_UNUSED)
{
    json_array_append(objects, json_object_get(message, "object"));
    return 0;
}

static int list_file(const char *name, json_t *objects, struct error *error)
{
    auto_gpu_image image = {0};
    return gpu_image_open(name, &image, error)
               ?: gpu_decode("objects", &image, NULL, keep_object, objects, error);
}

static void print_objects(json_t *objects, bool json)
{
    if (json) {
        auto_json listing = json_pack("{sO}", "objects", objects);
        print_json(listing);
        return;
    }
    json_foreach(object, objects)
        print_object(object);
}

int gpu_objects_verb(int argc, char **argv)
{
    auto_target target = {0};
    bool json = false;
    g_autoptr(GOptionContext) context = usage_new(
        "FILE|TARGET", "Lists the AMD GPU code objects in a file or URI, or loaded by a target.", NULL);
    target_add_options(context, &target);
    usage_add_format(context, &json);
    int status = usage_parse(context, &argc, &argv, 0, 1) ?: target_check_usage(&target, false);
    if (status)
        return status;
    if ((argc == 2) != target_is_empty(&target))
        return fail_usage("name either a FILE or a target, such as --pid PID");

    auto_json objects = json_array();
    struct stream_job job = {
        .kind = "gpu-objects", .target = &target, .on_message = keep_loaded_object, .context = objects};
    struct error error;
    int result = argc == 2 ? list_file(argv[1], objects, &error) : stream_job(&job, &error);
    if (result >= 0 || json_array_size(objects))
        print_objects(objects, json);
    return result < 0 ? fail(&error) : EXIT_SUCCESS;
}
