#include "tests/unit/symbols/subject.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((constructor)) static void stay_off_the_network(void)
{
    unsetenv("DEBUGINFOD_URLS");
}

int subject_try_open(struct symbols *symbols, const char *path, const struct module **module,
                     struct error *error)
{
    auto_fd fd = open(path, O_RDONLY);
    uint64_t start = (uint64_t)mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE, fd, 0);
    cr_assert_neq((void *)start, MAP_FAILED, "%s", path);
    return symbols_open(symbols, getpid(), start, start + getpagesize(), path, module, error);
}

struct subject subject_open(const char *name, const struct options *options)
{
    struct subject subject = {.symbols = symbols_new(options ? options : &(struct options){0}), .name = name};
    g_autofree char *path = g_canonicalize_filename(name, SAMPLES);
    struct error error;
    cr_assert_eq(subject_try_open(subject.symbols, path, &subject.module, &error), 0, "%s", error.text);
    return subject;
}

void subject_clear(struct subject *subject)
{
    symbols_free(subject->symbols);
}

const char *libc_path(void)
{
    return ((struct link_map *)dlopen("libc.so.6", RTLD_LAZY))->l_name;
}

struct symbols_match subject_function(const struct subject *subject, const char *name)
{
    struct symbols_match match;
    int r = symbols_find_function(subject->symbols, subject->module, name, true, &match, NULL);
    cr_assert_eq(r, 0, "%s in %s: %d", name, subject->name, r);
    return match;
}

struct symbols_match subject_line(const struct subject *subject, const char *file, const char *word)
{
    struct symbols_match match;
    struct error error;
    g_autofree char *tail = g_strconcat("samples/", file, NULL);
    cr_assert_eq(
        symbols_find_line(subject->symbols, subject->module, tail, line_of(file, word), &match, &error), 0,
        "%s: %s", subject->name, error.text);
    return match;
}

GArray *subject_places(const struct subject *subject, GArray *ranges)
{
    g_autoptr(GArray) addresses = array_new(uint64_t);
    array_foreach(struct range, range, ranges)
        for (uint64_t address = range->low; address < range->high; address++)
            g_array_append_val(addresses, address);
    cr_assert_gt(addresses->len, 0, "%s", subject->name);
    GArray *places = g_array_set_size(array_new(struct place), addresses->len);
    cr_assert_eq(symbols_describe(subject->symbols, subject->module, (uint64_t *)addresses->data,
                                  addresses->len, true, (struct place *)places->data),
                 0);
    return places;
}

struct module_debug subject_debug(const struct subject *subject)
{
    struct module_debug debug;
    cr_assert_eq(symbols_debug(subject->symbols, subject->module, &debug), 0);
    return debug;
}

unsigned line_of(const char *file, const char *word)
{
    g_autofree char *path = g_strconcat(SOURCES, file, NULL), *text = NULL;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL));
    g_autofree char *pattern = g_strdup_printf("@%s( |$)", word);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    unsigned i = 0;
    while (lines[i] && !g_regex_match_simple(pattern, lines[i], 0, 0))
        i++;
    cr_assert(lines[i], "no @%s in %s", word, file);
    return i + 1;
}

static uint64_t bias_in(pid_t pid, const struct module *module)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *maps = NULL;
    cr_assert(g_file_get_contents(path, &maps, NULL, NULL));
    char *flags = strstr(maps, " r-xp "), *line = g_strrstr_len(maps, flags - maps, "\n");
    uint64_t bias;
    cr_assert_eq(
        module_bias(module, strtoull(line ? line : maps, NULL, 16), strtoull(flags + 6, NULL, 16), &bias), 0);
    return bias;
}

static int resume(pid_t pid, int how, int signal)
{
    int status;
    ptrace(how, pid, 0, signal);
    cr_assert_eq(waitpid(pid, &status, 0), pid);
    return status;
}

static void poke(int memory, uint64_t address, uint8_t byte)
{
    cr_assert_eq(pwrite(memory, &byte, 1, address), 1);
}

static void step_over_breakpoint(pid_t pid, int memory, const struct module *module, uint64_t bias)
{
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGS, pid, 0, &registers);
    uint64_t address = --registers.rip, offset;
    ptrace(PTRACE_SETREGS, pid, 0, &registers);
    uint8_t original;
    cr_assert_eq(module_address_to_offset(module, address - bias, &offset), 0);
    cr_assert_eq(pread(module->fd, &original, 1, offset), 1);
    poke(memory, address, original);
    while (WSTOPSIG(resume(pid, PTRACE_SINGLESTEP, 0)) == SIGURG) /* Go's preemption */
        continue;
    poke(memory, address, 0xcc);
}

unsigned subject_count_hits(const struct subject *subject, GArray *addresses)
{
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execl(subject->module->path, subject->name, NULL);
        _exit(127);
    }
    int status;
    waitpid(pid, &status, 0);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    auto_fd memory = open(path, O_RDWR);
    uint64_t bias = bias_in(pid, subject->module);
    array_foreach(uint64_t, address, addresses)
        poke(memory, *address + bias, 0xcc);
    unsigned hits = 0;
    for (int signal = 0; WIFSTOPPED(status = resume(pid, PTRACE_CONT, signal));) {
        signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        if (!signal) {
            step_over_breakpoint(pid, memory, subject->module, bias);
            hits++;
        }
    }
    cr_assert_eq(status, 0, "%s broke under its probes", subject->name);
    return hits;
}

void shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cr_assert_eq(system(command), 0, "%s", command);
}
