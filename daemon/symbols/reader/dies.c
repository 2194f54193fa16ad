#include "daemon/symbols/reader/dies.h"

#include "daemon/symbols/reader/names.h"

#include <dwarf.h>

#define MAX_DEPTH 512
#define MAX_REFERENCES 16

uint64_t dies_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) == 0 ? number : 0;
}

const char *dies_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

Dwarf_Die dies_root(Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split = {0};
    bool is_split = dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    return is_split ? split : *unit;
}

static bool has_code(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

static bool may_hold_functions(Dwarf_Die *die, int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
        return !dwarf_hasattr(die, DW_AT_declaration);
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return true;
    default:
        return false;
    }
}

static bool walk(Dwarf_Die *die, void *parent, dies_visitor *visit, void *context, unsigned depth)
{
    Dwarf_Die child;
    for (int r = depth < MAX_DEPTH ? dwarf_child(die, &child) : 1; r == 0;
         r = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (!may_hold_functions(&child, tag))
            continue;
        void *inner = tag == DW_TAG_subprogram ? NULL : parent;
        if ((tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && parent)) && has_code(&child)) {
            inner = visit(&child, inner, context);
            if (!inner)
                return false;
        }
        if (!walk(&child, inner, visit, context, depth + 1))
            return false;
    }
    return true;
}

bool dies_walk(Dwarf_Die *die, dies_visitor *visit, void *context)
{
    return walk(die, NULL, visit, context, 0);
}

void dies_add_code(const struct binary *binary, Dwarf_Die *die, GArray *ranges)
{
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
        if (ranges_find(binary->code, low))
            ranges_add(ranges, low, high);
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute value;
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Die next;
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &value) ||
              dwarf_attr(&die, DW_AT_specification, &value)) ||
            !dwarf_formref_die(&value, &next))
            break;
        die = next;
    }
    return die;
}

static GArray *children_of(struct units *units, Dwarf_Die *die)
{
    GArray *children = g_hash_table_lookup(units->children, die->addr);
    if (children)
        return children;
    children = array_new(Dwarf_Die);
    Dwarf_Die child;
    for (int r = dwarf_child(die, &child); r == 0; r = dwarf_siblingof(&child, &child))
        g_array_append_val(children, child);
    g_hash_table_insert(units->children, die->addr, children);
    return children;
}

/* Entries lie in the order of the tree, so the way down leads through the last child at or before it. */
static bool step_towards(struct units *units, Dwarf_Die *die, const Dwarf_Die *target)
{
    G_STATIC_ASSERT(offsetof(Dwarf_Die, addr) == 0);
    GArray *children = children_of(units, die);
    guint count = addresses_count_upto(children, (uintptr_t)target->addr);
    if (count)
        *die = g_array_index(children, Dwarf_Die, count - 1);
    return count && die->addr < target->addr;
}

/* GCC gives no linkage name to C++ functions that are local to their unit. */
static const char *qualified_name(struct units *units, Dwarf_Die *declaration, const char *name)
{
    g_autoptr(GString) result = g_string_new(NULL);
    Dwarf_Die outer;
    for (bool inside = dwarf_diecu(declaration, &outer, NULL, NULL);
         inside && step_towards(units, &outer, declaration);) {
        int tag = dwarf_tag(&outer);
        const char *part = dwarf_diename(&outer);
        if (tag != DW_TAG_lexical_block)
            g_string_append_printf(result, "%s::",
                                   part                      ? part
                                   : tag == DW_TAG_namespace ? "(anonymous namespace)"
                                                             : "{lambda}");
    }
    return names_intern(g_string_append(result, name)->str);
}

static bool is_c_plus_plus(Dwarf_Die *die)
{
    Dwarf_Die unit;
    uint64_t language = dwarf_diecu(die, &unit, NULL, NULL) ? dies_number(&unit, DW_AT_language) : 0;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static const char *name_from_entry(struct units *units, Dwarf_Die *die, Dwarf_Die *declaration,
                                   const char *linkage_name)
{
    if (linkage_name && g_str_has_prefix(linkage_name, "_") && strchr("ZR", linkage_name[1]))
        return names_of_symbol(linkage_name);
    const char *name = dies_string(die, DW_AT_name);
    return name && is_c_plus_plus(die) ? qualified_name(units, declaration, name) : names_intern(name);
}

const char *dies_function_name(struct binary *binary, Dwarf_Die *die, struct symbol *symbol)
{
    const char *linkage_name = dies_string(die, DW_AT_linkage_name);
    if (symbol && symbol->raw && !linkage_name && is_c_plus_plus(die))
        return symtab_name(binary, symbol);
    Dwarf_Die declaration = declaration_of(*die);
    const void *key = linkage_name ? (const void *)linkage_name : declaration.addr;
    const char *name = g_hash_table_lookup(binary->units->names, key);
    if (!name) {
        name = name_from_entry(binary->units, die, &declaration, linkage_name);
        g_hash_table_insert(binary->units->names, (void *)key, (void *)name);
    }
    return name || !symbol ? name : symtab_name(binary, symbol);
}

const char *dies_path(struct binary *binary, Dwarf_Die *unit, const char *path)
{
    const char *name = path ? g_hash_table_lookup(binary->units->files, path) : NULL;
    if (path && !name) {
        name = names_of_file(unit ? dies_string(unit, DW_AT_comp_dir) : NULL, path);
        g_hash_table_insert(binary->units->files, (void *)path, (void *)name);
    }
    return name;
}

/* Unlike dwarf_decl_file(), this knows that DWARF 5 counts files from 0. */
const char *dies_file(struct binary *binary, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &index) != 0 ||
        !dwarf_cu_die(value.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dies_path(binary, &unit, dwarf_filesrc(files, index, NULL, NULL));
}
