#include "daemon/gpu/decoder/object.h"

#include "daemon/symbols/reader/ranges.h"
#include "daemon/symbols/reader/sections.h"

#define MACHINE_MASK 0xff

/* By EF_AMDGPU_MACH. The object's own word is taken, since a wrong ISA decodes to plausible nonsense. */
static const char *const machines[MACHINE_MASK + 1] = {
    [0x20] = "600",         [0x21] = "601",       [0x22] = "700",          [0x23] = "701",
    [0x24] = "702",         [0x25] = "703",       [0x26] = "704",          [0x28] = "801",
    [0x29] = "802",         [0x2a] = "803",       [0x2b] = "810",          [0x2c] = "900",
    [0x2d] = "902",         [0x2e] = "904",       [0x2f] = "906",          [0x30] = "908",
    [0x31] = "909",         [0x32] = "90c",       [0x33] = "1010",         [0x34] = "1011",
    [0x35] = "1012",        [0x36] = "1030",      [0x37] = "1031",         [0x38] = "1032",
    [0x39] = "1033",        [0x3a] = "602",       [0x3b] = "705",          [0x3c] = "805",
    [0x3d] = "1035",        [0x3e] = "1034",      [0x3f] = "90a",          [0x40] = "940",
    [0x41] = "1100",        [0x42] = "1013",      [0x43] = "1150",         [0x44] = "1103",
    [0x45] = "1036",        [0x46] = "1101",      [0x47] = "1102",         [0x48] = "1200",
    [0x4a] = "1151",        [0x4b] = "941",       [0x4c] = "942",          [0x4e] = "1201",
    [0x4f] = "950",         [0x51] = "9-generic", [0x52] = "10-1-generic", [0x53] = "10-3-generic",
    [0x54] = "11-generic",  [0x55] = "1152",      [0x58] = "1153",         [0x59] = "12-generic",
    [0x5f] = "9-4-generic",
};

static bool fits(const struct gpu_object *object, uint64_t offset, uint64_t size)
{
    return offset <= object->size && size <= object->size - offset;
}

static bool read_segments(struct gpu_object *object, const GElf_Ehdr *header)
{
    object->low = header->e_phnum ? UINT64_MAX : 0;
    for (int i = 0; i < header->e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(object->elf, i, &segment) || !fits(object, segment.p_offset, segment.p_filesz))
            return false;
        if (segment.p_type != PT_LOAD)
            continue;
        object->low = MIN(object->low, segment.p_vaddr);
        object->high = MAX(object->high, segment.p_vaddr + segment.p_memsz);
    }
    return true;
}

/* Through the symbol's section, which also serves an unlinked object that has no segments. */
static const uint8_t *code_of(const struct gpu_object *object, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(object->elf, symbol->st_shndx), &section) ||
        !fits(object, section.sh_offset, section.sh_size))
        return NULL;
    uint64_t start = symbol->st_value - section.sh_addr;
    if (start > section.sh_size || symbol->st_size > section.sh_size - start)
        return NULL;
    return (const uint8_t *)object->copy + section.sh_offset + start;
}

/* A kernel is a function with a descriptor, the symbol NAME.kd. */
static void mark_kernels(GArray *functions, GHashTable *names)
{
    array_foreach(struct gpu_function, function, functions) {
        g_autofree char *descriptor = g_strconcat(function->symbol, ".kd", NULL);
        function->is_kernel = g_hash_table_contains(names, descriptor);
    }
}

static bool read_functions(struct gpu_object *object)
{
    GElf_Shdr header;
    Elf_Scn *table =
        elf_section_of_type(object->elf, SHT_SYMTAB) ?: elf_section_of_type(object->elf, SHT_DYNSYM);
    Elf_Data *data = elf_getdata(table, NULL);
    if (!data || !gelf_getshdr(table, &header))
        return false;

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        char *name = elf_strptr(object->elf, header.sh_link, symbol.st_name);
        if (!name)
            return false;
        g_hash_table_add(names, name);
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        struct gpu_function function = {symbol.st_value, symbol.st_size, name, code_of(object, &symbol),
                                        false};
        if (!function.code)
            return false;
        g_array_append_val(object->functions, function);
    }
    mark_kernels(object->functions, names);
    addresses_sort(object->functions);
    return true;
}

int gpu_object_open(GBytes *bytes, struct gpu_object *object, struct error *error)
{
    object->size = g_bytes_get_size(bytes);
    object->copy = g_memdup2(g_bytes_get_data(bytes, NULL), object->size);
    object->functions = g_array_new(FALSE, FALSE, sizeof(struct gpu_function));
    elf_version(EV_CURRENT);
    object->elf = elf_memory(object->copy, object->size);

    GElf_Ehdr header;
    if (!gelf_getehdr(object->elf, &header) || header.e_machine != EM_AMDGPU)
        return error_set(error, -ENOEXEC, "is not AMD GPU machine code");
    unsigned machine = header.e_flags & MACHINE_MASK;
    if (machines[machine])
        g_snprintf(object->arch, sizeof(object->arch), "gfx%s", machines[machine]);
    else
        g_snprintf(object->arch, sizeof(object->arch), "unknown-0x%x", machine);
    object->linked = header.e_type != ET_REL;
    if (!fits(object, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize) ||
        !read_segments(object, &header))
        return error_set(error, -EBADMSG, "is truncated");
    if (!read_functions(object))
        return error_set(error, -EBADMSG, "has a missing or garbled symbol table");
    return 0;
}

void gpu_object_clear(struct gpu_object *object)
{
    g_clear_pointer(&object->elf, elf_end);
    g_clear_pointer(&object->copy, g_free);
    g_clear_pointer(&object->functions, g_array_unref);
}

const struct gpu_function *gpu_object_function_at(const struct gpu_object *object, uint64_t address)
{
    guint count = addresses_count_upto(object->functions, address);
    const struct gpu_function *last =
        count ? &g_array_index(object->functions, struct gpu_function, count - 1) : NULL;
    return last && address - last->address < last->size ? last : NULL;
}
