#include "daemon/symbols/reader/prove.h"

#include "daemon/symbols/reader/instructions.h"

#define SEMAPHORE_SIZE 2
#define NEIGHBOURS 16

/* Go's table hides the linker's symbols from the symtab, so they are a source of their own. */
static void add_linker_symbols(const struct binary *binary, GArray *extents)
{
    struct cursor table = elf_section_bytes(elf_section_of_type(binary->elf, SHT_SYMTAB));
    for (Elf64_Sym symbol; table.size - table.at >= sizeof(symbol); table.at += sizeof(symbol)) {
        memcpy(&symbol, table.data + table.at, sizeof(symbol));
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
            ranges_add(extents, symbol.st_value, symbol.st_value + symbol.st_size);
    }
}

/* Only from the file that is mapped, never from a debug file. */
static const struct range *extent_at(struct binary *binary, uint64_t address)
{
    if (!binary->extents) {
        binary->extents = array_new(struct range);
        binary_read_frames(binary, binary->extents, NULL);
        if (binary->has_go_table)
            add_linker_symbols(binary, binary->extents);
        addresses_unique(binary->extents);
    }
    return ranges_find(binary->extents, address);
}

static const struct instruction *instruction_at(GArray *instructions, uint64_t address)
{
    const struct instruction *instruction = ranges_find(instructions, address);
    return instruction && instruction->code.low == address ? instruction : NULL;
}

static GArray *decode_through(const struct binary *binary, uint64_t start, uint64_t address)
{
    return instructions_decode(binary,
                               (struct range){start, address + binary->processor->longest_instruction});
}

/* The nearest start of a function or section at or before the address, which lies in a section. */
static uint64_t known_start(const struct binary *binary, const struct symtab *symtab, uint64_t address)
{
    const struct range *section = ranges_find(binary->code, address);
    const struct symbol *function = ranges_find(symtab->functions, address);
    while (function && function->is_gap && function->code.low > section->low)
        function = ranges_find(symtab->functions, function->code.low - 1);
    return function ? function->code.low : section->low;
}

enum verdict {
    CONTRADICTS = -2, /* outweighs the other witness */
    SILENT = 0,
    CONFIRMS = 1,
};

/* Whether an instruction ends just before `address`, and the last one that is no padding goes elsewhere. */
static enum verdict ends_before(const struct binary *binary, uint64_t start, uint64_t address,
                                enum verdict if_it_runs_on)
{
    g_autoptr(GArray) code = decode_through(binary, start, address - 1);
    const struct instruction *last = ranges_find(code, address - 1);
    if (!last)
        return SILENT;
    if (last->code.high != address)
        return CONTRADICTS;
    while (last->is_nop && last->code.low > start)
        last--;
    return last->flow != FLOW_NEXT || last->is_nop ? CONFIRMS : if_it_runs_on;
}

/* Without a second table, the code is the witness: what comes before ends where the function is said to
 * start, and the function where it is said to end. */
static bool code_confirms(const struct binary *binary, const struct symtab *symtab, struct range function)
{
    const struct range *section = ranges_find(binary->code, function.low);
    enum verdict before =
        !section || section->low == function.low
            ? CONFIRMS
            : ends_before(binary, known_start(binary, symtab, function.low - 1), function.low, CONTRADICTS);
    return before + ends_before(binary, function.low, function.high, SILENT) > 0;
}

static int fit_of(const struct binary *binary, const struct symtab *symtab, struct symbol *function)
{
    if (!function->fit && !function->is_gap)
        function->fit = code_confirms(binary, symtab, function->code) ? 1 : -1;
    return function->fit;
}

/* One function in a hundred fits the code by chance, but a table that is wrong is so for its neighbours too.
 * Those from another table say nothing about it. */
static bool neighbours_confirm(const struct binary *binary, const struct symtab *symtab, uint64_t address)
{
    guint index = addresses_count_upto(symtab->functions, address);
    int balance = 0;
    for (guint i = index - MIN(index, NEIGHBOURS); i < MIN(index + NEIGHBOURS, symtab->functions->len); i++) {
        struct symbol *neighbour = &g_array_index(symtab->functions, struct symbol, i);
        if (symtab_is_from_go_table(binary, neighbour->code.low) == symtab_is_from_go_table(binary, address))
            balance += fit_of(binary, symtab, neighbour);
    }
    return balance > 0;
}

/* Assembly may have several entries under one unwind entry. Only the file's own symbols are believed in that.
 */
static bool extent_confirms(struct binary *binary, struct range extent, struct range function)
{
    if (extent.low == function.low && extent.high == function.high)
        return true;
    const struct symbol *own = ranges_find(symtab_get(binary, false)->functions, function.low);
    if (extent.low == function.low)
        return !binary->has_go_table || function.high <= extent.high;
    if (binary->has_go_table || !own || own->is_gap || own->code.low != function.low)
        return false;
    g_autoptr(GArray) code =
        decode_through(binary, MIN(extent.low, function.low), MAX(extent.low, function.low));
    return instruction_at(code, MAX(extent.low, function.low));
}

static const char *find_start(struct binary *binary, const struct symtab *symtab, struct claim claim,
                              uint64_t *start)
{
    struct symbol *function = ranges_find(symtab->functions, claim.address);
    if (!function || !ranges_find(binary->code, claim.address))
        return "it is not in the file's code";
    const struct range *extent = extent_at(binary, claim.address);
    *start = function->is_gap && extent ? extent->low : known_start(binary, symtab, claim.address);
    /* A mark's note and a return address come from no table, so the decoding itself is the second source. */
    if (function->is_gap)
        return claim.site == SITE_MARK || claim.site == SITE_AFTER_CALL ? NULL : "no function is known there";
    if (extent && !extent_confirms(binary, *extent, function->code))
        return "the file's tables disagree on where its function lies, as with a stale debug file";
    if (!extent &&
        !(fit_of(binary, symtab, function) > 0 && neighbours_confirm(binary, symtab, claim.address)))
        return "its function has no unwind entry, and the code does not start and end where the symbols say";
    return NULL;
}

static const char *check_site(const struct instruction *instruction, uint64_t start, enum probe_site site)
{
    if (!instruction)
        return "decoding from the start of its function finds no instruction that begins there";
    if (instruction->is_retried)
        return "it is between an exclusive load and its store, which a probe would make fail for ever";
    if (!instruction->takes_probe)
        return "the kernel cannot probe the instruction there";
    bool is_first = instruction->code.low == start;
    if (site == SITE_ENTRY && !is_first)
        return "no function starts there";
    if (site == SITE_RETURN && instruction->flow != FLOW_RETURN)
        return "the instruction there is not a return";
    if (site == SITE_AFTER_CALL && (is_first || instruction[-1].flow != FLOW_CALL))
        return "no call returns there";
    return site == SITE_MARK && !instruction->is_nop ? "the instruction there is not a mark's nop" : NULL;
}

/* The kernel adds 1 to it, whatever it is. */
static bool is_semaphore(const struct binary *binary, const struct symtab *symtab, uint64_t address)
{
    bool writable = false;
    array_foreach(Elf64_Phdr, segment, binary->segments)
        writable |= (segment->p_flags & PF_W) && address - segment->p_vaddr < segment->p_filesz;
    Elf_Scn *section = elf_section_named(binary->elf, ".probes");
    const Elf64_Shdr *probes = section ? elf64_getshdr(section) : NULL;
    const struct symbol *variable = ranges_find(symtab->variables, address);
    return writable && address % SEMAPHORE_SIZE == 0 &&
           ((probes && address - probes->sh_addr < probes->sh_size) ||
            (variable && variable->code.low == address && strstr(variable->raw, "semaphore")));
}

int prove(struct binary *binary, struct claim claim, struct proof *proof, struct error *error)
{
    /* The address may have come from a debug file, but a proof is no reason to fetch one. */
    const struct symtab *symtab = symtab_get(binary, binary->debug_searched);
    uint64_t start;
    const char *objection = find_start(binary, symtab, claim, &start);
    if (objection)
        return error_set(error, -ENOTSUP, "%s", objection);
    g_autoptr(GArray) code = decode_through(binary, start, claim.address);
    const struct instruction *instruction = instruction_at(code, claim.address);
    objection = check_site(instruction, start, claim.site);
    if (objection)
        return error_set(error, -ENOTSUP, "%s", objection);
    if (claim.semaphore && !is_semaphore(binary, symtab, claim.semaphore))
        return error_set(
            error, -ENOTSUP,
            "its semaphore is neither in the section .probes nor an initialised variable of that name");
    *proof = (struct proof){g_bytes_new(binary_bytes(binary, start).data, instruction->code.high - start),
                            start,
                            instruction->target,
                            instruction->emulated,
                            instruction->flow == FLOW_CALL,
                            instruction->is_long_nop};
    return 0;
}
