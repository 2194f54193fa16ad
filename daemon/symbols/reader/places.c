#include "daemon/symbols/reader/places.h"

#include "daemon/symbols/reader/names.h"

/* The innermost scope that passes the filter, or NULL; and the one inlined into it on the way, or NULL. */
static const struct scope *owner_of(const struct scope *scope, const struct scope **callee)
{
    for (*callee = NULL; scope && !scope->passes; scope = scope->parent)
        *callee = scope;
    return scope;
}

static bool is_owned(const struct span *span)
{
    const struct scope *callee;
    return owner_of(span->scope, &callee);
}

static struct range extent_of(const struct unit *unit, const struct span *span, struct range limit)
{
    const struct span *all = (const struct span *)unit->spans->data, *first = span, *last = span;
    bool owned = is_owned(span);
    while (first > all && first->code.low > limit.low && first[-1].code.high == first->code.low &&
           is_owned(first - 1) == owned)
        first--;
    while (last + 1 < all + unit->spans->len && last->code.high < limit.high &&
           last[1].code.low == last->code.high && is_owned(last + 1) == owned)
        last++;
    return (struct range){MAX(first->code.low, limit.low), MIN(last->code.high, limit.high)};
}

static struct place describe_span(const struct unit *unit, const struct span *span, uint64_t address)
{
    const struct scope *callee, *owner = owner_of(span->scope, &callee);
    const struct scope *shown = owner ? owner : span->scope;
    struct place place = {.in_scope = owner,
                          .function = shown->name,
                          .decl_file = shown->decl_file,
                          .decl_line = shown->decl_line};
    const struct line *row = unit_line_at(unit, address);
    if (owner && callee) {
        place.file = callee->call_file;
        place.line = callee->call_line;
    } else if (row) {
        place.file = row->file;
        place.line = row->line;
    }
    return place;
}

/* Time in a PLT stub is its caller's. */
static bool symbol_passes(const struct binary *binary, struct symbol *symbol)
{
    return !ranges_find(binary->stubs, symbol->code.low) &&
           filter_passes(&binary->filter, symtab_name(binary, symbol), NULL);
}

struct place places_describe(struct binary *binary, uint64_t address, bool detailed)
{
    struct symbol *symbol = ranges_find(symtab_get(binary, detailed)->functions, address);
    if (!symbol)
        return (struct place){.extent = {address, address + 1},
                              .function = symtab_name(binary, &(struct symbol){.code.low = address})};
    struct unit *unit = detailed ? units_at(binary, address) : NULL;
    if (unit)
        unit_load(binary, unit);
    const struct span *span = unit ? ranges_find(unit->spans, address) : NULL;
    if (!span)
        return (struct place){.in_scope = symbol_passes(binary, symbol),
                              .extent = symbol->code,
                              .function = symtab_name(binary, symbol)};
    struct place place = describe_span(unit, span, address);
    place.extent = extent_of(unit, span, symbol->code);
    return place;
}

/* Those with no unit count whole. The others' units are loaded, so that no clone is missed. */
static void add_symbols_named(struct binary *binary, const char *name, GArray *ranges)
{
    g_autofree char *keyword = names_keyword(name);
    array_foreach(struct symbol, symbol, symtab_get(binary, binary->units)->functions) {
        if (!symbol->name && !(symbol->raw && strstr(symbol->raw, keyword)))
            continue;
        if (symtab_name(binary, symbol) != name)
            continue;
        struct unit *unit = binary->units ? units_at(binary, symbol->code.low) : NULL;
        if (unit)
            unit_load(binary, unit);
        else
            ranges_add(ranges, symbol->code.low, symbol->code.high);
    }
}

GArray *places_function_code(struct binary *binary, const char *name)
{
    GArray *ranges = array_new(struct range);
    add_symbols_named(binary, name, ranges);
    for (guint i = 0; binary->units && i < binary->units->all->len; i++) {
        const struct unit *unit = binary->units->all->pdata[i];
        if (!unit->spans)
            continue;
        array_foreach(struct span, span, unit->spans) {
            const struct scope *callee, *owner = owner_of(span->scope, &callee);
            if (owner && owner->name == name)
                ranges_add(ranges, span->code.low, span->code.high);
        }
    }
    ranges_merge(ranges);
    return ranges;
}

/* The parts of the rows of one line that no filtered-out function was inlined over. */
static void add_rows(const struct unit *unit, const char *file, unsigned line, GArray *ranges)
{
    const struct line *rows = (const struct line *)unit->lines->data;
    const struct span *spans = (const struct span *)unit->spans->data;
    for (guint i = 0; i + 1 < unit->lines->len; i++) {
        if (rows[i].line != line || rows[i].file != file)
            continue;
        uint64_t low = rows[i].address, high = rows[i + 1].address;
        guint first = MAX(addresses_count_upto(unit->spans, low), 1) - 1;
        for (guint j = first; j < unit->spans->len && spans[j].code.low < high; j++)
            if (spans[j].scope->passes)
                ranges_add(ranges, MAX(low, spans[j].code.low), MIN(high, spans[j].code.high));
    }
}

GArray *places_line_code(struct binary *binary, const char *file, unsigned line)
{
    GArray *ranges = array_new(struct range);
    for (guint i = 0; binary->units && i < binary->units->all->len; i++) {
        const struct unit *unit = binary->units->all->pdata[i];
        if (!unit->spans)
            continue;
        add_rows(unit, file, line, ranges);
        array_foreach(struct span, span, unit->spans) {
            const struct scope *callee;
            if (owner_of(span->scope, &callee) && callee && callee->call_line == line &&
                callee->call_file == file)
                ranges_add(ranges, span->code.low, span->code.high);
        }
    }
    ranges_merge(ranges);
    return ranges;
}
