/* Reads x86-64 instructions. */
#include "daemon/symbols/reader/x86.h"

#define GO_STACK_CHECK_MAX_INSTRUCTIONS 7
#define GO_STACK_GUARD_OFFSET 16

struct decoder decoder_for(const struct binary *binary, struct range code)
{
    struct cursor bytes = binary_bytes(binary, code.low);
    struct decoder decoder = {
        .bytes = bytes.data, .left = MIN(bytes.size, code.high - code.low), .next = code.low};
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder.handle) != CS_ERR_OK)
        g_error("capstone does not know x86-64");
    cs_option(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoder.instruction = cs_malloc(decoder.handle);
    decoder.x86 = &decoder.instruction->detail->x86;
    return decoder;
}

/* The length of an instruction in the VEX or EVEX encoding, or 0. capstone lacks many of AVX-512, but all
 * have the same form: a prefix, an opcode, operands, and for some an immediate byte. */
static size_t vector_length(const uint8_t *bytes, size_t size)
{
    struct cursor cursor = {.data = bytes, .size = size};
    uint8_t escape = cursor_number(&cursor, 1);
    if (escape != 0xc5 && escape != 0xc4 && escape != 0x62)
        return 0;
    uint32_t prefix = cursor_number(&cursor, escape == 0xc5 ? 1 : escape == 0xc4 ? 2 : 3);
    unsigned map = escape == 0xc5 ? 1 : prefix & (escape == 0xc4 ? 0x1f : 7);
    uint8_t opcode = cursor_number(&cursor, 1);
    if (map == 1 && opcode == 0x77) /* vzeroupper */
        return cursor.bad ? 0 : cursor.at;
    uint8_t operands = cursor_number(&cursor, 1), mode = operands >> 6, base = operands & 7;
    if (mode != 3 && base == 4)
        base = cursor_number(&cursor, 1) & 7;
    cursor_take(&cursor, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    cursor_take(&cursor, map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
                                                   (opcode >= 0xc4 && opcode <= 0xc6))));
    return cursor.bad || map < 1 || map > 3 ? 0 : cursor.at;
}

bool decoder_next(struct decoder *decoder)
{
    size_t length = vector_length(decoder->bytes, decoder->left);
    if (!length)
        return decoder->left && cs_disasm_iter(decoder->handle, &decoder->bytes, &decoder->left,
                                               &decoder->next, decoder->instruction);
    cs_insn *instruction = decoder->instruction;
    *instruction =
        (cs_insn){.address = decoder->next, .bytes = {*decoder->bytes}, .detail = instruction->detail};
    memset(instruction->detail, 0, sizeof(*instruction->detail));
    decoder->bytes += length;
    decoder->left -= length;
    decoder->next += length;
    return true;
}

static bool is(const struct decoder *decoder, x86_insn_group group)
{
    const cs_detail *detail = decoder->instruction->detail;
    return memchr(detail->groups, group, detail->groups_count);
}

/* The kernel refuses LOCK and most segment prefixes, and some kernels run a probed vector instruction as
 * the plain one with the same opcode. */
static bool takes_probe(const struct decoder *decoder)
{
    static const uint8_t refused[] = {0xf0, 0x26, 0x2e, 0x36, 0x3e},
                         others[] = {0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    const cs_insn *instruction = decoder->instruction;
    if (instruction->id == X86_INS_INVALID || instruction->id == X86_INS_HLT || is(decoder, X86_GRP_INT))
        return false;
    const uint8_t *byte = instruction->bytes;
    while (byte + 1 < instruction->bytes + instruction->size && memchr(others, *byte, sizeof(others)))
        byte++;
    return !memchr(refused, *byte, sizeof(refused));
}

/* Linux 6.18 turns any probed nop of five bytes into a call, which overwrites the red zone and leads to a
 * page that a forked child lacks. Later versions do so to one of ten. */
static bool is_long_nop(const cs_insn *instruction)
{
    return instruction->id == X86_INS_NOP && (instruction->size == 5 || instruction->size == 10);
}

/* The one-byte nop, a push of a register, and direct jumps and calls. Longer nops came only with Linux 6.16.
 */
static bool is_emulated(const uint8_t *bytes)
{
    bool is_push = (bytes[bytes[0] == 0x41] & 0xf8) == 0x50;
    bool is_conditional = (bytes[0] & 0xf0) == 0x70 || (bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80);
    return is_push || is_conditional || bytes[0] == 0x90 || bytes[0] == 0xe8 || bytes[0] == 0xe9 ||
           bytes[0] == 0xeb;
}

static bool is_jump(const struct decoder *decoder)
{
    return is(decoder, X86_GRP_JUMP) || (is(decoder, X86_GRP_BRANCH_RELATIVE) && !is(decoder, X86_GRP_CALL));
}

enum flow decoder_flow(const struct decoder *decoder)
{
    const cs_x86_op *target = &decoder->x86->operands[0];
    unsigned id = decoder->instruction->id;
    if (is(decoder, X86_GRP_CALL))
        return FLOW_CALL;
    if (is(decoder, X86_GRP_RET))
        return FLOW_RETURN;
    if (is_jump(decoder))
        return target->type == X86_OP_IMM || (target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP)
                   ? FLOW_JUMP
                   : FLOW_COMPUTED_JUMP;
    return is(decoder, X86_GRP_INT) || id == X86_INS_HLT || id == X86_INS_UD2 ? FLOW_TRAP : FLOW_NEXT;
}

static GArray *decode_all(const struct binary *binary, struct range code)
{
    GArray *instructions = array_new(struct instruction);
    auto_decoder decoder = decoder_for(binary, code);
    const cs_x86_op *target = &decoder.x86->operands[0];
    for (x86_reg sum = X86_REG_INVALID; decoder_next(&decoder);) {
        struct instruction instruction = {
            .code = {decoder.instruction->address, decoder.next},
            .target = (is_jump(&decoder) || is(&decoder, X86_GRP_CALL)) && target->type == X86_OP_IMM
                          ? target->imm
                          : 0,
            .flow = decoder_flow(&decoder),
            .is_nop = decoder.instruction->id == X86_INS_NOP,
            .is_pause = decoder.instruction->id == X86_INS_PAUSE,
            .is_conditional = is_jump(&decoder) && decoder.instruction->id != X86_INS_JMP,
            .may_take_long =
                decoder.x86->prefix[0] == X86_PREFIX_REP || decoder.x86->prefix[0] == X86_PREFIX_REPNE,
            .is_switch = is_jump(&decoder) && target->type == X86_OP_REG && target->reg == sum,
            .is_long_nop = is_long_nop(decoder.instruction),
            .takes_probe = takes_probe(&decoder),
            .emulated = is_emulated(decoder.instruction->bytes)};
        g_array_append_val(instructions, instruction);
        sum = decoder.instruction->id == X86_INS_ADD && target->type == X86_OP_REG ? target->reg
                                                                                   : X86_REG_INVALID;
    }
    return instructions;
}

static bool may_pause(struct cursor bytes)
{
    return memmem(bytes.data, bytes.size, "\xf3\x90", 2);
}

static uint64_t after_go_stack_check(const struct binary *binary, struct range code)
{
    auto_decoder decoder = decoder_for(binary, code);
    bool compared = false;
    for (int i = 0; i < GO_STACK_CHECK_MAX_INSTRUCTIONS && decoder_next(&decoder); i++) {
        if (compared && decoder.instruction->id == X86_INS_JBE)
            return decoder.next;
        const cs_x86_op *left = &decoder.x86->operands[0], *right = &decoder.x86->operands[1];
        compared = decoder.instruction->id == X86_INS_CMP && left->type == X86_OP_REG &&
                   (left->reg == X86_REG_RSP || right->mem.base == X86_REG_R14) &&
                   right->type == X86_OP_MEM && right->mem.disp == GO_STACK_GUARD_OFFSET;
    }
    return code.low;
}

static GArray *code_addresses_taken(const struct binary *binary, struct range code)
{
    GArray *addresses = array_new(uint64_t);
    auto_decoder decoder = decoder_for(binary, code);
    const cs_x86_op *source = &decoder.x86->operands[1];
    while (decoder_next(&decoder)) {
        uint64_t address = 0;
        if (decoder.instruction->id == X86_INS_LEA && source->mem.base == X86_REG_RIP)
            address = decoder.next + source->mem.disp;
        else if (decoder.instruction->id == X86_INS_MOV && source->type == X86_OP_IMM &&
                 elf64_getehdr(binary->elf)->e_type == ET_EXEC)
            address = source->imm;
        if (address && ranges_find(binary->code, address))
            g_array_append_val(addresses, address);
    }
    addresses_unique(addresses);
    return addresses;
}

const struct processor x86_processor = {
    .name = "x86-64",
    .machine = EM_X86_64,
    .longest_instruction = 15,
    .alignment = 1,
    .relative_relocation = R_X86_64_RELATIVE,
    .absolute_relocation = R_X86_64_64,
    .at_entry = {.rule = UNWIND_SP, .cfa_offset = 8},
    .decode = decode_all,
    .may_pause = may_pause,
    .after_go_stack_check = after_go_stack_check,
    .code_addresses_taken = code_addresses_taken,
};
