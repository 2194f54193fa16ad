#include "daemon/languages/child/exports.h"

#include "daemon/symbols/reader/sections.h"

static void add_table(GHashTable *exports, struct elf_symbols table)
{
    Elf64_Sym symbol;
    for (const char *name; (name = elf_symbols_next(&table, &symbol));)
        if (symbol.st_shndx != SHN_UNDEF && !g_hash_table_contains(exports, name))
            g_hash_table_insert(exports, g_strdup(name),
                                g_memdup2(&(struct remote_symbol){symbol.st_value, symbol.st_size},
                                          sizeof(struct remote_symbol)));
}

GHashTable *exports_read(int fd)
{
    GHashTable *exports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    add_table(exports, elf_symbols_of(elf, SHT_DYNSYM));
    add_table(exports, elf_symbols_of(elf, SHT_SYMTAB));
    elf_end(elf);
    return exports;
}
