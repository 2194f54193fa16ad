#include "daemon/gpu/decoder/container.h"

#include "daemon/symbols/reader/sections.h"

static int split_elf(Elf *elf, GBytes *bytes, uint64_t offset, GArray *blobs, struct error *error)
{
    size_t size = g_bytes_get_size(bytes);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return error_set(error, -ENOEXEC, "it is no code object, offload bundle or host binary");
    if (header.e_machine == EM_AMDGPU) {
        struct gpu_blob blob = {.bytes = g_bytes_ref(bytes), .offset = offset};
        g_array_append_val(blobs, blob);
        return 0;
    }
    if (header.e_machine == EM_CUDA)
        return error_set(error, -ENOTSUP, "it is NVIDIA code, which cuobjdump and nvdisasm decode");
    if (header.e_shoff >= size)
        return error_set(error, -EBADMSG, "it is truncated");

    GElf_Shdr section;
    if (!gelf_getshdr(elf_section_named(elf, ".hip_fatbin"), &section))
        return error_set(error, -ENODATA, "it has no .hip_fatbin section, so it holds no AMD GPU code");
    if (section.sh_offset > size || section.sh_size > size - section.sh_offset)
        return error_set(error, -EBADMSG, "its .hip_fatbin section is truncated");
    g_autoptr(GBytes) bundles = g_bytes_new_from_bytes(bytes, section.sh_offset, section.sh_size);
    return gpu_bundles_split(bundles, offset + section.sh_offset, blobs, error);
}

int gpu_container_split(GBytes *bytes, uint64_t offset, GArray *blobs, struct error *error)
{
    int result;
    if (gpu_is_bundle(bytes)) {
        result = gpu_bundles_split(bytes, offset, blobs, error);
    } else {
        elf_version(EV_CURRENT);
        Elf *elf = elf_memory((char *)g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        result = split_elf(elf, bytes, offset, blobs, error);
        elf_end(elf);
    }
    if (result == 0 && !blobs->len)
        return error_set(error, -ENODATA, "its bundles hold no device code");
    return result;
}
