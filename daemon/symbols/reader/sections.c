#include "daemon/symbols/reader/sections.h"

const char *elf_section_name(Elf *elf, const Elf64_Shdr *header)
{
    size_t strings;
    const char *name =
        elf_getshdrstrndx(elf, &strings) == 0 ? elf_strptr(elf, strings, header->sh_name) : NULL;
    return name ? name : "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type != SHT_NOBITS && strcmp(elf_section_name(elf, header), name) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == type)
            return section;
    }
    return NULL;
}

struct cursor elf_section_bytes(Elf_Scn *section)
{
    if (section && (elf64_getshdr(section)->sh_flags & SHF_COMPRESSED))
        elf_compress(section, 0, 0);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? (struct cursor){.data = data->d_buf, .size = data->d_size}
                               : (struct cursor){0};
}

struct elf_symbols elf_symbols_of(Elf *elf, uint32_t type)
{
    Elf_Scn *section = elf_section_of_type(elf, type);
    return (struct elf_symbols){elf, elf_section_bytes(section),
                                section ? elf64_getshdr(section)->sh_link : 0};
}

const char *elf_symbols_next(struct elf_symbols *table, Elf64_Sym *entry)
{
    struct cursor bytes = cursor_take(&table->entries, sizeof(*entry));
    if (bytes.bad)
        return NULL;
    memcpy(entry, bytes.data + bytes.at, sizeof(*entry));
    const char *name = elf_strptr(table->elf, table->strings, entry->st_name);
    return name ? name : "";
}
