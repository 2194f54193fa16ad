#include "daemon/symbols/reader/cfi.h"

#include "base/order.h"

#include <dwarf.h>

/* DWARF's numbers. */
struct registers {
    uint64_t fp, sp, return_address;
};

static const struct registers x86_registers = {6, 7, 16}, arm64_registers = {29, 31, 30};

/* arm64's two say that the return address is signed from here on, or no longer. The sampler strips any. */
#define CFA_NEGATE_RA_STATE_WITH_PC 0x2c
#define CFA_NEGATE_RA_STATE 0x2d

/* Stand-ins for the CFA's register where an expression gives it. */
enum {
    REGISTER_PLT = 1000,
    REGISTER_SAVED, /* the state's `saved` has the rule */
    REGISTER_UNKNOWN,
};

/* Where a register is saved: an offset from the CFA, or one of these. */
#define SAVED_NOWHERE 0
#define SAVED_UNDEFINED INT64_MAX
#define SAVED_UNKNOWN INT64_MIN
#define SAVED_AT_FP (INT64_MIN + 1)
#define REMEMBERED_MAX 16

struct state {
    uint64_t cfa_register;
    int64_t cfa_offset, fp, return_address;
    struct unwind_row saved;
};

struct cie {
    const struct registers *registers;
    uint64_t code_factor, data_factor;
    uint8_t encoding;
    bool augmented, is_signal;
    struct state initial;
};

struct machine {
    const struct cie *cie;
    struct range code; /* what is left of the function */
    struct state state, remembered[REMEMBERED_MAX];
    unsigned depth;
    GArray *rows;
};

void unwind_rows_add(GArray *rows, uint64_t address, struct unwind_row row)
{
    row.address = address;
    if (address <= UINT32_MAX)
        g_array_append_val(rows, row);
}

/* One function's end comes before the next one's start. */
COMPARATOR(compare_rows, struct unwind_row,
           ORDER(a.address, b.address) ?: (a.rule != UNWIND_NONE) - (b.rule != UNWIND_NONE));

void unwind_rows_finish(GArray *rows)
{
    g_array_sort(rows, compare_rows);
    struct unwind_row *all = (struct unwind_row *)rows->data, last = {.rule = UNWIND_NONE};
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        bool replaced = i + 1 < rows->len && all[i + 1].address == all[i].address;
        last.address = all[i].address;
        if (!replaced && memcmp(&last, &all[i], sizeof(last)) != 0)
            last = all[kept++] = all[i];
    }
    g_array_set_size(rows, kept);
}

struct unwind_row unwind_row_arm64(enum unwind_rule rule, int64_t frame_size, int64_t fp_offset,
                                   int64_t return_offset)
{
    if (frame_size != (uint16_t)frame_size || fp_offset != (int16_t)fp_offset ||
        return_offset != (int16_t)return_offset)
        return (struct unwind_row){.rule = UNWIND_NONE};
    return (struct unwind_row){
        .rule = rule, .frame_size = frame_size, .return_offset = return_offset, .fp_offset = fp_offset};
}

static struct unwind_row x86_row_of(const struct state *state, enum unwind_rule rule, int64_t fp)
{
    struct unwind_row row = {.rule = rule, .cfa_offset = state->cfa_offset};
    if (state->return_address != -8 || state->cfa_offset != row.cfa_offset ||
        (state->cfa_register >= X86_REGISTERS && state->cfa_register != REGISTER_SAVED &&
         state->cfa_register != REGISTER_PLT))
        return (struct unwind_row){.rule = UNWIND_NONE};
    if (state->cfa_register == REGISTER_PLT)
        return (struct unwind_row){.rule = UNWIND_PLT};
    if (state->cfa_register == REGISTER_SAVED)
        row = state->saved;
    else if (rule == UNWIND_NONE || fp == SAVED_AT_FP)
        row = (struct unwind_row){
            .rule = UNWIND_REGISTER, .cfa_offset = row.cfa_offset, .base = state->cfa_register};
    row.fp_offset = fp == SAVED_AT_FP ? UNWIND_FP_AT_FP : fp == (int16_t)fp ? fp : UNWIND_FP_LOST;
    return row;
}

static struct unwind_row row_of(const struct cie *cie, const struct state *state)
{
    enum unwind_rule rule = state->cfa_register == cie->registers->sp   ? UNWIND_SP
                            : state->cfa_register == cie->registers->fp ? UNWIND_FP
                                                                        : UNWIND_NONE;
    int64_t fp = state->fp == SAVED_UNDEFINED ? SAVED_NOWHERE : state->fp;
    if (state->return_address == SAVED_UNDEFINED)
        return (struct unwind_row){.rule = UNWIND_END};
    if (cie->registers == &x86_registers)
        return cie->is_signal ? (struct unwind_row){.rule = UNWIND_SIGNAL} : x86_row_of(state, rule, fp);
    return rule == UNWIND_NONE ? (struct unwind_row){.rule = UNWIND_NONE}
                               : unwind_row_arm64(rule, state->cfa_offset, fp, state->return_address);
}

static void advance(struct machine *machine, uint64_t bytes)
{
    bytes = MIN(bytes, machine->code.high - machine->code.low);
    if (bytes)
        unwind_rows_add(machine->rows, machine->code.low, row_of(machine->cie, &machine->state));
    machine->code.low += bytes;
}

static void save(struct machine *machine, uint64_t number, int64_t where)
{
    if (number == machine->cie->registers->fp)
        machine->state.fp = where;
    else if (number == machine->cie->registers->return_address)
        machine->state.return_address = where;
}

static void restore(struct machine *machine, uint64_t number)
{
    const struct state *initial = &machine->cie->initial;
    save(machine, number, number == machine->cie->registers->fp ? initial->fp : initial->return_address);
}

/* Steps over these bytes if they come next. */
static bool takes(struct cursor *cursor, const uint8_t *bytes, size_t size)
{
    struct cursor rest = *cursor, head = cursor_take(&rest, size);
    bool found = !head.bad && memcmp(head.data + head.at, bytes, size) == 0;
    *cursor = found ? rest : *cursor;
    return found;
}
#define TAKES(cursor, ...)                                                                                   \
    takes(cursor, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Code that aligns its stack pointer keeps the old one in its frame. */
static bool read_saved(struct cursor expression, struct unwind_row *row)
{
    uint64_t base = cursor_number(&expression, 1) - DW_OP_breg0, index = 0;
    int64_t at = cursor_leb(&expression, true);
    while (index < X86_REGISTERS &&
           !TAKES(&expression, DW_OP_breg0 + index, 0, DW_OP_lit8, DW_OP_mul, DW_OP_plus))
        index++;
    bool loads = TAKES(&expression, DW_OP_deref);
    int64_t beyond = TAKES(&expression, DW_OP_plus_uconst) ? cursor_leb(&expression, false) : 0;
    *row = (struct unwind_row){.rule = UNWIND_SAVED,
                               .saved_at = at,
                               .beyond = beyond,
                               .base = base,
                               .index = index < X86_REGISTERS ? index : X86_SP};
    return loads && !expression.bad && !cursor_more(&expression) && row->base == base &&
           row->saved_at == at && row->beyond == beyond;
}

/* The other that is understood is the linkers' own for the PLT. Where it pushes at another byte than the
 * 11th, as it does for indirect branch tracking, the push is too rare to matter. */
static void define_by_expression(struct state *state, struct cursor expression)
{
    state->cfa_offset = 8;
    if (TAKES(&expression, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and))
        state->cfa_register = TAKES(&expression, DW_OP_lit11) ? REGISTER_PLT : x86_registers.sp;
    else
        state->cfa_register = read_saved(expression, &state->saved) ? REGISTER_SAVED : REGISTER_UNKNOWN;
}

static int64_t read_offset(const struct machine *machine, struct cursor *program, bool is_signed)
{
    return cursor_leb(program, is_signed) * machine->cie->data_factor;
}

/* The instructions whose first operand is a register. False for any other. */
static bool step_with_register(struct machine *machine, uint8_t operation, struct cursor *program)
{
    uint64_t number = cursor_leb(program, false);
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        save(machine, number, read_offset(machine, program, operation == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_restore_extended:
        restore(machine, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        save(machine, number, operation == DW_CFA_undefined ? SAVED_UNDEFINED : SAVED_NOWHERE);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        cursor_leb(program, false);
        save(machine, number, SAVED_UNKNOWN);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        struct cursor expression = cursor_take(program, cursor_leb(program, false));
        bool at_fp =
            operation == DW_CFA_expression && TAKES(&expression, DW_OP_breg6, 0) && !cursor_more(&expression);
        save(machine, number, at_fp ? SAVED_AT_FP : SAVED_UNKNOWN);
        return true;
    }
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        machine->state.cfa_offset = operation == DW_CFA_def_cfa ? (int64_t)cursor_leb(program, false)
                                                                : read_offset(machine, program, true);
        /* fall through */
    case DW_CFA_def_cfa_register:
        machine->state.cfa_register = number < REGISTER_PLT ? number : REGISTER_UNKNOWN;
        return true;
    default:
        return false;
    }
}

static bool step(struct machine *machine, struct cursor *program)
{
    uint8_t operation = cursor_number(program, 1), operand = operation & 0x3f;
    switch (operation & 0xc0 ? operation & 0xc0 : operation) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc:
        advance(machine, operand * machine->cie->code_factor);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine,
                cursor_number(program, 1 << (operation - DW_CFA_advance_loc1)) * machine->cie->code_factor);
        return true;
    case DW_CFA_offset:
        save(machine, operand, read_offset(machine, program, false));
        return true;
    case DW_CFA_restore:
        restore(machine, operand);
        return true;
    case DW_CFA_remember_state:
        if (machine->depth == REMEMBERED_MAX)
            return false;
        machine->remembered[machine->depth++] = machine->state;
        return true;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            return false;
        machine->state = machine->remembered[--machine->depth];
        return true;
    case DW_CFA_def_cfa_offset:
        machine->state.cfa_offset = cursor_leb(program, false);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        machine->state.cfa_offset = read_offset(machine, program, true);
        return true;
    case DW_CFA_def_cfa_expression:
        define_by_expression(&machine->state, cursor_take(program, cursor_leb(program, false)));
        return true;
    case CFA_NEGATE_RA_STATE_WITH_PC:
    case CFA_NEGATE_RA_STATE:
        return machine->cie->registers == &arm64_registers;
    case DW_CFA_GNU_args_size:
        cursor_leb(program, false);
        return true;
    default:
        return step_with_register(machine, operation, program);
    }
}

static bool run(struct machine *machine, struct cursor program)
{
    while (cursor_more(&program))
        if (!step(machine, &program))
            return false;
    return !program.bad;
}

static uint64_t read_pointer(const struct cfi_section *section, struct cursor *cursor, uint8_t encoding)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? section->address + cursor->at : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_number(cursor, 8);
    case DW_EH_PE_udata4:
        return base + cursor_number(cursor, 4);
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_number(cursor, 4);
    default:
        cursor->bad = true;
        return 0;
    }
}

/* Steps over one entry. Returns its body, and in *id the field that tells a CIE from an FDE. */
static struct cursor take_entry(const struct cfi_section *section, struct cursor *all, uint64_t *id)
{
    uint64_t length = cursor_number(all, 4);
    bool wide = length == UINT32_MAX;
    struct cursor body = cursor_take(all, wide ? cursor_number(all, 8) : length);
    *id = cursor_number(&body, wide && section->is_debug_frame ? 8 : 4);
    return body;
}

static void read_augmentation(const struct cfi_section *section, const char *letters, struct cursor data,
                              struct cie *cie)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            cie->encoding = cursor_number(&data, 1);
        else if (*letters == 'P')
            read_pointer(section, &data, cursor_number(&data, 1));
        else if (*letters == 'L')
            cursor_number(&data, 1);
    }
}

static bool read_cie(const struct cfi_section *section, uint64_t offset, struct cie *cie)
{
    struct cursor all = cursor_at(section->bytes, offset);
    uint64_t id;
    struct cursor body = take_entry(section, &all, &id);
    uint8_t version = cursor_number(&body, 1);
    const char *augmentation = cursor_string(&body);
    cursor_take(&body, version >= 4 ? 2 : 0); /* sizes of an address and a segment */
    *cie = (struct cie){.registers = section->is_arm64 ? &arm64_registers : &x86_registers,
                        .augmented = *augmentation == 'z',
                        .is_signal = strchr(augmentation, 'S')};
    cie->code_factor = cursor_leb(&body, false);
    cie->data_factor = cursor_leb(&body, true);
    uint64_t return_register = cursor_leb(&body, false);
    if (cie->augmented)
        read_augmentation(section, augmentation, cursor_take(&body, cursor_leb(&body, false)), cie);
    struct machine machine = {.cie = cie};
    bool understood = (cie->augmented || !*augmentation) &&
                      return_register == cie->registers->return_address && run(&machine, body);
    cie->initial = machine.state;
    return understood;
}

static void read_fde(const struct cfi_section *section, const struct cie *cie, struct cursor body,
                     GArray *functions, GArray *rows)
{
    uint64_t low = read_pointer(section, &body, cie->encoding);
    uint64_t high = low + read_pointer(section, &body, cie->encoding & 0x0f);
    cursor_take(&body, cie->augmented ? cursor_leb(&body, false) : 0);
    if (body.bad || low == 0 || high <= low || high > UINT32_MAX) /* 0: the linker discarded it */
        return;
    if (functions)
        ranges_add(functions, low, high);
    if (!rows)
        return;
    struct machine machine = {.cie = cie, .code = {low, high}, .state = cie->initial, .rows = rows};
    if (run(&machine, body))
        advance(&machine, UINT64_MAX);
    unwind_rows_add(rows, machine.code.low, (struct unwind_row){.rule = UNWIND_NONE});
}

void cfi_read(const struct cfi_section *section, GArray *functions, GArray *rows)
{
    struct cie cie;
    uint64_t cie_offset = UINT64_MAX;
    bool understood = false;
    for (struct cursor all = section->bytes; cursor_more(&all);) {
        uint64_t id;
        struct cursor body = take_entry(section, &all, &id);
        if (body.bad || (section->is_debug_frame ? (uint32_t)id == UINT32_MAX : id == 0))
            continue;
        uint64_t offset = section->is_debug_frame ? id : body.at - 4 - id;
        if (offset != cie_offset)
            understood = read_cie(section, cie_offset = offset, &cie);
        if (understood)
            read_fde(section, &cie, body, functions, rows);
    }
}
