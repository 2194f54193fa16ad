#include "daemon/languages/child/exports.h"

#include "daemon/symbols/reader/sections.h"

struct export_row {
    size_t length;
    const char *name;
    struct remote_symbol symbol;
};

/* A runtime has some 100,000 long names, of which dozens are asked for. Searching costs less than hashing
 * them. */
struct exports {
    Elf *elf; /* holds the names */
    GArray *rows;
};

static void add_table(GArray *rows, struct elf_symbols table)
{
    Elf64_Sym symbol;
    for (const char *name; (name = elf_symbols_next(&table, &symbol));)
        if (symbol.st_shndx != SHN_UNDEF)
            g_array_append_val(rows,
                               ((struct export_row){strlen(name), name, {symbol.st_value, symbol.st_size}}));
}

struct exports *exports_read(int fd)
{
    elf_version(EV_CURRENT);
    struct exports *exports = g_new(struct exports, 1);
    *exports = (struct exports){elf_begin(fd, ELF_C_READ, NULL),
                                g_array_new(false, false, sizeof(struct export_row))};
    add_table(exports->rows, elf_symbols_of(exports->elf, SHT_DYNSYM));
    add_table(exports->rows, elf_symbols_of(exports->elf, SHT_SYMTAB));
    return exports;
}

void exports_free(void *exports)
{
    elf_end(((struct exports *)exports)->elf);
    g_array_unref(((struct exports *)exports)->rows);
    g_free(exports);
}

const struct remote_symbol *exports_find(const struct exports *exports, const char *name)
{
    size_t length = strlen(name);
    array_foreach(const struct export_row, row, exports->rows)
        if (row->length == length && g_str_equal(row->name, name))
            return &row->symbol;
    return NULL;
}
