#include "daemon/symbols/reader/symtab.h"
#include "base/order.h"
#include "daemon/symbols/reader/minidebug.h"

#include "daemon/symbols/reader/debugfile.h"
#include "daemon/symbols/reader/names.h"

#include <inttypes.h>

enum {
    RANK_PER_UNDERSCORE = 1 << 12,
    RANK_LOCAL = 1 << 16,
    RANK_VARIANT = 1 << 17,
};

/* An indirect function's symbol is its resolver, which runs once. The name stands for what that may pick. */
static void add_variants(const struct binary *binary, struct symtab *symtab, const struct symbol *resolver)
{
    g_autoptr(GArray) variants = binary->processor->code_addresses_taken(binary, resolver->code);
    array_foreach(uint64_t, address, variants) {
        struct symbol variant = {
            .code = {*address, *address}, .raw = resolver->raw, .rank = resolver->rank + RANK_VARIANT};
        g_array_append_val(symtab->aliases, variant);
    }
}

bool symtab_is_from_go_table(const struct binary *binary, uint64_t address)
{
    return binary->has_go_table && binary->go.count && address >= binary->go.text &&
           address < golang_function(&binary->go, binary->go.count - 1).code.high;
}

static void add_table(const struct binary *binary, struct symtab *symtab, struct elf_symbols table)
{
    Elf64_Sym entry;
    for (const char *raw; (raw = elf_symbols_next(&table, &entry));) {
        if (!*raw || entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS)
            continue;
        struct symbol symbol = {.code = {entry.st_value, entry.st_value + entry.st_size}, .raw = raw};
        symbol.rank = (ELF64_ST_BIND(entry.st_info) == STB_LOCAL ? RANK_LOCAL : 0) +
                      MIN(strspn(raw, "_"), 3) * RANK_PER_UNDERSCORE +
                      MIN(strcspn(raw, "@"), RANK_PER_UNDERSCORE - 1);
        int type = ELF64_ST_TYPE(entry.st_info);
        if (type == STT_OBJECT && entry.st_size)
            g_array_append_val(symtab->variables, symbol);
        else if (type == STT_GNU_IFUNC)
            add_variants(binary, symtab, &symbol);
        else if (type == STT_FUNC && ranges_find(binary->code, entry.st_value) &&
                 !symtab_is_from_go_table(binary, entry.st_value))
            g_array_append_val(symtab->aliases, symbol);
    }
}

static void add_go_table(const struct golang *go, struct symtab *symtab)
{
    for (uint64_t i = 0; i < go->count; i++) {
        struct golang_function function = golang_function(go, i);
        struct symbol symbol = {
            .code = golang_code(go, &function), .raw = function.name, .name = names_intern(function.name)};
        g_array_append_val(symtab->aliases, symbol);
    }
}

COMPARATOR(compare_symbols, struct symbol, ORDER(a.code.low, b.code.low) ?: ORDER(a.rank, b.rank));

/* Where each function starts, by the best of its names. Those of unknown size have an empty range. */
static GArray *gather_starts(const struct binary *binary, GArray *aliases)
{
    GArray *starts = g_array_copy(aliases);
    g_autoptr(GArray) frames = array_new(struct range);
    binary_read_frames(binary, frames, NULL);
    addresses_sort(frames);
    g_autoptr(GArray) named = array_new(struct range);
    array_foreach(struct symbol, symbol, starts) {
        const struct range *frame = ranges_find(frames, symbol->code.low);
        if (symbol->code.high <= symbol->code.low && frame)
            symbol->code.high = frame->high;
        ranges_add(named, symbol->code.low, symbol->code.high);
    }
    ranges_merge(named);
    array_foreach(struct range, frame, frames)
        if (!ranges_find(named, frame->low))
            g_array_append_vals(starts, &(struct symbol){.code = *frame}, 1);
    addresses_unique(starts);
    return starts;
}

/* A gap counts as a nameless function. */
static void cover_section(GArray *functions, struct range section, GArray *starts)
{
    uint64_t at = section.low;
    for (guint i = at ? addresses_count_upto(starts, at - 1) : 0; at < section.high; i++) {
        struct symbol symbol = i < starts->len ? g_array_index(starts, struct symbol, i) : (struct symbol){0};
        uint64_t low = i < starts->len ? MIN(symbol.code.low, section.high) : section.high;
        uint64_t next =
            i + 1 < starts->len ? g_array_index(starts, struct symbol, i + 1).code.low : UINT64_MAX;
        if (at < low)
            g_array_append_vals(functions, &(struct symbol){.code = {at, low}, .is_gap = true}, 1);
        at = symbol.code.high =
            MIN(MIN(symbol.code.high > low ? symbol.code.high : next, next), section.high);
        if (low < at)
            g_array_append_val(functions, symbol);
    }
}

static struct symtab *symtab_new(const struct binary *binary, Elf *full)
{
    struct symtab *symtab = g_new(struct symtab, 1);
    *symtab = (struct symtab){array_new(struct symbol), array_new(struct symbol), array_new(struct symbol),
                              binary->has_go_table || elf_section_of_type(full, SHT_SYMTAB)};
    add_table(binary, symtab, elf_symbols_of(binary->elf, SHT_DYNSYM));
    add_table(binary, symtab, elf_symbols_of(full, SHT_SYMTAB));
    if (binary->has_go_table)
        add_go_table(&binary->go, symtab);
    g_array_sort(symtab->aliases, compare_symbols);
    g_array_sort(symtab->variables, compare_symbols);
    addresses_unique(symtab->variables);
    g_autoptr(GArray) starts = gather_starts(binary, symtab->aliases);
    array_foreach(struct range, section, binary->code)
        cover_section(symtab->functions, *section, starts);
    return symtab;
}

struct symtab *symtab_get(struct binary *binary, bool detailed)
{
    if (detailed && !elf_section_of_type(binary->elf, SHT_SYMTAB)) {
        debugfile_load(binary);
        if (!binary->debug_symtab && elf_section_of_type(binary->debug_elf, SHT_SYMTAB))
            binary->debug_symtab = symtab_new(binary, binary->debug_elf);
        if (binary->debug_symtab)
            return binary->debug_symtab;
    }
    if (!binary->own_symtab)
        binary->own_symtab = symtab_new(
            binary, elf_section_of_type(binary->elf, SHT_SYMTAB) ? binary->elf : minidebug_open(binary->elf));
    return binary->own_symtab;
}

const char *symtab_name(const struct binary *binary, struct symbol *symbol)
{
    if (!symbol->name && symbol->raw)
        symbol->name = names_of_symbol(symbol->raw);
    if (!symbol->name) {
        g_autofree char *made_up = g_strdup_printf("%s+0x%" PRIx64, binary->alias, symbol->code.low);
        symbol->name = names_intern(made_up);
    }
    return symbol->name;
}

bool symtab_is_fragment(const struct symbol *symbol)
{
    return symbol->raw && g_regex_match_simple("\\.(cold|part)(\\.[0-9]+|$)", symbol->raw, G_REGEX_RAW, 0);
}

bool symtab_imports(const struct binary *binary, const char *name)
{
    bool is_static =
        !elf_section_named(binary->elf, ".gnu.version_r") && !elf_section_named(binary->elf, ".interp");
    struct elf_symbols tables[] = {elf_symbols_of(binary->elf, SHT_DYNSYM),
                                   elf_symbols_of(is_static ? binary->elf : NULL, SHT_SYMTAB)};
    Elf64_Sym entry;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const char *raw; (raw = elf_symbols_next(&tables[i], &entry));)
            if (strcmp(raw, name) == 0 && (i > 0 || entry.st_shndx == SHN_UNDEF))
                return true;
    return false;
}
