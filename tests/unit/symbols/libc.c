/* The host's C library and the vDSO. */
#include "tests/unit/symbols/subject.h"

#include <dlfcn.h>
#include <unistd.h>

static uint8_t byte_at(const struct module *module, uint64_t address)
{
    uint64_t offset;
    uint8_t byte;
    cr_assert_eq(module_address_to_offset(module, address, &offset), 0);
    cr_assert_eq(pread(module->fd, &byte, 1, offset), 1);
    return byte;
}

static GArray *sites_of(const struct subject *libc, const char *name)
{
    GArray *sites;
    cr_assert_eq(symbols_call_sites(libc->symbols, libc->module, name, &sites), 0);
    return sites;
}

Test(libc, waits_can_be_probed_at_entry_and_at_every_return)
{
    auto_subject libc = subject_open(libc_path(), NULL);
    static const char *const names[] = {"pthread_join",
                                        "pthread_mutex_lock",
                                        "pthread_mutex_trylock",
                                        "pthread_spin_lock",
                                        "pthread_cond_wait",
                                        "pthread_cond_timedwait",
                                        "pthread_rwlock_wrlock",
                                        "pthread_barrier_wait",
                                        "sem_wait",
                                        "sigwait",
                                        "sigwaitinfo"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GArray) sites = sites_of(&libc, names[i]);
        cr_expect_eq(sites->len, g_str_has_prefix(names[i], "pthread_cond") ? 2 : 1, "%s", names[i]);
        /* In Debian 12's library, pthread_spin_lock begins with a `lock` prefix. */
        const uint8_t *first = dlsym(dlopen("libc.so.6", RTLD_LAZY), names[i]);
        array_foreach(struct call_site, site, sites) {
            cr_expect(site->returns_complete && site->return_count > 0, "%s", names[i]);
            cr_expect_eq(site->at_first_instruction, *first != 0xf0, "%s", names[i]);
            cr_expect_neq(byte_at(libc.module, site->entry), 0xf0);
            for (uint32_t j = 0; j < site->return_count; j++)
                cr_expect_eq(byte_at(libc.module, site->returns[j]), 0xc3);
        }
    }
    g_autoptr(GArray) none = sites_of(&libc, "pthread_mutex");
    cr_expect_eq(none->len, 0);
}

Test(libc, an_indirect_function_is_what_its_resolver_picks)
{
    auto_subject libc = subject_open(libc_path(), NULL);
    for (const char **name = (const char *[]){"memset", "memmove", "strlen", NULL}; *name; name++) {
        Dl_info info;
        char *chosen = dlsym(dlopen("libc.so.6", RTLD_LAZY), *name);
        cr_assert(dladdr(chosen, &info));
        auto_match match = {0};
        cr_assert_eq(symbols_find_function(libc.symbols, libc.module, *name, false, &match, NULL), 0);
        cr_expect(ranges_find(match.ranges, chosen - (char *)info.dli_fbase), "%s", *name);
        cr_expect_gt(match.entries->len, 1);
    }
}

Test(libc, imports_and_variables_have_names)
{
    for (const char **name = (const char *[]){"gcc", "static", NULL}; *name; name++) {
        auto_subject subject = subject_open(*name, NULL);
        bool imported[2] = {0};
        symbols_imports(subject.symbols, subject.module, (const char *[]){"memset", "swapcontext", NULL},
                        imported);
        cr_expect(imported[0] && !imported[1], "%s", *name);
    }
    auto_subject libc = subject_open(libc_path(), NULL);
    Dl_info info;
    char *stream = dlsym(dlopen("libc.so.6", RTLD_LAZY), "_IO_2_1_stdin_");
    cr_assert(dladdr(stream, &info));
    uint64_t address = stream - (char *)info.dli_fbase;
    cr_expect_str_eq(symbols_data_name(libc.symbols, libc.module, address), "_IO_2_1_stdin_");
    cr_expect_str_eq(symbols_data_name(libc.symbols, libc.module, address + 24), "_IO_2_1_stdin_+0x18");
    cr_expect_null(symbols_data_name(libc.symbols, libc.module, UINT32_MAX));
}

Test(libc, the_vdso_has_functions_and_rows)
{
    auto_subject vdso = {.symbols = symbols_new(&(struct options){0}), .name = "vdso"};
    struct error error;
    cr_assert_eq(symbols_open(vdso.symbols, getpid(), 0, 0, "[vdso]", &vdso.module, &error), 0, "%s",
                 error.text);
    auto_match clock = subject_function(&vdso, "clock_gettime");
    cr_expect_eq(clock.entries->len, 1);
    g_autoptr(GArray) rows = NULL;
    cr_assert_eq(symbols_unwind_rows(vdso.symbols, vdso.module, &rows), 0);
    cr_expect_gt(rows->len, 10);
}
