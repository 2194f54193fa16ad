#include "base/gpu/decode.h"
#include "cli/client/usage.h"
#include "cli/verbs/verbs.h"

#include <inttypes.h>
#include <stdio.h>

static bool same_line(const json_t *a, const json_t *b)
{
    return json_member_integer(a, "line") == json_member_integer(b, "line") &&
           g_str_equal(json_member_text(a, "file"), json_member_text(b, "file"));
}

static void print_line(const json_t *place)
{
    fputs("; ", stdout);
    print_member(place, "file", 0);
    if (json_member_integer(place, "line"))
        printf(":%" PRId64 "\n", json_member_integer(place, "line"));
    else
        puts("no source line");
}

static void print_function(const json_t *function)
{
    putchar('\n');
    print_member(function, "name", 0);
    puts(":");
    size_t i;
    const json_t *place, *previous = NULL;
    json_array_foreach(json_object_get(function, "instructions"), i, place) {
        if (!same_line(place, previous))
            print_line(place);
        printf("%8" PRIx64 ":  ", json_member_integer(place, "address"));
        print_member(place, "instruction", 0);
        if (!*json_member_text(place, "instruction"))
            printf("(%" PRId64 " bytes)", json_member_integer(place, "size"));
        putchar('\n');
        previous = place;
    }
}

static void print_record(void *context, json_t *record)
{
    const bool *json = context;
    if (*json_member_text(record, "warning"))
        say("warning: %s, so only symbols and lines are shown", json_member_text(record, "warning"));
    if (*json) {
        json_dumpf(record, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
    } else if (json_has_type(record, "function")) {
        print_function(record);
    } else {
        fputs("\n; code object for ", stdout);
        print_member(record, "arch", 0);
        printf(" at offset %" PRId64 "\n", json_member_integer(record, "offset"));
    }
}

int gpu_disasm_verb(int argc, char **argv)
{
    g_autofree char *arch = NULL;
    g_autofree char *kernel = NULL;
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_FILENAME, &arch, "Only the objects for this architecture", "GFX"},
        {"kernel", 0, 0, G_OPTION_ARG_FILENAME, &kernel, "Only this kernel or function", "NAME"},
        {0},
    };
    bool json = false;
    g_autoptr(GOptionContext) context =
        usage_new("FILE", "Disassembles the AMD GPU code in a file or URI, with source lines.", entries);
    usage_add_format(context, &json);
    int status = usage_parse(context, &argc, &argv, 1, 1);
    if (status)
        return status;

    auto_gpu_image image = {0};
    struct error error;
    if (gpu_image_open(argv[1], &image, &error) < 0)
        return fail(&error);
    json_t *filter = json_pack("{so so}", "arch", json_text(arch), "kernel", json_text(kernel));
    return gpu_decode("disasm", &image, filter, print_record, &json, &error) < 0 ? fail(&error)
                                                                                 : EXIT_SUCCESS;
}
