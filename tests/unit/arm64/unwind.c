/* arm64's unwind rows, against libdw's reading of the same tables. */
#include "daemon/symbols/reader/unwind.h"
#include "tests/unit/arm64/sample.h"

#include <dwarf.h>

static int64_t saved_at(Dwarf_Frame *frame, int number)
{
    Dwarf_Op *saved, room[3];
    size_t count;
    return dwarf_frame_register(frame, number, room, &saved, &count) == 0 && count == 2
               ? (int64_t)saved[1].number
               : 0;
}

static struct unwind_row row_by_libdw(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    struct unwind_row row = {0};
    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return row;
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 && cfa->atom == DW_OP_bregx &&
        (cfa->number == 29 || cfa->number == 31))
        row = unwind_row_arm64(cfa->number == 31 ? UNWIND_SP : UNWIND_FP, (int64_t)cfa->number2,
                               saved_at(frame, 29), saved_at(frame, 30));
    free(frame);
    return row;
}

static void compare(const char *name)
{
    struct binary *binary = sample_open(name);
    g_autoptr(GArray) rows = binary_unwind_rows(binary);
    Dwarf *dwarf = binary->is_go ? dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CFI *cfi = dwarf ? dwarf_getcfi(dwarf) : dwarf_getcfi_elf(binary->elf);
    const struct unwind_row *all = (struct unwind_row *)rows->data;
    unsigned usable = 0, missed = 0;
    for (guint i = 0; i + 1 < rows->len; i++) {
        for (int end = 0; end < 2; end++) {
            uint64_t address = end ? all[i + 1].address - 1 : all[i].address;
            struct unwind_row expected = row_by_libdw(cfi, address);
            missed += all[i].rule == UNWIND_NONE && expected.rule != UNWIND_NONE;
            if ((all[i].rule != UNWIND_SP && all[i].rule != UNWIND_FP) || ranges_find(binary->stubs, address))
                continue;
            usable++;
            expected.address = all[i].address;
            if (binary->is_go) /* its DWARF leaves out the frame pointer */
                expected.fp_offset = all[i].fp_offset;
            if (memcmp(&expected, &all[i], sizeof(expected)) != 0)
                cr_assert_fail("%s at %lx: %u and %d, not %u and %d", name, address, all[i].frame_size,
                               all[i].return_offset, expected.frame_size, expected.return_offset);
        }
    }
    cr_log_info("%s: %u ends of rows agree, %u are missed", name, usable, missed);
    cr_expect_gt(usable, 100 * missed, "%s: %u usable, %u missed", name, usable, missed);
    if (!dwarf)
        dwarf_cfi_end(cfi);
    dwarf_end(dwarf);
}

Test(unwind, rows_agree_with_libdw)
{
    g_auto(GStrv) names = sample_names();
    for (char **name = names; *name; name++)
        compare(*name);
}

static struct unwind_row row_at(GArray *rows, uint64_t address)
{
    struct unwind_row found = {0};
    array_foreach(struct unwind_row, row, rows)
        if (row->address <= address)
            found = *row;
    return found;
}

Test(unwind, each_shape_of_frame_has_its_row)
{
    struct binary *frames = sample_open("frames");
    g_autoptr(GArray) rows = binary_unwind_rows(frames);
    const char *const names[] = {"small", "large", "huge", "variable", "leaf"};
    struct unwind_row in_body[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct symbol *function =
            ranges_find(symtab_get(frames, false)->functions, sample_address(frames, names[i]));
        struct unwind_row first = row_at(rows, function->code.low);
        cr_expect(first.rule == UNWIND_SP && !first.frame_size && !first.return_offset, "%s", names[i]);
        g_autoptr(GArray) code = frames->processor->decode(frames, function->code);
        in_body[i] = row_at(rows, function->code.high - 1);
        array_foreach(struct instruction, instruction, code)
            if (instruction->flow == FLOW_CALL)
                in_body[i] = row_at(rows, instruction->code.low);
    }
    cr_expect(in_body[0].rule == UNWIND_SP && in_body[0].return_offset < 0 && !in_body[0].fp_offset);
    cr_expect(in_body[1].rule == UNWIND_SP && in_body[1].frame_size > 20000 && in_body[1].return_offset < 0);
    cr_expect_eq(in_body[2].rule, UNWIND_NONE);
    cr_expect(in_body[3].rule == UNWIND_FP && in_body[3].return_offset == in_body[3].fp_offset + 8);
    cr_expect(in_body[4].rule == UNWIND_SP && !in_body[4].return_offset);

    struct unwind_row stub = row_at(rows, g_array_index(frames->stubs, struct range, 0).high - 1);
    cr_expect(stub.rule == UNWIND_SP && !stub.frame_size && !stub.return_offset);
}
