#include "daemon/symbols/reader/infer.h"

#include "daemon/symbols/reader/x86.h"

#define MOST_SWEEPS 8 /* each gets past one more jump backwards */
#define NO_REGISTER X86_REGISTERS

enum action {
    ACTION_NONE,
    ACTION_COPY,  /* to = from + offset */
    ACTION_LOAD,  /* to = the word at from + offset */
    ACTION_STORE, /* the word at to + offset = from */
};

/* An instruction is one or more of these. */
struct step {
    uint64_t address, target;
    int32_t offset;
    uint16_t changed; /* a bit for each register that gets any other value */
    uint8_t action, to, from, flow;
    bool goes_on;          /* to the next */
    struct unwind_row row; /* before it */
};

static const struct unwind_row at_entry = {
    .rule = UNWIND_REGISTER, .inferred = true, .base = X86_SP, .cfa_offset = 8};

#define OLD(name, low)                                                                                       \
    {                                                                                                        \
        X86_REG_R##name, X86_REG_E##name, X86_REG_##name, X86_REG_##low                                      \
    }
#define NEW(name)                                                                                            \
    {                                                                                                        \
        X86_REG_##name, X86_REG_##name##D, X86_REG_##name##W, X86_REG_##name##B                              \
    }

/* DWARF's number for a register, by the first `widths` of its names. */
static uint8_t number_of(unsigned name, size_t widths)
{
    static const uint16_t names[X86_REGISTERS][4] = {OLD(AX, AL),  OLD(DX, DL),  OLD(CX, CL),  OLD(BX, BL),
                                                     OLD(SI, SIL), OLD(DI, DIL), OLD(BP, BPL), OLD(SP, SPL),
                                                     NEW(R8),      NEW(R9),      NEW(R10),     NEW(R11),
                                                     NEW(R12),     NEW(R13),     NEW(R14),     NEW(R15)};
    for (size_t i = 0; i < widths * X86_REGISTERS; i++)
        if (names[i % X86_REGISTERS][i / X86_REGISTERS] == name)
            return i % X86_REGISTERS;
    return NO_REGISTER;
}

static uint8_t register_of(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? number_of(operand->reg, 1) : NO_REGISTER;
}

static uint8_t base_of(const cs_x86_op *operand)
{
    bool is_plain = operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment;
    return is_plain ? number_of(operand->mem.base, 1) : NO_REGISTER;
}

static void add(GArray *steps, const struct decoder *decoder, enum action action, uint8_t to, uint8_t from,
                int64_t offset)
{
    g_array_append_val(steps, ((struct step){.address = decoder->instruction->address,
                                             .offset = (int32_t)offset,
                                             .action = action,
                                             .to = to,
                                             .from = from,
                                             .goes_on = true}));
}

/* False if the instruction is none of those that move an address. */
static bool add_move(GArray *steps, const struct decoder *decoder)
{
    const cs_x86_op *first = &decoder->x86->operands[0], *second = first + 1;
    unsigned id = decoder->instruction->id;
    uint8_t to = register_of(first), from = register_of(second), base = base_of(second);
    if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ) {
        add(steps, decoder, ACTION_STORE, X86_SP, to, -8);
        add(steps, decoder, ACTION_COPY, X86_SP, X86_SP, -8);
    } else if (id == X86_INS_POP || id == X86_INS_POPFQ || id == X86_INS_LEAVE) {
        if (id == X86_INS_LEAVE)
            add(steps, decoder, ACTION_COPY, X86_SP, X86_FP, 0);
        add(steps, decoder, ACTION_COPY, X86_SP, X86_SP, 8);
        add(steps, decoder, ACTION_LOAD, id == X86_INS_LEAVE ? X86_FP : to, X86_SP, -8);
    } else if (to == NO_REGISTER) {
        if (id != X86_INS_MOV || from == NO_REGISTER)
            return false;
        add(steps, decoder, ACTION_STORE, base_of(first), from, first->mem.disp);
    } else if ((id == X86_INS_ADD || id == X86_INS_SUB) && second->type == X86_OP_IMM) {
        add(steps, decoder, ACTION_COPY, to, to, id == X86_INS_ADD ? second->imm : -second->imm);
    } else if (id == X86_INS_MOV && from != NO_REGISTER) {
        add(steps, decoder, ACTION_COPY, to, from, 0);
    } else if ((id == X86_INS_MOV || id == X86_INS_LEA) && base != NO_REGISTER) {
        add(steps, decoder, id == X86_INS_LEA ? ACTION_COPY : ACTION_LOAD, to, base, second->mem.disp);
    } else {
        return false;
    }
    return true;
}

/* A call is taken to change nothing that its caller still needs. */
static void add_other(GArray *steps, const struct decoder *decoder)
{
    const cs_x86_op *target = &decoder->x86->operands[0];
    enum flow flow = decoder_flow(decoder);
    struct step step = {.address = decoder->instruction->address,
                        .target = flow == FLOW_JUMP && target->type == X86_OP_IMM ? target->imm : 0,
                        .flow = flow,
                        .goes_on = flow == FLOW_JUMP ? decoder->instruction->id != X86_INS_JMP
                                                     : flow == FLOW_NEXT || flow == FLOW_CALL ||
                                                           decoder->instruction->id == X86_INS_SYSCALL};
    cs_regs read, written;
    uint8_t reads, writes = 0;
    if (flow == FLOW_NEXT && decoder->instruction->id != X86_INS_INVALID)
        cs_regs_access(decoder->handle, decoder->instruction, read, &reads, written, &writes);
    for (uint8_t i = 0; i < writes; i++)
        step.changed |= 1 << number_of(written[i], 4);
    g_array_append_val(steps, step);
}

static GArray *steps_of(const struct binary *binary, struct range code)
{
    GArray *steps = array_new(struct step);
    auto_decoder decoder = decoder_for(binary, code);
    while (decoder.left) {
        if (!decoder_next(&decoder)) {
            g_array_append_val(steps, ((struct step){.address = decoder.next++}));
            decoder.bytes++;
            decoder.left--;
        } else if (!add_move(steps, &decoder)) {
            add_other(steps, &decoder);
        }
    }
    return steps;
}

static struct unwind_row saved(struct unwind_row row, uint8_t base, int64_t at, int64_t beyond)
{
    row = (struct unwind_row){.rule = UNWIND_SAVED,
                              .inferred = true,
                              .base = base,
                              .index = X86_SP,
                              .saved_at = at,
                              .beyond = beyond,
                              .fp_offset = row.fp_offset};
    return row.saved_at == at && row.beyond == beyond ? row : (struct unwind_row){0};
}

static struct unwind_row cfa_before(const struct step *step, struct unwind_row row)
{
    bool is_saved = row.rule == UNWIND_SAVED;
    if (step->changed >> row.base & 1)
        return (struct unwind_row){0};
    if (step->action == ACTION_NONE || step->to != row.base)
        return row;
    if (step->action == ACTION_LOAD)
        return is_saved ? (struct unwind_row){0} : saved(row, step->from, step->offset, row.cfa_offset);
    if (step->action == ACTION_COPY && is_saved)
        return saved(row, step->from, (int64_t)row.saved_at + step->offset, row.beyond);
    if (step->action == ACTION_STORE && (!is_saved || row.saved_at != step->offset))
        return row;
    row.cfa_offset = is_saved ? row.beyond : (int32_t)((int64_t)row.cfa_offset + step->offset);
    row.rule = step->from == NO_REGISTER ? UNWIND_NONE : UNWIND_REGISTER;
    row.base = step->from;
    row.index = 0;
    return row;
}

static struct unwind_row row_before(const struct step *step, struct unwind_row after)
{
    struct unwind_row row = after.rule ? cfa_before(step, after) : after;
    bool stores = step->action == ACTION_STORE;
    int64_t slot = (int64_t)step->offset - row.cfa_offset;
    bool in_frame =
        row.rule == UNWIND_REGISTER && row.base == (stores ? step->to : step->from) && slot == (int16_t)slot;
    if (stores && step->from == X86_FP && in_frame && slot == row.fp_offset)
        row.fp_offset = 0;
    else if (!row.fp_offset &&
             (step->changed >> X86_FP & 1 || (step->action && !stores && step->to == X86_FP)))
        row.fp_offset = step->action == ACTION_LOAD && in_frame ? slot : UNWIND_FP_LOST;
    return row.rule ? row : (struct unwind_row){0};
}

/* A jump out of the code is a tail call. */
static struct unwind_row row_at_target(GArray *steps, struct range code, const struct step *step)
{
    if (step->target < code.low || step->target >= code.high)
        return at_entry;
    guint index = addresses_count_upto(steps, step->target - 1);
    const struct step *target = index < steps->len ? &g_array_index(steps, struct step, index) : NULL;
    return target && target->address == step->target ? target->row : (struct unwind_row){0};
}

static bool sweep(GArray *steps, struct range code)
{
    bool learnt = false;
    const struct step *next = &(struct step){0};
    for (guint i = steps->len; i-- > 0; next = &g_array_index(steps, struct step, i)) {
        struct step *step = &g_array_index(steps, struct step, i);
        if (step->row.rule)
            continue;
        /* After a call that never returns, another function starts. */
        bool ends = step->flow == FLOW_CALL && next->flow != FLOW_RETURN &&
                    memcmp(&next->row, &at_entry, sizeof(at_entry)) == 0;
        if (step->flow == FLOW_RETURN)
            step->row = at_entry;
        else if (step->goes_on && !ends)
            step->row = row_before(step, next->row);
        if (!step->row.rule && step->flow == FLOW_JUMP)
            step->row = row_at_target(steps, code, step);
        learnt |= step->row.rule;
    }
    return learnt;
}

void infer_rows(const struct binary *binary, struct range code, GArray *rows)
{
    g_autoptr(GArray) steps = steps_of(binary, code);
    for (int i = 0; i < MOST_SWEEPS && sweep(steps, code); i++)
        continue;
    const struct step *last = &(struct step){0};
    array_foreach(struct step, step, steps) {
        if (step->address != last->address && memcmp(&step->row, &last->row, sizeof(step->row)) != 0)
            unwind_rows_add(rows, step->address, step->row);
        last = step->address != last->address ? step : last;
    }
    unwind_rows_add(rows, code.high, (struct unwind_row){.rule = UNWIND_NONE});
}
