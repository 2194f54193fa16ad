#include "daemon/symbols/reader/go_table.h"

#define WORD UINT64_C(8)

/* Where the table's header has its base address, until Go 1.25. */
#define HEADER_TEXT (3 * WORD)

/* Fields of the runtime's moduledata, which starts with the address of the table. */
#define MODULE_MIN_PC (20 * WORD)
#define MODULE_MAX_PC (21 * WORD)
#define MODULE_TEXT (22 * WORD)

struct pointer {
    uint64_t address, value;
};

static void add_relocations(const struct binary *binary, struct cursor entries, GArray *pointers)
{
    struct cursor symbols = elf_section_bytes(elf_section_of_type(binary->elf, SHT_DYNSYM));
    while (cursor_more(&entries)) {
        uint64_t address = cursor_number(&entries, WORD), info = cursor_number(&entries, WORD);
        struct cursor symbol =
            cursor_at(symbols, ELF64_R_SYM(info) * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value));
        struct pointer pointer = {address, cursor_number(&entries, WORD) + cursor_number(&symbol, WORD)};
        if (ELF64_R_TYPE(info) == binary->processor->relative_relocation ||
            ELF64_R_TYPE(info) == binary->processor->absolute_relocation)
            g_array_append_val(pointers, pointer);
    }
}

/* What the loader writes into a position-independent file, where some linkers leave zeros. Sorted. */
static GArray *relocated_pointers(const struct binary *binary)
{
    GArray *pointers = array_new(struct pointer);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == SHT_RELA && (header->sh_flags & SHF_ALLOC))
            add_relocations(binary, elf_section_bytes(section), pointers);
    }
    addresses_sort(pointers);
    return pointers;
}

static uint64_t pointer_at(const struct binary *binary, GArray *relocated, uint64_t address)
{
    guint count = addresses_count_upto(relocated, address);
    if (count && g_array_index(relocated, struct pointer, count - 1).address == address)
        return g_array_index(relocated, struct pointer, count - 1).value;
    struct cursor bytes = binary_bytes(binary, address);
    return cursor_number(&bytes, WORD);
}

/* The runtime makes the same check when it starts. */
static bool take_module(const struct binary *binary, GArray *relocated, uint64_t module, struct golang *go)
{
    go->text = pointer_at(binary, relocated, module + MODULE_TEXT);
    return pointer_at(binary, relocated, module + MODULE_MIN_PC) == golang_function(go, 0).code.low &&
           pointer_at(binary, relocated, module + MODULE_MAX_PC) ==
               golang_function(go, go->count - 1).code.high;
}

/* The start of .text will not do: an external linker puts the C runtime's code first. */
static bool find_base(const struct binary *binary, uint64_t table, struct golang *go)
{
    g_autoptr(GArray) relocated = relocated_pointers(binary);
    go->text = pointer_at(binary, relocated, table + HEADER_TEXT);
    if (go->text)
        return true;
    array_foreach(struct pointer, pointer, relocated)
        if (pointer->value == table && take_module(binary, relocated, pointer->address, go))
            return true;
    array_foreach(Elf64_Phdr, segment, binary->segments) {
        uint64_t start = (segment->p_vaddr + WORD - 1) & -WORD;
        for (struct cursor data = binary_bytes(binary, start);
             (segment->p_flags & PF_W) && cursor_more(&data);)
            if (cursor_number(&data, WORD) == table &&
                take_module(binary, relocated, start + data.at - WORD, go))
                return true;
    }
    return false;
}

/* The linker decides where the thread's storage has g, and only the code shows it: a load through %fs, with
 * the offset in itself or in the move before it. A shared library has neither. */
static int16_t find_g_words(const struct binary *binary, const struct golang *go)
{
    for (uint64_t i = 0; i < go->count && !go->is_arm64; i++) {
        struct golang_function function = golang_function(go, i);
        if (strcmp(function.name, "runtime.systemstack") != 0)
            continue;
        struct cursor code = binary_bytes(binary, function.code.low);
        for (size_t at = 0; at < function.code.high - function.code.low && at + 10 <= code.size; at++) {
            const uint8_t *bytes = code.data + at;
            bool is_load = bytes[0] == 0x64 && bytes[2] == 0x8b && bytes[4] == 0x25;
            bool is_move = bytes[1] == 0xc7 && bytes[7] == 0x64 && bytes[9] == 0x8b;
            struct cursor number = cursor_at(code, at + (is_load ? 5 : 3));
            int32_t words = (int32_t)cursor_number(&number, 4) / (int32_t)WORD;
            if ((is_load || is_move) && words == (int16_t)words)
                return (int16_t)words;
        }
    }
    return 0;
}

/* An external linker merges the table of a position-independent program into .data.rel.ro. */
bool go_table_find(const struct binary *binary, struct golang *go)
{
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    const uint8_t head[] = {0xff, 0xff, 0xff, 0, 0, binary->processor->alignment, WORD};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Elf_Scn *section = elf_section_named(binary->elf, names[i]);
        struct cursor all = elf_section_bytes(section);
        for (size_t at = 0; at + WORD < all.size; at += WORD)
            if (memcmp(all.data + at + 1, head, sizeof(head)) == 0 &&
                golang_init(go, (struct cursor){.data = all.data + at, .size = all.size - at}, 0) &&
                go->count && find_base(binary, elf64_getshdr(section)->sh_addr + at, go) &&
                go->text <= UINT32_MAX && ranges_find(binary->code, go->text)) {
                go->g_words = find_g_words(binary, go);
                return true;
            }
    }
    return false;
}
