/* The sections and symbol tables of a 64-bit ELF file, for every child that reads one. `elf` may be NULL. */
#pragma once

#include "daemon/symbols/reader/cursor.h"

#include <gelf.h>

const char *elf_section_name(Elf *elf, const Elf64_Shdr *header);
/* NULL unless the section has contents. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type);
struct cursor elf_section_bytes(Elf_Scn *section);

struct elf_symbols {
    Elf *elf;
    struct cursor entries;
    size_t strings;
};

struct elf_symbols elf_symbols_of(Elf *elf, uint32_t type);
/* The next entry's name, or NULL at the end. */
const char *elf_symbols_next(struct elf_symbols *table, Elf64_Sym *entry);
