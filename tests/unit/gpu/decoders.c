#include "daemon/gpu/decoders.h"
#include "base/gpu/decode.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

#define OBJECT BUILD_DIR "/tests/gpu/gfx90a.hsaco"
#define BIAS UINT64_C(0x7000000000)

static int add(struct gpu_decoders *decoders, uint64_t id, const char *uri, uint64_t bias)
{
    auto_gpu_image image = {0};
    struct error error;
    cr_assert_eq(gpu_image_open_in(getpid(), uri, &image, &error), 0, "%s", error.text);
    return gpu_decoders_add(decoders, id, &image, bias, &error);
}

static json_t *disassemble(const char *kernel)
{
    auto_gpu_image image = {0};
    auto_json functions = NULL;
    struct error error;
    cr_assert_eq(gpu_image_open(OBJECT, &image, &error), 0);
    cr_assert_eq(
        gpu_decode_all("disasm", &image, json_pack("{ss}", "kernel", kernel), "function", &functions, &error),
        0, "%s", error.text);
    cr_assert_eq(json_array_size(functions), 1);
    return json_incref(json_object_get(json_array_get(functions, 0), "instructions"));
}

Test(decoders, an_address_leads_to_its_function_line_and_instruction)
{
    g_autofree char *bytes = NULL;
    size_t size;
    cr_assert(g_file_get_contents(OBJECT, &bytes, &size, NULL));
    g_autofree char *in_memory = g_strdup_printf("memory://1#offset=%p&size=%zu", bytes, size);
    struct gpu_decoders *decoders = gpu_decoders_new();
    cr_assert_eq(add(decoders, 1, "file://" OBJECT, BIAS), 0);
    cr_assert_eq(add(decoders, 2, in_memory, 2 * BIAS), 0);
    cr_assert_eq(add(decoders, 1, in_memory, 3 * BIAS), -EEXIST);
    cr_assert_eq(add(decoders, 3, in_memory, BIAS + 16), -EEXIST);

    auto_json listing = disassemble("damp");
    json_t *wanted = json_array_get(listing, 2);
    for (uint64_t object = 1; object <= 2; object++) {
        uint64_t address = object * BIAS + json_member_integer(wanted, "address"), id, offset;
        cr_assert_eq(gpu_decoders_find(decoders, address, &id, &offset), 0);
        cr_assert_eq(id, object);
        auto_json offsets = json_pack("[Ii]", (json_int_t)offset, 0);
        auto_json places = NULL;
        struct error error;
        cr_assert_eq(gpu_decoders_describe(decoders, id, offsets, &places, &error), 0, "%s", error.text);
        json_t *place = json_array_get(places, 0);
        cr_assert_str_eq(json_member_text(place, "kernel"), "damp");
        cr_assert_eq(json_member_integer(place, "line"), 12);
        cr_assert(g_str_has_prefix(json_member_text(place, "instruction"), "v_"));
        cr_assert_str_eq(json_member_text(place, "instruction"), json_member_text(wanted, "instruction"));
        cr_assert(json_is_null(json_object_get(json_array_get(places, 1), "kernel")));

        cr_assert_eq(gpu_decoders_remove(decoders, id), 0);
        cr_assert_eq(gpu_decoders_find(decoders, address, &id, &offset), -ENOENT);
    }
    gpu_decoders_free(decoders);
}

Test(decoders, a_garbled_object_decodes_or_fails_by_name)
{
    g_autofree char *bytes = NULL;
    size_t size;
    cr_assert(g_file_get_contents(OBJECT, &bytes, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned failures = 0;
    for (int round = 0; round < 16; round++) {
        g_autofree char *garbled = g_memdup2(bytes, size);
        for (int i = 0; i < 4 << round % 8; i++)
            garbled[g_rand_int_range(random, 64, (int)size)] = (char)g_rand_int(random);
        auto_gpu_image image = {g_strdup("garbled"), memfd_create("", MFD_CLOEXEC), 0, size};
        cr_assert_eq(write(image.fd, garbled, size), (ssize_t)size);
        auto_json functions = NULL;
        struct error error;
        if (gpu_decode_all("disasm", &image, NULL, "function", &functions, &error) < 0) {
            cr_assert(g_str_has_prefix(error.text, "garbled: "), "%s", error.text);
            failures++;
        }
    }
    cr_assert(failures > 0 && failures < 16);
}

Test(decoders, a_process_cannot_name_a_device)
{
    struct gpu_image image;
    struct error error;
    cr_assert_eq(gpu_image_open_in(getpid(), "file:///dev/null", &image, &error), -EMEDIUMTYPE);
}
