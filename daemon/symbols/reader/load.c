/* Loading a unit: its line table, and its tree of inlined functions flattened into spans. */
#include "daemon/symbols/reader/dies.h"

#include <dwarf.h>

struct loader {
    struct binary *binary;
    struct unit *unit;
    GArray *functions;
    GArray *layers;      /* struct span: all the code of each scope, outer ones first */
    GHashTable *origins; /* an inlinable function's entry -> the first struct scope made from it */
};

static void load_dwarf_lines(struct binary *binary, struct unit *unit)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &rows, &count) != 0)
        return;
    const char *producer = dies_string((Dwarf_Die[]){dies_root(&unit->die)}, DW_AT_producer);
    bool is_gcc = producer && g_str_has_prefix(producer, "GNU ");
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        struct line line = {0};
        int number = 0, column = 0;
        bool ends = false;
        dwarf_lineaddr(row, &line.address);
        dwarf_lineno(row, &number);
        dwarf_linecol(row, &column);
        dwarf_linebeginstatement(row, &line.is_statement);
        dwarf_lineendsequence(row, &ends);
        line.line = number;
        line.column = column;
        line.file = ends ? NULL : dies_path(binary, &unit->die, dwarf_linesrc(row, NULL, NULL));
        /* Only when it optimises does GCC tell statements from the instructions moved out of them. */
        unit->marks_statements |= is_gcc && !line.is_statement;
        g_array_append_val(unit->lines, line);
    }
}

static void load_go_lines(struct binary *binary, struct unit *unit)
{
    struct golang_function function = golang_function(&binary->go, unit->go_index);
    golang_add_lines(&binary->go, &function, unit->lines);
    array_foreach(struct line, line, unit->lines)
        line->file = dies_path(binary, NULL, line->file);
}

static struct scope *add_scope(struct unit *unit, struct scope model)
{
    struct scope *scope = g_memdup2(&model, sizeof(model));
    g_ptr_array_add(unit->scopes, scope);
    return scope;
}

/* The lowest layer, which shows where DWARF has lines but no function: assembly, or a missing split file. */
static void add_symbols(struct loader *loader)
{
    array_foreach(struct range, range, loader->unit->code) {
        for (uint64_t at = range->low; at < range->high;) {
            struct symbol *symbol = ranges_find(loader->functions, at);
            if (!symbol)
                break;
            struct scope *scope =
                add_scope(loader->unit, (struct scope){.name = symtab_name(loader->binary, symbol)});
            struct span layer = {{at, MIN(symbol->code.high, range->high)}, scope};
            g_array_append_val(loader->layers, layer);
            at = layer.code.high;
        }
    }
}

static void describe_function(struct binary *binary, Dwarf_Die *die, struct symbol *symbol,
                              struct scope *scope)
{
    scope->name = dies_function_name(binary, die, symbol);
    scope->decl_file = dies_file(binary, die, DW_AT_decl_file);
    scope->decl_line = dies_number(die, DW_AT_decl_line);
}

static void describe_inlined(struct loader *loader, Dwarf_Die *die, struct scope *scope, uint64_t low)
{
    struct binary *binary = loader->binary;
    Dwarf_Attribute reference;
    Dwarf_Die origin = *die;
    dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &reference), &origin);
    const struct scope *twin = g_hash_table_lookup(loader->origins, origin.addr);
    if (twin) {
        *scope = (struct scope){.parent = scope->parent,
                                .name = twin->name,
                                .decl_file = twin->decl_file,
                                .decl_line = twin->decl_line};
    } else {
        describe_function(binary, die, NULL, scope);
        g_hash_table_insert(loader->origins, origin.addr, scope);
    }
    if (!scope->name)
        scope->name = scope->parent->name;
    scope->call_file = dies_file(binary, die, DW_AT_call_file);
    scope->call_line = dies_number(die, DW_AT_call_line);
    if (dwarf_entrypc(die, &scope->entry) != 0)
        scope->entry = low;
    if (!scope->parent->decl_file)
        scope->parent->decl_file = scope->call_file;
}

static void *add_function(Dwarf_Die *die, void *parent, void *context)
{
    struct loader *loader = context;
    struct binary *binary = loader->binary;
    g_autoptr(GArray) code = array_new(struct range);
    dies_add_code(binary, die, code);
    struct scope *scope = add_scope(loader->unit, (struct scope){.parent = parent});
    uint64_t low = code->len ? g_array_index(code, struct range, 0).low : 0;
    /* A function without code was discarded, and the addresses of what it had inlined mean nothing. */
    if (parent ? !scope->parent->name : units_at(binary, low) != loader->unit)
        return scope;

    if (parent)
        describe_inlined(loader, die, scope, low);
    else
        describe_function(binary, die, ranges_find(loader->functions, low), scope);
    array_foreach(struct range, range, code)
        if (scope->name)
            g_array_append_vals(loader->layers, &(struct span){*range, scope}, 1);
    return scope;
}

/* Cuts the code at every boundary, and paints each layer over those before it. */
static void flatten(GArray *layers, GArray *spans)
{
    g_autoptr(GArray) pieces = array_new(struct span);
    array_foreach(struct span, layer, layers)
        g_array_append_vals(
            pieces, (struct span[]){{.code.low = layer->code.low}, {.code.low = layer->code.high}}, 2);
    addresses_unique(pieces);
    struct span *piece = (struct span *)pieces->data;
    array_foreach(struct span, layer, layers)
        for (guint i = addresses_count_upto(pieces, layer->code.low) - 1;
             piece[i].code.low < layer->code.high; i++)
            piece[i] = (struct span){{piece[i].code.low, piece[i + 1].code.low}, layer->scope};
    array_foreach(struct span, span, pieces)
        if (span->scope)
            g_array_append_vals(spans, span, 1);
}

/* Go does not say where an inlinable function is defined, and a symbol never does. */
static void finish_scopes(const struct binary *binary, struct unit *unit)
{
    array_foreach(struct span, span, unit->spans) {
        const struct line *line = span->scope->decl_file ? NULL : unit_line_at(unit, span->code.low);
        if (line) {
            span->scope->decl_file = line->file;
            span->scope->decl_line = line->line;
        }
    }
    ptr_array_foreach(struct scope, scope, unit->scopes)
        scope->passes = scope->name && filter_passes(&binary->filter, scope->name, scope->decl_file);
}

void unit_load(struct binary *binary, struct unit *unit)
{
    if (unit->scopes)
        return;
    unit->scopes = g_ptr_array_new();
    unit->spans = array_new(struct span);
    unit->lines = array_new(struct line);
    g_autoptr(GArray) layers = array_new(struct span);
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    struct loader loader = {binary, unit, symtab_get(binary, true)->functions, layers, origins};
    add_symbols(&loader);
    if (binary->dwarf) {
        load_dwarf_lines(binary, unit);
        dies_walk((Dwarf_Die[]){dies_root(&unit->die)}, add_function, &loader);
        g_hash_table_remove_all(binary->units->children);
    } else {
        load_go_lines(binary, unit);
    }
    flatten(layers, unit->spans);
    finish_scopes(binary, unit);
}
