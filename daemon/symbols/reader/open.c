/* Makes a binary of an ELF file: its layout, and Go's function table if it has one. */
#include "daemon/symbols/reader/go_table.h"
#include "daemon/symbols/reader/names.h"

#include <sys/auxv.h>

static void read_layout(struct binary *binary)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header || !(header->sh_flags & SHF_EXECINSTR))
            continue;
        ranges_add(binary->code, header->sh_addr, header->sh_addr + header->sh_size);
        const char *name = elf_section_name(binary->elf, header);
        if (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0)
            ranges_add(binary->stubs, header->sh_addr, header->sh_addr + header->sh_size);
    }
    bool has_sections = binary->code->len > 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        g_array_append_val(binary->segments, segment);
        if (!has_sections && (segment.p_flags & PF_X))
            ranges_add(binary->code, segment.p_vaddr, segment.p_vaddr + segment.p_filesz);
    }
    addresses_sort(binary->code);
    addresses_sort(binary->stubs);
}

/* Built with -trimpath, Go's own sources have no folder in common. */
static char *find_go_library(const struct golang *go)
{
    g_autoptr(GArray) lines = array_new(struct line);
    for (uint64_t i = 0; i < go->count && !lines->len; i++) {
        struct golang_function function = golang_function(go, i);
        if (strcmp(function.name, "runtime.main") == 0)
            golang_add_lines(go, &function, lines);
    }
    const char *file = lines->len ? g_array_index(lines, struct line, 0).file : NULL;
    const char *runtime = file ? g_strrstr(file, "/runtime/") : NULL;
    return runtime ? g_strndup(file, runtime - file + 1) : g_strdup("");
}

/* All 64-bit processes have the same one, and its section headers come last. */
static Elf *open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;
    return elf_memory(g_memdup2(header, size), size);
}

int binary_open_for(const struct processor *processor, const char *path, int fd, struct binary **opened,
                    struct error *error)
{
    Elf *elf = fd < 0 ? open_vdso() : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    if (!header || header->e_machine != processor->machine) {
        elf_end(elf);
        return error_set(error, -ENOEXEC, "%s is not an %s ELF file, the only kind that can be profiled here",
                         path, processor->name);
    }
    g_autofree char *name = g_path_get_basename(path);
    struct binary *binary = g_new(struct binary, 1);
    *binary = (struct binary){
        .path = g_strdup(path),
        .name = names_intern(name),
        .alias = names_intern(name),
        .processor = processor,
        .elf = elf,
        .build_id = elf_build_id(elf),
        .segments = array_new(Elf64_Phdr),
        .code = array_new(struct range),
        .stubs = array_new(struct range),
        .is_go = elf_section_named(elf, ".go.buildinfo") || elf_section_named(elf, ".note.go.buildid") ||
                 elf_section_named(elf, ".gopclntab"),
    };
    read_layout(binary);
    binary->has_go_table = binary->is_go && go_table_find(binary, &binary->go);
    if (binary->has_go_table)
        binary->filter.go_library = find_go_library(&binary->go);
    *opened = binary;
    return 0;
}
