#include "daemon/symbols/reader/debugfile.h"

#include "daemon/symbols/protocol.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* The places to look, and how to know the right file: by its build id, or without one by its checksum. */
struct search {
    GPtrArray *paths;
    const char *build_id;
    uint32_t crc;
    Elf *binary;          /* whose debug file it is, if any one's */
    const char *found_at; /* NULL if downloaded */
};

static int want(enum reply kind, const char *name)
{
    return message_want(kind, g_variant_new_bytestring(name));
}

static bool has_dwarf(Elf *elf)
{
    return elf_section_named(elf, ".debug_info") || elf_section_named(elf, ".zdebug_info");
}

/* A build id may be fixed by hand, or outlive a tool that rewrites the code. */
static bool has_same_layout(Elf *debug, Elf *binary)
{
    Elf_Scn *section = elf_section_named(binary, ".text");
    const Elf64_Shdr *text = section ? elf64_getshdr(section) : NULL;
    for (section = NULL; text && (section = elf_nextscn(debug, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_addr == text->sh_addr && header->sh_size == text->sh_size)
            return true;
    }
    return !text;
}

static bool is_right(Elf *elf, const struct search *search)
{
    if (!elf64_getehdr(elf) ||
        !(has_dwarf(elf) || elf_section_named(elf, ".debug_str") || elf_section_of_type(elf, SHT_SYMTAB)))
        return false;
    if (!has_same_layout(elf, search->binary))
        return false;
    g_autofree char *build_id = elf_build_id(elf);
    if (search->build_id)
        return g_strcmp0(build_id, search->build_id) == 0;
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return crc32_z(0, (const Bytef *)bytes, size) == search->crc;
}

static Elf *try_file(enum reply kind, const char *name, const struct search *search)
{
    auto_fd fd = want(kind, name);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (is_right(elf, search) && elf_cntl(elf, ELF_C_FDREAD) == 0)
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *run_search(struct search *search)
{
    const char *id = search->build_id;
    if (id)
        g_ptr_array_insert(search->paths, 0,
                           g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
    for (enum reply kind = WANT_TARGET_FILE; kind <= WANT_HOST_FILE; kind++) {
        for (guint i = 0; i < search->paths->len; i++) {
            search->found_at = search->paths->pdata[i];
            Elf *elf = try_file(kind, search->found_at, search);
            if (elf)
                return elf;
        }
    }
    search->found_at = NULL;
    return id ? try_file(WANT_DOWNLOAD, id, search) : NULL;
}

/* What dwz moved out of several debug files into one. `owner` is the file that refers to it. */
static void load_shared(Dwarf *dwarf, const char *owner)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
    if (size <= 0)
        return;
    g_autofree char *build_id = bytes_to_hex(id, size), *folder = g_path_get_dirname(owner);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_build_filename(g_path_is_absolute(name) ? "" : folder, name, NULL));
    Elf *elf = run_search(&(struct search){.paths = paths, .build_id = build_id});
    if (elf)
        dwarf_setalt(dwarf, dwarf_begin_elf(elf, DWARF_C_READ, NULL));
}

void debugfile_load(struct binary *binary)
{
    if (binary->debug_searched)
        return;
    binary->debug_searched = true;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    struct search search = {.paths = paths, .build_id = binary->build_id, .binary = binary->elf};
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &search.crc);
    g_autofree char *folder = g_path_get_dirname(binary->path);
    if (link) {
        g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, link, NULL));
    }
    binary->debug_elf = has_dwarf(binary->elf) ? binary->elf : run_search(&search);
    if (has_dwarf(binary->debug_elf))
        binary->dwarf = dwarf_begin_elf(binary->debug_elf, DWARF_C_READ, NULL);
    if (binary->dwarf)
        load_shared(binary->dwarf, search.found_at ? search.found_at : binary->path);
}

/* Where it was compiled, or else beside the binary. libdw checks that it is the right one. */
int debugfile_open_split(const struct binary *binary, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(binary->path), *name = g_path_get_basename(path);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    int fd = want(WANT_TARGET_FILE, path);
    if (fd < 0)
        fd = want(WANT_TARGET_FILE, beside);
    return fd < 0 ? want(WANT_HOST_FILE, path) : fd;
}
