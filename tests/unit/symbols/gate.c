/* The gate: what the reader proves of a file, and what a process must have. */
#include "daemon/worker/gate/gate.h"
#include "tests/unit/symbols/subject.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRAP 0xcc

/* A copy of shapes.S, loaded into this process. */
static struct subject shapes;
static struct gate *gate;
static char *path;
static void *library;
static struct error error;

static void load(void)
{
    close(g_file_open_tmp("causald-shapes-XXXXXX", &path, NULL));
    shell("cp " SAMPLES "shapes '%s'", path);
    library = dlopen(path, RTLD_NOW);
    cr_assert(library, "%s", dlerror());
    shapes = subject_open(path, NULL);
    gate = gate_new(shapes.symbols);
}

static void unload(void)
{
    gate_free(gate);
    subject_clear(&shapes);
    unlink(path);
}

TestSuite(gate, .init = load, .fini = unload);

static uint8_t *in_memory(const char *label)
{
    uint8_t *address = dlsym(library, label);
    cr_assert(address, "%s", label);
    return address;
}

static uint64_t at(const char *label)
{
    return (uint64_t)in_memory(label) - ((struct link_map *)library)->l_addr;
}

static void *page_of(const char *label)
{
    return in_memory(label) - (uint64_t)in_memory(label) % getpagesize();
}

static void poke(const uint8_t *address, uint8_t byte)
{
    auto_fd memory = open("/proc/self/mem", O_WRONLY);
    cr_assert_eq(pwrite(memory, &byte, 1, (off_t)address), 1);
}

static int admit_in(pid_t pid, struct claim claim)
{
    g_autoptr(GArray) probes = array_new(struct probe), admitted = NULL;
    g_array_append_vals(probes, &(struct probe){.at = claim}, 1);
    error.text[0] = '\0';
    return gate_admit(gate, shapes.module, pid, probes, &admitted, &error);
}

static void expect_admitted(struct claim claim)
{
    cr_expect_eq(admit_in(getpid(), claim), 0, "%s", error.text);
}

static void expect_refused(struct claim claim, const char *reason)
{
    cr_expect(admit_in(getpid(), claim) == -ENOTSUP && strstr(error.text, reason), "'%s' at %lx, not '%s'",
              error.text, claim.address, reason);
}

static struct claim claim_of(const char *label, enum probe_site site)
{
    return (struct claim){.address = at(label), .site = site};
}

Test(gate, only_the_start_of_an_instruction_passes)
{
    for (uint64_t into = 0; into < at("pushes_return") - at("pushes"); into++) {
        struct claim claim = {.address = at("pushes") + into};
        if (into == 0 || into == 4 || into == 14 || into == 16)
            expect_admitted(claim);
        else
            expect_refused(claim, "no instruction that begins there");
    }
    expect_refused(claim_of("balance", SITE_INSTRUCTION), "not in the file's code");
    expect_refused(claim_of("locks", SITE_ENTRY), "kernel cannot probe");
    expect_admitted(claim_of("bare", SITE_ENTRY));
    expect_refused(claim_of("askew", SITE_ENTRY), "does not start and end where the symbols say");
}

Test(gate, the_instruction_must_be_what_is_meant)
{
    static const char *const labels[] = {[SITE_ENTRY] = "pushes",
                                         [SITE_RETURN] = "pushes_return",
                                         [SITE_AFTER_CALL] = "calls_resumed",
                                         [SITE_MARK] = "marks_nop"};
    for (enum probe_site label = SITE_ENTRY; label <= SITE_MARK; label++)
        for (enum probe_site site = SITE_ENTRY; site <= SITE_MARK; site++)
            cr_expect_eq(admit_in(getpid(), claim_of(labels[label], site)), site == label ? 0 : -ENOTSUP,
                         "%s as %d", labels[label], site);
    expect_admitted((struct claim){at("marks_nop"), at("guard"), SITE_MARK});
    expect_refused((struct claim){at("marks_nop"), at("balance"), SITE_MARK}, "semaphore");
    expect_refused((struct claim){at("marks_nop"), at("guard") + 1, SITE_MARK}, "semaphore");
}

Test(gate, no_probe_goes_on_a_nop_that_the_kernel_would_rewrite)
{
    for (enum probe_site site = SITE_INSTRUCTION; site <= SITE_MARK; site += SITE_MARK) {
        for (uint64_t into = 0; into <= 10; into += 5)
            expect_refused((struct claim){at("long_nops") + into, 0, site}, "long nop");
        expect_admitted((struct claim){at("long_nops") + 20, 0, site});
    }
}

static guint admitted_of_entry_and_return(void)
{
    g_autoptr(GArray) probes = array_new(struct probe), admitted = NULL;
    for (int at_return = 0; at_return < 2; at_return++)
        g_array_append_vals(probes, &(struct probe){claim_of("pushes", SITE_ENTRY), .at_return = at_return},
                            1);
    cr_assert_eq(gate_admit(gate, shapes.module, getpid(), probes, &admitted, &error), 0, "%s", error.text);
    return admitted->len;
}

static void *admit_from_filtered_thread(void *unused G_GNUC_UNUSED)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow});
    return GUINT_TO_POINTER(admitted_of_entry_and_return());
}

Test(gate, one_thread_under_seccomp_keeps_return_probes_out)
{
    if (prctl(PR_GET_SECCOMP))
        cr_skip_test("the test itself runs under seccomp");
    cr_expect_eq(admitted_of_entry_and_return(), 2);
    cr_expect_eq(GPOINTER_TO_UINT(g_thread_join(g_thread_new(NULL, admit_from_filtered_thread, NULL))), 1);
}

Test(gate, a_hot_patch_is_seen_also_after_a_proof)
{
    struct claim claim = claim_of("pushes_probe", SITE_INSTRUCTION);
    expect_admitted(claim);
    for (uint8_t *byte = in_memory("pushes"); byte < in_memory("pushes_probe") + 2; byte++) {
        uint8_t original = *byte;
        poke(byte, 0xe9);
        expect_refused(claim, "hot patch");
        poke(byte, original);
    }
    expect_admitted(claim);
}

Test(gate, a_trap_is_shared_only_if_it_can_be_a_uprobe)
{
    signal(SIGTRAP, SIG_DFL);
    poke(in_memory("calls"), TRAP);
    expect_admitted(claim_of("calls", SITE_ENTRY));

    signal(SIGTRAP, _exit);
    expect_admitted(claim_of("calls", SITE_ENTRY));
    poke(in_memory("pushes"), TRAP);
    expect_refused(claim_of("pushes", SITE_ENTRY), "breakpoint");
    expect_admitted(claim_of("pushes_return", SITE_RETURN));
}

Test(gate, code_must_be_mapped_privately_from_its_file)
{
    struct claim claim = claim_of("leaf", SITE_ENTRY);
    void *page = page_of("leaf");
    cr_assert_eq(mprotect(page, getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    expect_refused(claim, "writable");
    cr_assert_eq(mprotect(page, getpagesize(), PROT_READ), 0);
    cr_expect_eq(admit_in(getpid(), claim), -ESRCH, "as while it is being loaded");

    g_autofree void *copy = g_memdup2(page, getpagesize());
    cr_assert_eq(
        mmap(page, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        page);
    memcpy(page, copy, getpagesize());
    mprotect(page, getpagesize(), PROT_READ | PROT_EXEC);
    expect_refused(claim, "anonymous memory");
}

Test(gate, a_file_may_be_replaced_but_not_overwritten)
{
    struct claim claim = claim_of("leaf", SITE_ENTRY);
    auto_fd file = open(path, O_WRONLY);
    shell("rm '%s' && cp " SAMPLES "gcc '%s'", path, path);
    expect_admitted(claim);
    uint64_t offset;
    cr_assert_eq(module_address_to_offset(shapes.module, claim.address, &offset), 0);
    cr_assert_eq(pwrite(file, "\x29", 1, (off_t)offset), 1);
    expect_refused(claim, "overwritten");
}

Test(gate, a_process_with_a_debugger_gets_no_probe)
{
    struct claim claim = claim_of("leaf", SITE_ENTRY);
    pid_t child = fork();
    if (child == 0)
        _exit((int)sleep(60));
    cr_expect_eq(admit_in(child, claim), 0, "%s", error.text);
    cr_expect_eq(ptrace(PTRACE_SEIZE, child, 0, 0), 0);
    cr_expect_eq(admit_in(child, claim), -EBUSY);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    cr_expect_eq(admit_in(child, claim), -ESRCH);
}

Test(gate, a_function_is_counted_where_that_is_cheap_and_happens_once)
{
    static const struct {
        const char *name;
        bool emulated;
    } cases[] = {{"pushes", true},
                 {"calls", true},
                 {"branches", true},
                 {"loops", false},
                 {"loops_through_cold", false},
                 {"switches", false},
                 {"leaf", false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_match match = subject_function(&shapes, cases[i].name);
        g_autofree char *label = g_strconcat(cases[i].name, "_probe", NULL);
        cr_assert_eq(match.entries->len, 1);
        cr_expect_eq(g_array_index(match.entries, uint64_t, 0), at(label), "%s", label);
        const struct proof *proof;
        cr_assert_eq(gate_prove(gate, shapes.module, claim_of(label, SITE_INSTRUCTION), &proof, &error), 0,
                     "%s", error.text);
        cr_expect_eq(proof->emulated, cases[i].emulated, "%s", label);
    }
}
