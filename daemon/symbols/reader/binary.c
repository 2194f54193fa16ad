#include "daemon/symbols/reader/binary.h"

#include <elfutils/libdwelf.h>

char *bytes_to_hex(const void *bytes, size_t size)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, FALSE);
}

char *elf_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? bytes_to_hex(bytes, size) : NULL;
}

struct cursor binary_bytes(const struct binary *binary, uint64_t address)
{
    struct cursor file = {0};
    file.data = (const uint8_t *)elf_rawfile(binary->elf, &file.size);
    array_foreach(Elf64_Phdr, segment, binary->segments) {
        uint64_t into = address - segment->p_vaddr;
        struct cursor rest = cursor_at(file, segment->p_offset);
        if (into < segment->p_filesz && !cursor_take(&rest, segment->p_filesz).bad)
            return (struct cursor){.data = file.data + segment->p_offset + into,
                                   .size = segment->p_filesz - into};
    }
    return (struct cursor){0};
}

void binary_read_frames(const struct binary *binary, GArray *functions, GArray *rows)
{
    bool is_arm64 = binary->processor->machine == EM_AARCH64;
    Elf_Scn *eh_frame = elf_section_named(binary->elf, ".eh_frame");
    if (eh_frame)
        cfi_read(&(struct cfi_section){elf_section_bytes(eh_frame), elf64_getshdr(eh_frame)->sh_addr, false,
                                       is_arm64},
                 functions, rows);
    if (!binary->has_go_table)
        cfi_read(&(struct cfi_section){elf_section_bytes(elf_section_named(binary->elf, ".debug_frame")), 0,
                                       true, is_arm64},
                 functions, rows);
}
