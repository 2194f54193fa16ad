#include "base/text.h"
#include "daemon/symbols/reader/find.h"

#include "daemon/symbols/reader/names.h"

struct search {
    struct binary *binary;
    const char *tail;
    unsigned line;
    const char *file, *other_file; /* those that fit the tail */
    unsigned next_line;            /* the nearest later one with code, or 0 */
    struct symbols_match *match;
};

/* Where one copy of a function may start to run the line. */
struct start {
    uint64_t address;
    const struct scope *scope;
    unsigned column;
};

static void consider_file(struct search *search, const char *file)
{
    if (!file || file == search->file || !text_ends_in(file, search->tail, '/'))
        return;
    if (!search->file || strcmp(file, search->tail) == 0) {
        search->file = file;
        search->other_file = NULL;
    } else if (strcmp(search->file, search->tail) != 0) {
        search->other_file = file;
    }
}

/* Loads the units that may have the file, and settles which file is meant. */
static GPtrArray *choose_file(struct search *search)
{
    GPtrArray *all = units_get(search->binary)->all, *chosen = g_ptr_array_new();
    g_autofree char *name = g_path_get_basename(search->tail);
    ptr_array_foreach(struct unit, unit, all) {
        if (!unit_may_have_file(search->binary, unit, name))
            continue;
        unit_load(search->binary, unit);
        g_ptr_array_add(chosen, unit);
        array_foreach(struct line, row, unit->lines)
            consider_file(search, row->file);
    }
    return chosen;
}

static bool is_line(struct search *search, const char *file, unsigned line)
{
    if (file == search->file && line > search->line && (!search->next_line || line < search->next_line))
        search->next_line = line;
    return file == search->file && line == search->line;
}

static void note_function(struct search *search, const struct scope *scope)
{
    while (scope->parent && scope->decl_file != search->file)
        scope = scope->parent;
    if (!search->match->place.function)
        search->match->place = (struct place){.function = scope->name,
                                              .file = search->file,
                                              .line = search->line,
                                              .decl_file = scope->decl_file,
                                              .decl_line = scope->decl_line};
}

/* `statements` gets the rows that the compiler recommends for a breakpoint, `others` the rest. */
static void search_rows(struct search *search, const struct unit *unit, GArray *statements, GArray *others)
{
    const struct line *rows = (const struct line *)unit->lines->data;
    for (guint i = 0; i + 1 < unit->lines->len; i++) {
        const struct span *span =
            is_line(search, rows[i].file, rows[i].line) ? ranges_find(unit->spans, rows[i].address) : NULL;
        if (!span || units_at(search->binary, rows[i].address) != unit)
            continue;
        note_function(search, span->scope);
        ranges_add(search->match->ranges, rows[i].address, rows[i + 1].address);
        struct start start = {rows[i].address, span->scope, rows[i].column};
        g_array_append_val(rows[i].is_statement ? statements : others, start);
    }
}

static void search_inlined_calls(struct search *search, const struct unit *unit, GArray *starts)
{
    array_foreach(struct span, span, unit->spans) {
        for (const struct scope *scope = span->scope; scope->parent; scope = scope->parent) {
            if (!is_line(search, scope->call_file, scope->call_line))
                continue;
            note_function(search, scope->parent);
            ranges_add(search->match->ranges, span->code.low, span->code.high);
            g_array_append_vals(starts, &(struct start){.address = scope->entry, .scope = scope->parent}, 1);
        }
    }
}

/* Every copy of the line's first statement, as unrolling and jump threading make them. */
static void add_first_statements(GArray *statements, GArray *entries)
{
    unsigned column = UINT_MAX;
    array_foreach(struct start, start, statements)
        column = MIN(column, start->column);
    array_foreach(struct start, start, statements)
        if (start->column == column)
            g_array_append_val(entries, start->address);
}

/* Where a line's rows may be any pieces of it: the lowest in each copy of its function not yet `seen`. */
static void add_lowest(GArray *starts, GHashTable *seen, GArray *entries)
{
    addresses_sort(starts);
    array_foreach(struct start, start, starts)
        if (g_hash_table_add(seen, (void *)start->scope))
            g_array_append_val(entries, start->address);
}

static void search_unit(struct search *search, const struct unit *unit)
{
    g_autoptr(GArray) statements = array_new(struct start), others = array_new(struct start);
    search_rows(search, unit, statements, others);
    search_inlined_calls(search, unit, others);
    if (unit->marks_statements && statements->len) {
        add_first_statements(statements, search->match->entries);
        return;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    add_lowest(statements, seen, search->match->entries);
    add_lowest(others, seen, search->match->entries);
}

static int refuse_line(const struct search *search, struct error *error)
{
    if (search->next_line)
        return error_set(error, -ERANGE, "%s:%u has no code; the next line that has is %u", search->file,
                         search->line, search->next_line);
    return error_set(error, -ERANGE, "%s:%u has no code, nor has any later line; name an earlier one",
                     search->file, search->line);
}

int find_line(struct binary *binary, const char *file, unsigned line, struct symbols_match *match,
              struct error *error)
{
    if (!units_get(binary)->all->len)
        return error_set(error, -ENODATA, "%s has no line table; build it with -g, or install its debug file",
                         binary->path);
    struct search search = {
        .binary = binary, .tail = names_of_file(NULL, file), .line = line, .match = match};
    g_autoptr(GPtrArray) units = choose_file(&search);
    if (!search.file)
        return error_set(error, -ENOENT,
                         "%s has no code from a file %s; check the name, and that it was built with -g",
                         binary->path, file);
    if (search.other_file)
        return error_set(error, -ENOTUNIQ, "%s fits both %s and %s; give more of the path", file, search.file,
                         search.other_file);
    for (guint i = 0; i < units->len; i++)
        search_unit(&search, units->pdata[i]);
    if (!match->place.function || line == 0)
        return refuse_line(&search, error);
    match_finish(binary, true, match);
    return 0;
}
