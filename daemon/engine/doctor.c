/* `causalctl doctor`: finds out what the kernel allows by trying it, on the worker itself. */
#include "daemon/engine/jobs.h"
#include "daemon/tracer/brakes.h"
#include "daemon/tracer/probes.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

static void check(struct job *job, const char *name, bool required, bool ok, const char *detail,
                  const char *remedy)
{
    job_emit(job, json_pack("{ss ss sb sb so so}", "type", "check", "name", name, "ok", ok, "required",
                            required, "detail", json_text(detail), "remedy", json_text(ok ? NULL : remedy)));
}

/* An error's text is its cause, a semicolon and its remedy. */
static void check_result(struct job *job, const char *name, int result, const char *success,
                         struct error *error)
{
    char *remedy = result < 0 ? strstr(error->text, "; ") : NULL;
    if (remedy)
        *remedy = '\0';
    check(job, name, true, result == 0, result == 0 ? success : error->text, remedy ? remedy + 2 : NULL);
}

static void ignore(void *owner G_GNUC_UNUSED, const struct record *record G_GNUC_UNUSED)
{
}

__attribute__((noinline)) static void probed(void)
{
    __asm__ volatile("nop");
}

static int find_offset(struct dl_phdr_info *program, size_t size G_GNUC_UNUSED, void *offset)
{
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum;
         segment++) {
        uint64_t within = (uintptr_t)probed - program->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz)
            *(uint64_t *)offset = segment->p_offset + within;
    }
    return 1;
}

static int try_uprobe(struct tracer *tracer, struct error *error)
{
    struct probe probe = {0};
    dl_iterate_phdr(find_offset, &probe.offset);
    g_autoptr(GArray) probes = g_array_new(false, false, sizeof(probe));
    g_array_append_val(probes, probe);
    auto_fd self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct prober *prober = prober_new(tracer);
    struct probe_set *set = NULL;
    int result = probe_set_attach(prober, tracer->bpf->progs.on_progress, self, getpid(), probes, &set);
    probed();
    probe_set_close(set);
    prober_free(prober);
    return result < 0
               ? error_set(error, result,
                           "cannot place a uprobe: %s; it needs CONFIG_UPROBE_EVENTS and CAP_SYS_ADMIN",
                           g_strerror(-result))
               : 0;
}

static int try_brakes(struct tracer *tracer, struct error *error)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof(cpus), &cpus);
    struct brakes *brakes = NULL;
    int result = brakes_new(tracer, &cpus, &brakes, error);
    brakes_free(brakes);
    return result;
}

int doctor_run(struct job *job, struct error *error)
{
    struct tracer *tracer = NULL;
    check_result(job, "bpf", tracer_new(TRACER_FULL, ignore, NULL, &tracer, error),
                 "the programs load, and sample every CPU", error);
    if (!tracer)
        return 0;
    check_result(job, "uprobes", try_uprobe(tracer, error), "a probe can be placed", error);
    check(job, "uprobe-multi", false, tracer->multi_links,
          tracer->multi_links ? "probes come and go together"
                              : "probes are removed one by one, which takes seconds",
          "Linux 6.10 or later has it");
    check_result(job, "brakes", try_brakes(tracer, error), "pinned real-time threads run", error);
    tracer_free(tracer);
    return 0;
}
