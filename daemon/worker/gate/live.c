#include "daemon/worker/gate/live.h"

#include "base/proc.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __aarch64__
static const uint8_t trap[] = {0xa0, 0x00, 0x20, 0xd4}; /* brk #5 */
#else
static const uint8_t trap[] = {0xcc};
#endif

#define CALL 0xe8
#define CALL_SIZE 5
#define NOP_HEAD_SIZE 5

int live_open(struct live *live, pid_t thread, const struct module *module)
{
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", thread);
    *live = (struct live){thread, module, .compared = g_hash_table_new(NULL, NULL)};
    /* First, so that after an exec in between it reads as ended, and not as other code. */
    live->memory_fd = open(memory, O_RDONLY | O_CLOEXEC);
    int result = live->memory_fd >= 0 ? 0 : errno == ENOENT ? -ESRCH : -errno;
    live->maps = proc_text("/proc/%d/maps", thread);
    live->regions = proc_regions(live->maps);
    return result ?: live->regions->len ? 0 : -ESRCH;
}

void live_clear(struct live *live)
{
    if (!live->regions)
        return;
    g_array_unref(live->regions);
    g_hash_table_unref(live->compared);
    g_free(live->maps);
    fd_close(&live->memory_fd);
}

/* On overlayfs and btrfs, the numbers in `maps` are not those of stat(); but only root may follow the link.
 */
static bool maps_file(const struct live *live, struct region *region)
{
    gpointer same = NULL;
    if (!region->inode || g_hash_table_lookup_extended(live->compared, region, NULL, &same))
        return same;
    g_autofree char *link =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, live->thread, region->start, region->end);
    struct stat ours = {0}, theirs;
    fstat(live->module->fd, &ours);
    same = GINT_TO_POINTER(stat(link, &theirs) == 0
                               ? ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino
                               : ours.st_ino == region->inode);
    g_hash_table_insert(live->compared, region, same);
    return same;
}

static bool calls_trampoline(const struct live *live, const uint8_t *call, uint64_t address)
{
    int32_t distance;
    memcpy(&distance, call + 1, sizeof(distance));
    uint64_t target = address + CALL_SIZE + distance;
    for (guint i = 0; *call == CALL && i < live->regions->len; i++) {
        const struct region *region = &g_array_index(live->regions, struct region, i);
        if (target >= region->start && target < region->end &&
            g_str_equal(region->path, "[uprobes-trampoline]"))
            return true;
    }
    return false;
}

/* On x86-64, newer kernels turn a probed nop of 5 or 10 bytes into code that ends with a call to them, and
 * leave that call in the operand of the longer nop afterwards. Returns the size of such a nop, or 0. */
static size_t kernels_nop(const struct live *live, const uint8_t *file, const uint8_t *memory, size_t left,
                          uint64_t address)
{
    static const struct {
        uint8_t head[NOP_HEAD_SIZE];
        size_t size;
    } nops[] = {{{0x0f, 0x1f, 0x44, 0x00, 0x00}, 5}, {{0x66, 0x2e, 0x0f, 0x1f, 0x84}, 10}};
    for (size_t i = 0; i < G_N_ELEMENTS(nops); i++) {
        size_t call = nops[i].size - CALL_SIZE;
        if (left >= nops[i].size && memcmp(file, nops[i].head, NOP_HEAD_SIZE) == 0 &&
            calls_trampoline(live, memory + call, address + call))
            return nops[i].size;
    }
    return 0;
}

static bool is_trap(const uint8_t *memory, size_t left)
{
    return left >= sizeof(trap) && memcmp(memory, trap, sizeof(trap)) == 0;
}

/* A trap moves no instruction, so those on the way to the probe do not matter. */
static int compare_memory(const struct live *live, GBytes *code, uint64_t address, size_t probed,
                          struct error *error)
{
    size_t size;
    const uint8_t *file = g_bytes_get_data(code, &size);
    g_autofree uint8_t *memory = g_malloc(size);
    ssize_t got = pread(live->memory_fd, memory, size, (off_t)address);
    if (got != (ssize_t)size) /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know g_autofree */
        return error_set(error, got ? -EIO : -ESRCH, "the process's memory there cannot be read");
    for (size_t i = 0; i < size;) {
        size_t nop = kernels_nop(live, file + i, memory + i, size - i, address + i);
        size_t unit = MIN(sizeof(trap), size - i);
        if (!nop && memcmp(memory + i, file + i, unit) != 0 && (!is_trap(memory + i, unit) || i > probed))
            return error_set(error, -ENOTSUP,
                             "the process has other code than the file at 0x%" PRIx64
                             ", as after a hot patch",
                             address + i);
        i += MAX(nop, unit);
    }
    return is_trap(memory + probed, size - probed);
}

static bool file_has(const struct live *live, GBytes *code, uint64_t offset)
{
    size_t size;
    const void *proven = g_bytes_get_data(code, &size);
    g_autofree void *now = g_malloc(size);
    return pread(live->module->fd, now, size, (off_t)offset) == (ssize_t)size &&
           memcmp(now, proven, size) == 0;
}

static bool runs_from_elsewhere(const struct live *live, uint64_t address)
{
    array_foreach(struct region, region, live->regions)
        if (address >= region->start && address < region->end)
            return region->access[2] == 'x' && !maps_file(live, region);
    return false;
}

/* libhugetlbfs moves the data too, so that nothing maps the program. In an exec, no code is mapped yet. */
static bool is_running_program(const struct live *live)
{
    bool has_code = false;
    array_foreach(const struct region, region, live->regions)
        has_code |= region->access[2] == 'x' && region->inode;
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", live->thread);
    struct stat ours, theirs;
    return has_code && fstat(live->module->fd, &ours) == 0 && stat(link, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* The file's other segments tell where the code belongs. If nothing runs there, it is being loaded or
 * unloaded. */
static bool is_moved(struct live *live, uint64_t address)
{
    const GArray *segments = live->module->segments;
    array_foreach(struct region, region, live->regions) {
        for (guint s = 0; s < segments->len && maps_file(live, region); s++) {
            const Elf64_Phdr *segment = &g_array_index(segments, Elf64_Phdr, s);
            uint64_t bias = region->start - region->offset + segment->p_offset - segment->p_vaddr;
            if (segment->p_offset - region->offset < region->end - region->start &&
                runs_from_elsewhere(live, address + bias))
                return true;
        }
    }
    return is_running_program(live);
}

static int explain_absence(struct live *live, uint64_t address, struct error *error)
{
    if (is_moved(live, address))
        return error_set(error, -ENOTSUP,
                         "the process has moved that code to anonymous memory, such as huge pages, and the "
                         "kernel probes only code that is mapped from its file");
    return error_set(error, -ESRCH, "the process no longer has that code");
}

int live_compare(struct live *live, const struct proof *proof, uint64_t offset, size_t probed,
                 struct error *error)
{
    if (!file_has(live, proof->code, offset))
        return error_set(error, -ENOTSUP, "the file has been overwritten since it was read");
    bool found = false, trapped = false;
    array_foreach(struct region, region, live->regions) {
        if (region->access[2] != 'x' || offset + probed - region->offset >= region->end - region->start ||
            !maps_file(live, region))
            continue;
        if (region->access[1] == 'w' || region->access[3] == 's')
            return error_set(
                error, -ENOTSUP,
                "the process has made that code writable or shared, and the kernel leaves such code "
                "unprobed");
        int result =
            compare_memory(live, proof->code, region->start + offset - region->offset, probed, error);
        if (result < 0)
            return result;
        found = true;
        trapped |= result;
    }
    return found ? trapped : explain_absence(live, proof->start + probed, error);
}
