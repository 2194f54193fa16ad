/* Finding debug files, and surviving files that are not what they should be. */
#include "daemon/symbols/internal.h"
#include "tests/unit/symbols/subject.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

static char *folder, *program;

static void make_folder(void)
{
    folder = g_dir_make_tmp("causald-test-XXXXXX", NULL);
    program = g_build_filename(folder, "program", NULL);
    cr_assert_eq(chdir(folder), 0);
    shell("chmod 755 .");
}

static void remove_folder(void)
{
    shell("rm -r '%s'", folder);
}

TestSuite(files, .init = make_folder, .fini = remove_folder);

static bool has_lines(void)
{
    auto_subject subject = subject_open(program, NULL);
    return subject_debug(&subject).has_lines;
}

Test(files, a_debug_link_takes_only_the_right_file)
{
    for (const char **name = (const char *[]){"debuglink", "debuglink-crc", NULL}; *name; name++) {
        shell("cp '" SAMPLES "%s' program && mkfifo %s.debug", *name, *name);
        cr_expect_not(has_lines());
        shell("ln -sf /dev/zero %s.debug", *name);
        cr_expect_not(has_lines());
        shell("rm %s.debug && cp '" SAMPLES "gcc' %s.debug", *name, *name);
        cr_expect_not(has_lines());
        shell("mkdir -p .debug && cp '" SAMPLES "%s.debug' .debug", *name);
        cr_expect(has_lines());
    }
}

Test(files, a_damaged_compressed_section_costs_only_its_own_contents)
{
    shell("head -c 300 '" SAMPLES "minidebug.symbols.xz' >cut && "
          "objcopy --update-section .gnu_debugdata=cut '" SAMPLES "minidebug' program");
    auto_subject cut = subject_open(program, NULL);
    cr_expect_not(subject_debug(&cut).has_symbols);

    shell("rm program && LC_ALL=C sed 's/(\\xb5\\/\\xfd/junk/g' '" SAMPLES "zstd' >program");
    auto_subject garbled = subject_open(program, NULL);
    struct module_debug debug = subject_debug(&garbled);
    cr_expect(debug.has_symbols && !debug.has_lines);
    cr_expect_null(symbols_failure(garbled.symbols));
}

Test(files, a_debug_file_is_found_beside_a_path_with_any_byte)
{
    for (const char **name = (const char *[]){"a\nb", "a\\012b", "\xff", "a (deleted)", NULL}; *name;
         name++) {
        g_autofree char *path = g_build_filename(folder, *name, *name, NULL),
                        *valid = g_utf8_make_valid(path, -1);
        setenv("NAME", *name, 1);
        shell("mkdir \"$NAME\" && cd \"$NAME\" && cp '" SAMPLES "debuglink.debug' . && cp '" SAMPLES
              "debuglink' \"$NAME\"");
        auto_subject subject = subject_open(path, NULL);
        cr_expect_str_eq(subject.module->path, valid);
        cr_expect(subject_debug(&subject).has_lines, "%s", valid);
    }
}

Test(files, bytes_are_sought_at_an_address_or_anywhere)
{
    auto_subject subject = subject_open("gcc", NULL);
    cr_expect(symbols_holds(subject.symbols, subject.module, 1, "ELF", 3));
    cr_expect_not(symbols_holds(subject.symbols, subject.module, 0, "ELF", 3));
    cr_expect_not(symbols_holds(subject.symbols, subject.module, UINT32_MAX, "ELF", 3));
    cr_expect(symbols_holds(subject.symbols, subject.module, SYMBOLS_ANYWHERE, "elsewhere", 10));
    cr_expect_not(symbols_holds(subject.symbols, subject.module, SYMBOLS_ANYWHERE, "nowhere", 8));
}

Test(files, the_package_of_a_stripped_program_is_named)
{
    struct origin *origin = origin_new(getpid());
    g_autofree char *coreutils = package_for_debugging(origin, "/usr/bin/cat");
    g_autofree char *mapped = realpath(libc_path(), NULL);
    g_autofree char *libc = package_for_debugging(origin, mapped);
    cr_expect_str_eq(coreutils, "coreutils-dbgsym");
    cr_expect_str_eq(libc, "libc6-dbg");
    cr_expect_null(package_for_debugging(origin, "/usr/bin/ca"));
    origin_unref(origin);
}

/* Answers one request for the debug file of `build_id`. */
static pid_t serve_debug_file(const char *build_id, const char *path)
{
    auto_fd listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    cr_assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", ntohs(address.sin_port));
    g_autofree char *expected = g_strdup_printf("GET /buildid/%s/debuginfo ", build_id), *body = NULL;
    size_t length;
    cr_assert(g_file_get_contents(path, &body, &length, NULL));
    setenv("DEBUGINFOD_URLS", url, 1);
    setenv("no_proxy", "127.0.0.1", 1);
    pid_t pid = fork();
    if (pid)
        return pid;
    alarm(300);
    char request[4096] = {0};
    int client = accept(listener, NULL, NULL);
    if (read(client, request, sizeof(request) - 1) < 0 || !g_str_has_prefix(request, expected))
        _exit(1);
    dprintf(client, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", length);
    _exit(write(client, body, length) < 0);
}

Test(files, debuginfod_is_asked_by_build_id)
{
    auto_subject subject = subject_open("stripped", NULL);
    pid_t server = serve_debug_file(subject.module->build_id, SAMPLES "stripped.whole");
    cr_expect(subject_debug(&subject).has_lines);
    int status;
    cr_expect(waitpid(server, &status, 0) == server && status == 0);
}

/* A process of the user 1 with the program mapped, and this folder's "debug" as its /usr/lib/debug. */
static pid_t start_stranger(void **mapping)
{
    auto_fd fd = open(program, O_RDONLY);
    *mapping = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE, fd, 0);
    pid_t pid = fork();
    if (pid == 0)
        _exit(unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
              mount("lib", "/usr/lib", NULL, MS_BIND, NULL) || setresgid(1, 1, 1) || setresuid(1, 1, 1) ||
              raise(SIGSTOP));
    int status;
    cr_assert(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
    return pid;
}

static bool stranger_has_lines(pid_t pid, void *mapping)
{
    auto_subject subject = {.symbols = symbols_new(&(struct options){0})};
    struct error error;
    cr_assert_eq(symbols_open(subject.symbols, pid, (uint64_t)mapping, (uint64_t)mapping + getpagesize(),
                              "/program (deleted)", &subject.module, &error),
                 0, "%s", error.text);
    cr_expect_str_eq(subject.module->path, program);
    return subject_debug(&subject).has_lines;
}

Test(files, debug_files_are_sought_in_the_targets_namespace_with_its_rights)
{
    if (geteuid() != 0)
        cr_skip_test("needs root");
    auto_subject whole = subject_open("stripped.whole", NULL);
    const char *id = whole.module->build_id;
    shell("cp '" SAMPLES
          "stripped' program && umask 022 && install -D -m 600 '%s' lib/debug/.build-id/%.2s/%s.debug",
          whole.module->path, id, id + 2);
    void *mapping;
    pid_t pid = start_stranger(&mapping);
    shell("rm program");
    cr_expect_not(stranger_has_lines(pid, mapping));
    shell("chown -R 1 lib");
    cr_expect(stranger_has_lines(pid, mapping));
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

Test(files, what_is_not_elf_is_refused)
{
    shell("echo text > program");
    auto_subject subject = subject_open("gcc", NULL);
    const struct module *module;
    struct error error;
    cr_expect_eq(subject_try_open(subject.symbols, program, &module, &error), -ENOEXEC);
    cr_expect(strstr(error.text, "not an x86-64 ELF file"));
    cr_assert_eq(subject_try_open(subject.symbols, SAMPLES "gcc", &module, &error), 0);
    cr_expect_eq(module, subject.module);
}

Test(files, a_child_that_crashes_fails_only_its_question)
{
    shell("cp '" SAMPLES "gcc' program");
    auto_subject subject = subject_open("lld", NULL);
    const struct module *doomed;
    struct error error;
    cr_assert_eq(subject_try_open(subject.symbols, program, &doomed, &error), 0);
    shell("truncate -s 0 program");
    struct symbols_match match;
    cr_expect_eq(symbols_find_line(subject.symbols, doomed, "sample.c", 1, &match, &error), -EIO);
    cr_expect(strstr(error.text, "damaged"), "%s", error.text);
    cr_expect(subject_debug(&subject).has_lines);
}
