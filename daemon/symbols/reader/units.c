/* The index of units, and the tests that spare loading one. */
#include "daemon/symbols/reader/debugfile.h"
#include "daemon/symbols/reader/dies.h"
#include "daemon/symbols/reader/names.h"

#include <dwarf.h>

struct unit_range {
    struct range code;
    struct unit *unit;
};

/* Takes over `code`. */
static void add_unit(struct units *units, struct unit model, GArray *code)
{
    if (!code->len) {
        g_array_unref(code);
        return;
    }
    struct unit *unit = g_memdup2(&model, sizeof(model));
    unit->code = code;
    g_ptr_array_add(units->all, unit);
    array_foreach(struct range, range, code)
        g_array_append_vals(units->by_address, &(struct unit_range){*range, unit}, 1);
}

/* From each unit's own entry, since clang writes no .debug_aranges. */
static void index_dwarf(struct binary *binary)
{
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(binary->dwarf, at, &at, NULL, &type, &die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        GArray *code = array_new(struct range);
        dies_add_code(binary, &die, code);
        add_unit(binary->units, (struct unit){.die = die}, code);
    }
}

static void index_go(struct binary *binary)
{
    for (uint64_t i = 0; i < binary->go.count; i++) {
        struct range function = golang_function(&binary->go, i).code;
        GArray *code = array_new(struct range);
        ranges_add(code, function.low, function.high);
        add_unit(binary->units, (struct unit){.go_index = i}, code);
    }
}

struct units *units_get(struct binary *binary)
{
    if (binary->units)
        return binary->units;
    debugfile_load(binary);
    binary->units = g_new(struct units, 1);
    *binary->units = (struct units){g_ptr_array_new(), array_new(struct unit_range),
                                    g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                                    g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    if (binary->dwarf)
        index_dwarf(binary);
    else if (binary->has_go_table)
        index_go(binary);
    /* Each unit that had a copy of an inline function may claim the one that the linker kept: the first's. */
    addresses_unique(binary->units->by_address);
    return binary->units;
}

struct unit *units_at(struct binary *binary, uint64_t address)
{
    const struct unit_range *found = ranges_find(units_get(binary)->by_address, address);
    return found ? found->unit : NULL;
}

const struct line *unit_line_at(const struct unit *unit, uint64_t address)
{
    guint count = addresses_count_upto(unit->lines, address);
    const struct line *row = count ? &g_array_index(unit->lines, struct line, count - 1) : NULL;
    return row && row->file ? row : NULL;
}

static void *stop_at_keyword(Dwarf_Die *die, void *parent, void *keyword)
{
    (void)parent;
    const char *name = dies_string(die, DW_AT_name);
    /* Rust calls the body of an async function {async_fn#0}. */
    bool is_body = name && *name == '{' && strstr(dies_string(die, DW_AT_linkage_name) ?: "", keyword);
    return is_body || (name && names_has_keyword(name, keyword)) ? NULL : keyword;
}

bool unit_may_have_function(const struct binary *binary, struct unit *unit, const char *keyword)
{
    if (unit->scopes || !binary->dwarf)
        return unit->scopes;
    Dwarf_Die root = dies_root(&unit->die);
    return !dies_walk(&root, stop_at_keyword, (void *)keyword);
}

/* Whether the header of a line table has `name`, itself or as an offset into .debug_line_str. libdw reads
 * and keeps a whole table just to list its files. */
static bool header_has_file(struct cursor header, struct cursor strings, const char *name)
{
    if (header.bad || memmem(header.data + header.at, header.size - header.at, name, strlen(name) + 1))
        return true;
    for (; cursor_more(&header); header.at++) {
        struct cursor field = header, string = cursor_at(strings, cursor_number(&field, 4));
        if (g_str_has_suffix(cursor_string(&string), name))
            return true;
    }
    return false;
}

bool unit_may_have_file(const struct binary *binary, struct unit *unit, const char *name)
{
    if (unit->scopes || !binary->dwarf || !g_str_is_ascii(name))
        return true;
    struct cursor table = cursor_at(elf_section_bytes(elf_section_named(binary->debug_elf, ".debug_line")),
                                    dies_number(&unit->die, DW_AT_stmt_list));
    if (cursor_number(&table, 4) == UINT32_MAX)
        return true;
    cursor_take(&table, cursor_number(&table, 2) >= 5 ? 2 : 0);
    return header_has_file(cursor_take(&table, cursor_number(&table, 4)),
                           elf_section_bytes(elf_section_named(binary->debug_elf, ".debug_line_str")), name);
}
