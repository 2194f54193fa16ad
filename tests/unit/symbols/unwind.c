/* Unwind rows, against libdw's reading of the same tables. */
#include "daemon/symbols/reader/infer.h"
#include "tests/unit/symbols/subject.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

/* UNWIND_NONE for whatever is not a register plus an offset. */
static struct unwind_row row_by_libdw(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return (struct unwind_row){0};
    Dwarf_Op *cfa, *saved, room[3];
    size_t count;
    struct unwind_row row = {0};
    if (dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 && cfa->atom == DW_OP_bregx &&
        (cfa->number == 6 || cfa->number == 7))
        row =
            (struct unwind_row){.rule = cfa->number == 7 ? UNWIND_SP : UNWIND_FP, .cfa_offset = cfa->number2};
    if (dwarf_frame_register(frame, 6, room, &saved, &count) == 0 && count == 2)
        row.fp_offset = saved[1].number;
    else if (count > 0)
        row.fp_offset = UNWIND_FP_LOST;
    free(frame);
    return row;
}

/* lld gives the PLT no table, so it gets a row that libdw cannot know. */
static bool is_stub(const struct subject *subject, uint64_t address)
{
    struct place place;
    return symbols_describe(subject->symbols, subject->module, &address, 1, false, &place) == 0 &&
           !place.in_scope;
}

static void compare(const char *name, bool is_go)
{
    auto_subject subject = subject_open(name, NULL);
    g_autoptr(GArray) rows = NULL;
    cr_assert_eq(symbols_unwind_rows(subject.symbols, subject.module, &rows), 0);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(subject.module->fd, ELF_C_READ_MMAP, NULL);
    Dwarf *dwarf = is_go ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CFI *cfi = is_go ? dwarf_getcfi(dwarf) : dwarf_getcfi_elf(elf);

    const struct unwind_row *all = (struct unwind_row *)rows->data;
    unsigned usable = 0, missed = 0;
    for (guint i = 0; i + 1 < rows->len; i++) {
        cr_assert_lt(all[i].address, all[i + 1].address);
        for (int end = 0; end < 2; end++) {
            uint64_t address = end ? all[i + 1].address - 1 : all[i].address;
            struct unwind_row expected = row_by_libdw(cfi, address);
            if (is_go && expected.rule == UNWIND_NONE &&
                all[i].rule == UNWIND_SP) /* see systemstack_switch */
                expected = row_by_libdw(cfi, address + 1);
            missed += all[i].rule == UNWIND_NONE && expected.rule != UNWIND_NONE;
            if (all[i].rule != UNWIND_SP && all[i].rule != UNWIND_FP)
                continue;
            if (expected.rule == UNWIND_NONE && is_stub(&subject, address))
                continue;
            usable++;
            expected.address = all[i].address;
            expected.idles = all[i].idles;
            if (memcmp(&expected, &all[i], sizeof(expected)) != 0)
                cr_assert_fail("%s at %lx: %d, not %d", name, address, all[i].cfa_offset,
                               expected.cfa_offset);
        }
    }
    cr_expect_eq(all[rows->len - 1].rule, UNWIND_NONE);
    cr_expect_gt(usable, 100 * missed, "%s: %u usable, %u missed", name, usable, missed);
    if (!is_go)
        dwarf_cfi_end(cfi);
    dwarf_end(dwarf);
    elf_end(elf);
}

Test(unwind, rows_agree_with_libdw)
{
    compare(libc_path(), false);
    compare("unoptimised", false);
    compare("g++", false);
    compare("rust", false);
    compare("go", true);
}

static uint64_t first_with_rule(const struct subject *subject, enum unwind_rule rule)
{
    g_autoptr(GArray) rows = NULL;
    cr_assert_eq(symbols_unwind_rows(subject->symbols, subject->module, &rows), 0);
    array_foreach(struct unwind_row, row, rows)
        if (row->rule == rule)
            return row->address;
    return 0;
}

Test(unwind, the_outermost_frame_and_the_plt_are_marked)
{
    auto_subject subject = subject_open("gcc", NULL);
    uint64_t addresses[] = {first_with_rule(&subject, UNWIND_END), first_with_rule(&subject, UNWIND_PLT)};
    struct place places[2];
    cr_assert_eq(symbols_describe(subject.symbols, subject.module, addresses, 2, false, places), 0);
    cr_expect_str_eq(places[0].function, "_start");
    cr_expect(addresses[1] && !places[1].in_scope);
}

static struct binary *libc; /* never freed */

static struct unwind_row row_at(GArray *rows, guint *next, uint32_t address)
{
    while (*next < rows->len && g_array_index(rows, struct unwind_row, *next).address <= address)
        ++*next;
    return *next ? g_array_index(rows, struct unwind_row, *next - 1) : (struct unwind_row){0};
}

/* Where a call never returns, the code after it can mislead. The sampler's check of the result is for that.
 */
Test(unwind, rows_from_instructions_agree_with_the_compilers)
{
    elf_version(EV_CURRENT);
    cr_assert_eq(binary_open(libc_path(), open(libc_path(), O_RDONLY | O_CLOEXEC), &libc, &(struct error){0}),
                 0);
    g_autoptr(GArray) written = array_new(struct unwind_row), inferred = array_new(struct unwind_row);
    g_autoptr(GArray) functions = array_new(struct range);
    binary_read_frames(libc, functions, written);
    array_foreach(struct range, function, functions)
        if (function->high - function->low < 2000)
            infer_rows(libc, *function, inferred);
    unwind_rows_finish(written);
    unwind_rows_finish(inferred);
    guint next = 0, right = 0, wrong = 0, wrong_fp = 0;
    array_foreach(struct unwind_row, row, inferred) {
        struct unwind_row truth = row_at(written, &next, row->address);
        if (truth.rule != UNWIND_SP || truth.address != row->address || row->rule != UNWIND_REGISTER ||
            row->base != X86_SP)
            continue;
        right += row->cfa_offset == truth.cfa_offset;
        wrong += row->cfa_offset != truth.cfa_offset;
        wrong_fp +=
            row->cfa_offset == truth.cfa_offset && row->fp_offset && row->fp_offset != truth.fp_offset;
    }
    cr_expect_gt(right, 10000);
    cr_expect_lt(wrong + wrong_fp, right / 100, "%u right, %u wrong, %u with a wrong frame pointer", right,
                 wrong, wrong_fp);
}
