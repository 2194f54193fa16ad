#include "daemon/worker/target/maps.h"

#include "base/proc.h"
#include "daemon/worker/target/scan.h"

#include <elf.h>
#include <fnmatch.h>
#include <sys/uio.h>
#include <unistd.h>

/* A copy is known by any one of a few stretches, since it may have been patched here and there. */
#define STRETCHES 4
#define STRETCH_BYTES 128

struct reading {
    struct symbols *symbols;
    pid_t pid, thread;
    GArray *rows;
    const struct module *program;
    uint64_t program_bias;
};

static const struct module *module_of(const struct reading *reading, const struct region *row)
{
    struct error ignored;
    const struct module *module = NULL;
    if (row->path[0] == '/' || g_str_equal(row->path, "[vdso]"))
        symbols_open(reading->symbols, reading->thread, row->start, row->end, row->path, &module, &ignored);
    return module;
}

/* The kernel remembers the program, and where it put its first code, even if none of it is mapped now. */
static void find_program(struct reading *reading)
{
    struct error error;
    int result = symbols_open_program(reading->symbols, reading->thread, &reading->program, &error);
    /* The other two mean that the process has just ended. */
    if (result < 0 && result != -ENOENT && result != -ESRCH)
        symbols_note_failure(reading->symbols, result, &error);
    struct task_stat stat;
    if (result < 0 || task_stat_read(reading->pid, reading->thread, &stat) < 0)
        return;
    uint64_t first = UINT64_MAX;
    array_foreach(const Elf64_Phdr, segment, reading->program->segments)
        first = segment->p_flags & PF_X ? MIN(first, segment->p_vaddr) : first;
    reading->program_bias = stat.start_code - first;
}

static bool same_code(const struct reading *reading, const struct module *module, uint64_t bias, uint64_t low,
                      uint64_t high)
{
    for (int i = 0; i < STRETCHES; i++) {
        uint8_t bytes[STRETCH_BYTES];
        uint64_t at = low + (high - low) / STRETCHES * i;
        size_t size = MIN(sizeof(bytes), high - at);
        if (process_vm_readv(reading->thread, &(struct iovec){bytes, size}, 1,
                             &(struct iovec){(void *)at, size}, 1, 0) == (ssize_t)size &&
            symbols_holds(reading->symbols, module, at - bias, bytes, size))
            return true;
    }
    return false;
}

/* Gives the mapping to the module if it lies where the module's code belongs, and has that code. */
static bool adopt(const struct reading *reading, const struct module *module, uint64_t bias,
                  struct mapping *mapping)
{
    for (guint i = 0; module && module != mapping->module && i < module->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(module->segments, Elf64_Phdr, i);
        uint64_t low = MAX(mapping->start, bias + segment->p_vaddr);
        uint64_t high = MIN(mapping->end, bias + segment->p_vaddr + segment->p_filesz);
        if ((segment->p_flags & PF_X) && low < high && same_code(reading, module, bias, low, high)) {
            mapping->module = module;
            mapping->bias = bias;
            return true;
        }
    }
    return false;
}

/* Segments may share a page of the file, so the neighbour may be any of those that touch its first. */
static bool adopt_by(const struct reading *reading, const struct region *neighbour, struct mapping *mapping)
{
    const struct module *module = neighbour ? module_of(reading, neighbour) : NULL;
    for (guint i = 0; module && i < module->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(module->segments, Elf64_Phdr, i);
        uint64_t bias = neighbour->start - (segment->p_vaddr - segment->p_offset + neighbour->offset);
        if (segment->p_offset < neighbour->offset + getpagesize() &&
            neighbour->offset < segment->p_offset + segment->p_filesz &&
            adopt(reading, module, bias, mapping))
            return true;
    }
    return false;
}

/* The nearest row that maps data of a file, within an unbroken run: a library is mapped in one piece. */
static const struct region *neighbour_of(const GArray *rows, guint index, int step)
{
    const struct region *all = (const struct region *)(void *)rows->data;
    for (guint at = index + step; at < rows->len; at += step) {
        if (step > 0 ? all[at - 1].end != all[at].start : all[at].end != all[at + 1].start)
            break;
        if (all[at].inode && all[at].access[0] == 'r' && all[at].access[2] != 'x')
            return &all[at];
    }
    return NULL;
}

/* Huge-page loaders put a copy of the code in its place, in anonymous memory or in a file of their own. That
 * file may even start with the ELF header. */
static void find_original(const struct reading *reading, guint index, struct mapping *mapping)
{
    if (adopt(reading, reading->program, reading->program_bias, mapping))
        return;
    uint64_t inode = g_array_index(reading->rows, struct region, index).inode;
    const struct region *before = neighbour_of(reading->rows, index, -1);
    const struct region *after = neighbour_of(reading->rows, index, 1);
    if ((!after || after->inode != inode) && !adopt_by(reading, after, mapping) &&
        (!before || before->inode != inode))
        adopt_by(reading, before, mapping);
}

static void add_mapping(const struct reading *reading, guint index, GArray *mappings)
{
    const struct region *row = &g_array_index(reading->rows, struct region, index);
    struct mapping mapping = {
        .start = row->start, .end = row->end, .probes = g_str_equal(row->path, "[uprobes]")};
    bool ordinary = row->path[0] != '[' || g_str_has_prefix(row->path, "[anon");
    if (!ordinary && !mapping.probes && !g_str_equal(row->path, "[vdso]"))
        return;
    const struct module *module = module_of(reading, row);
    if (module && module_bias(module, row->start, row->offset, &mapping.bias) == 0)
        mapping.module = module;
    else if (fnmatch("/*jit-[0-9]*.dump", row->path, 0) == 0)
        mapping.jitdump = g_intern_string(row->path);
    if (ordinary)
        find_original(reading, index, &mapping);
    g_array_append_val(mappings, mapping);
}

int maps_read(struct symbols *symbols, pid_t pid, GArray **mappings)
{
    struct reading reading = {.symbols = symbols, .pid = pid, .thread = proc_thread(pid)};
    g_autofree char *text = proc_read(pid, "maps");
    if (!text)
        return -ESRCH;
    g_autoptr(GArray) rows = reading.rows = proc_regions(text);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct mapping));
    find_program(&reading);
    for (guint i = 0; i < rows->len; i++)
        if (g_array_index(rows, struct region, i).access[2] == 'x')
            add_mapping(&reading, i, found);
    for (guint i = 0; reading.program && i < found->len; i++) {
        struct mapping *mapping = &g_array_index(found, struct mapping, i);
        mapping->executable = mapping->module == reading.program;
    }
    /* Files were opened through this thread, and some are missing if it has ended. */
    if (proc_thread(pid) != reading.thread)
        return -EAGAIN;
    *mappings = g_steal_pointer(&found);
    return 0;
}
