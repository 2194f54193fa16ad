#include "daemon/gpu/decoder/lines.h"

#include "daemon/symbols/reader/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct gpu_lines {
    GArray *rows; /* struct gpu_line, by address */
    GStringChunk *files;
};

static const char *file_of(struct gpu_lines *lines, Dwarf_Die *unit, Dwarf_Line *row)
{
    Dwarf_Attribute attribute;
    const char *file = dwarf_linesrc(row, NULL, NULL);
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!file)
        return NULL;
    bool relative = !g_path_is_absolute(file) && folder && g_path_is_absolute(folder);
    g_autofree char *path = relative ? g_build_filename(folder, file, NULL) : g_strdup(file);
    return g_string_chunk_insert_const(lines->files, path);
}

static void read_unit(struct gpu_lines *lines, Dwarf_Die *unit)
{
    Dwarf_Lines *table;
    size_t count;
    if (dwarf_getsrclines(unit, &table, &count) != 0)
        return;
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(table, i);
        struct gpu_line line = {0};
        bool ends = true;
        int number = 0;
        dwarf_lineendsequence(row, &ends);
        dwarf_lineno(row, &number);
        dwarf_lineaddr(row, &line.low);
        dwarf_lineaddr(dwarf_onesrcline(table, i + 1), &line.high);
        if (ends || number <= 0 || line.low >= line.high)
            continue;
        line.file = file_of(lines, unit, row);
        line.line = line.file ? number : 0;
        g_array_append_val(lines->rows, line);
    }
}

struct gpu_lines *gpu_lines_read(const struct gpu_object *object)
{
    struct gpu_lines *lines = g_new(struct gpu_lines, 1);
    *lines = (struct gpu_lines){g_array_new(FALSE, FALSE, sizeof(struct gpu_line)), g_string_chunk_new(4096)};
    Dwarf *dwarf = object->linked ? dwarf_begin_elf(object->elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return lines;

    /* Clang emits no address ranges to find a unit by, so all are read. */
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        read_unit(lines, &die);
    dwarf_end(dwarf);
    addresses_sort(lines->rows);
    return lines;
}

void gpu_lines_free(struct gpu_lines *lines)
{
    if (!lines)
        return;
    g_array_unref(lines->rows);
    g_string_chunk_free(lines->files);
    g_free(lines);
}

bool gpu_lines_exist(const struct gpu_lines *lines)
{
    return lines->rows->len;
}

struct gpu_line gpu_lines_at(const struct gpu_lines *lines, uint64_t address)
{
    const struct gpu_line *rows = (const struct gpu_line *)lines->rows->data;
    guint after = addresses_count_upto(lines->rows, address);
    if (after && address < rows[after - 1].high)
        return rows[after - 1];
    return (struct gpu_line){.low = address, .high = after < lines->rows->len ? rows[after].low : UINT64_MAX};
}
