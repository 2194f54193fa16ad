/* From a mapping to its module, and between a module's addresses and its file. */
#include "base/proc.h"
#include "daemon/symbols/internal.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

/* An O_PATH descriptor. Without privileges, only a file that still has its name can be reached. */
static int locate_mapping(pid_t pid, uint64_t start, uint64_t end, const char *path)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
    int fd = open(link, O_PATH | O_CLOEXEC);
    if (fd < 0 && errno == EPERM && geteuid() != 0) {
        g_autofree char *named = g_strdup_printf("/proc/%d/root%s", pid, path);
        fd = open(named, O_PATH | O_CLOEXEC);
    }
    return fd < 0 ? -errno : fd;
}

static struct origin *origin_of(struct symbols *symbols, pid_t pid)
{
    struct origin *origin = origin_new(pid);
    struct origin *former = g_hash_table_lookup(symbols->origins, GINT_TO_POINTER(pid));
    if (origin && former && origin_equal(origin, former)) {
        origin_unref(origin);
        return origin_ref(former);
    }
    if (origin)
        g_hash_table_insert(symbols->origins, GINT_TO_POINTER(pid), origin_ref(origin));
    return origin;
}

static bool has_name(int fd, struct origin *origin, const char *path)
{
    auto_fd named = origin_open_elf(origin, path);
    struct stat one, other;
    return named >= 0 && fstat(fd, &one) == 0 && fstat(named, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* /proc/PID/maps spells a newline as a file may be named, "\012", but a link is exact. Both add a suffix for
 * a deleted file, with which a name may end as well. */
static char *exact_path(int fd, struct origin *origin, const char *shown)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    char *path = g_file_read_link(link, NULL) ?: g_strdup(shown);
    if (g_str_has_suffix(path, DELETED) && !has_name(fd, origin, path) && !has_name(fd, NULL, path))
        path[strlen(path) - strlen(DELETED)] = '\0';
    return path;
}

/* One file may be several programs: Debian's redis-server is a link to redis-check-rdb. */
static char *called_path(const struct known_module *known, pid_t pid)
{
    g_autofree char *name = g_strchomp(proc_text("/proc/%d/comm", pid));
    g_autofree char *folder = g_path_get_dirname(known->raw_path);
    g_autofree char *link = g_build_filename(folder, name, NULL);
    bool is_link = !strchr(name, '/') && !g_str_equal(link, known->raw_path) && known->origin &&
                   known->module.fd >= 0 && has_name(known->module.fd, known->origin, link);
    return g_utf8_make_valid(is_link ? link : known->raw_path, -1);
}

/* Takes over `fd`. */
static int add_module(struct symbols *symbols, pid_t pid, const char *path, int fd,
                      struct known_module **added, struct error *error)
{
    struct known_module *known = g_new0(struct known_module, 1);
    known->origin = origin_of(symbols, pid);
    known->raw_path = exact_path(fd, known->origin, path);
    g_autofree char *valid = g_utf8_make_valid(known->raw_path, -1);
    known->module =
        (struct module){.id = symbols->modules->len + 1, .fd = fd, .path = symbols_intern(symbols, valid)};
    g_autofree char *called = called_path(known, pid);
    known->module.called = symbols_intern(symbols, called);

    g_autoptr(GVariant) answer = NULL;
    int r = symbols_introduce(symbols, known, &answer, error);
    if (r < 0) {
        known_module_free(known);
        return r;
    }
    const char *build_id;
    gboolean is_go;
    g_autoptr(GVariant) segments = NULL;
    g_variant_get(answer, "(m&sb@ay)", &build_id, &is_go, &segments);
    known->module.build_id = symbols_intern(symbols, build_id);
    known->module.is_go = is_go;
    known->module.segments = array_from_variant(segments, sizeof(Elf64_Phdr));
    g_ptr_array_add(symbols->modules, known);
    *added = known;
    return 0;
}

/* `located` is an O_PATH descriptor or a negative errno. */
static int open_located(struct symbols *symbols, pid_t pid, int located, const char *path,
                        const struct module **module, struct error *error)
{
    bool is_vdso = strcmp(path, "[vdso]") == 0;
    struct stat status = {0};
    if (!is_vdso && (located < 0 || fstat(located, &status) < 0)) {
        int r = located < 0 ? located : -errno;
        return error_set(error, r, "cannot open %s of process %d: %s", path, pid, g_strerror(-r));
    }
    g_autofree char *key = g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    struct known_module *known = g_hash_table_lookup(symbols->by_file, key);
    if (!known) {
        int fd = is_vdso ? -1 : reopen_regular(located);
        if (!is_vdso && fd < 0)
            return error_set(error, fd, "cannot read %s of process %d: %s", path, pid, g_strerror(-fd));
        int r = add_module(symbols, pid, path, fd, &known, error);
        if (r < 0)
            return r;
        g_hash_table_insert(symbols->by_file, g_steal_pointer(&key), known);
    }
    *module = &known->module;
    return 0;
}

int symbols_open(struct symbols *symbols, pid_t pid, uint64_t start, uint64_t end, const char *path,
                 const struct module **module, struct error *error)
{
    auto_fd located = locate_mapping(pid, start, end, path);
    return open_located(symbols, pid, located, path, module, error);
}

int symbols_open_program(struct symbols *symbols, pid_t pid, const struct module **module,
                         struct error *error)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    auto_fd located = open(link, O_PATH | O_CLOEXEC);
    return open_located(symbols, pid, located < 0 ? -errno : located, "the program", module, error);
}

int module_address_to_offset(const struct module *module, uint64_t address, uint64_t *offset)
{
    array_foreach(const Elf64_Phdr, segment, module->segments) {
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return 0;
        }
    }
    return -ENXIO;
}

/* lld lets segments share a page of the file, so only the flags tell which one a mapping is. */
int module_bias(const struct module *module, uint64_t start, uint64_t offset, uint64_t *bias)
{
    uint64_t page_mask = ~(uint64_t)(getpagesize() - 1);
    array_foreach(const Elf64_Phdr, segment, module->segments) {
        if ((segment->p_flags & PF_X) && (segment->p_offset & page_mask) <= offset &&
            offset < segment->p_offset + segment->p_filesz) {
            *bias = start - (segment->p_vaddr - segment->p_offset + offset);
            return 0;
        }
    }
    return -ENXIO;
}
