/* The fake's clock, daemon, files and actor. */
#include "tests/unit/worker/fake.h"

#include "base/cpu.h"
#include "base/json.h"
#include "base/proc.h"
#include "daemon/worker/experiment/experiment.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define ACTORS BUILD_DIR "/tests/unit/worker/"
#define BOOT_NS (1000 * NS_PER_S)
#define DURATION_NS (4 * NS_PER_S)
#define MAX_CUES 16

struct fake fake = {.program = "actor",
                    .next_program = "actor-pointless",
                    .job.marks_fd = -1,
                    .hot_pct = 60,
                    .tick_ms = 2,
                    .sample_cost_ns = 20 * NS_PER_US,
                    .probe_cost_ns = NS_PER_US};
struct actor_report fake_actor;

static struct {
    int64_t ms;
    void (*action)(void);
} cues[MAX_CUES];
static size_t cue_count;
static int64_t spare_ns; /* beyond the last whole millisecond */
static json_t *files;
static int actor_in = -1, actor_out = -1;
static GPid first_pid;

int64_t fake_now_ns(void)
{
    return BOOT_NS + fake.ms * NS_PER_MS + spare_ns;
}

void fake_pass_ms(void)
{
    fake.ms++;
    spare_ns = 0;
    fake_kernel_work();
    for (size_t i = 0; i < cue_count; i++)
        if (cues[i].ms == fake.ms)
            cues[i].action();
    if (fake.every_ms)
        fake.every_ms();
}

void fake_at(int64_t ms, void (*action)(void))
{
    g_assert(cue_count < MAX_CUES);
    cues[cue_count].ms = ms;
    cues[cue_count++].action = action;
}

void fake_file(const char *glob, const char *text)
{
    files = files ?: json_object();
    json_object_set_new(files, glob, json_string(text));
}

static void pass_ns(int64_t left_ns, bool wakes)
{
    for (; left_ns >= NS_PER_MS - spare_ns; fake_pass_ms()) {
        if (wakes && (fake.job.stopping || fake_kernel_urgent()))
            return;
        left_ns -= NS_PER_MS - spare_ns;
    }
    spare_ns += left_ns;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
typeof(now_ns) __wrap_now_ns;
typeof(g_get_real_time) __wrap_g_get_real_time;
typeof(ppoll) __wrap_ppoll;
typeof(g_usleep) __wrap_g_usleep;
typeof(g_file_get_contents) __wrap_g_file_get_contents, __real_g_file_get_contents;
typeof(cpu_used_ns) __wrap_cpu_used_ns;
typeof(cpu_used_by_ns) __wrap_cpu_used_by_ns;
typeof(cpu_yield) __wrap_cpu_yield;
typeof(job_poll) __wrap_job_poll;
typeof(job_emit) __wrap_job_emit;
typeof(job_may_profile) __wrap_job_may_profile, __real_job_may_profile;
typeof(symbols_describe) __wrap_symbols_describe, __real_symbols_describe;
typeof(symbols_unwind_rows) __wrap_symbols_unwind_rows, __real_symbols_unwind_rows;

int __wrap_symbols_describe(struct symbols *symbols, const struct module *module, const uint64_t *addresses,
                            size_t count, bool detailed, struct place *places)
{
    static uint64_t described;
    if (!(described & 1ULL << module->id))
        pass_ns(fake.reading_ms * NS_PER_MS, false);
    described |= 1ULL << module->id;
    return __real_symbols_describe(symbols, module, addresses, count, detailed, places);
}

int __wrap_symbols_unwind_rows(struct symbols *symbols, const struct module *module, GArray **rows)
{
    pass_ns(fake.reading_ms * NS_PER_MS, false);
    return __real_symbols_unwind_rows(symbols, module, rows);
}

int64_t __wrap_now_ns(void)
{
    return fake_now_ns();
}

gint64 __wrap_g_get_real_time(void)
{
    return fake_now_ns() / NS_PER_US;
}

int __wrap_ppoll(struct pollfd *fds G_GNUC_UNUSED, nfds_t count G_GNUC_UNUSED, const struct timespec *timeout,
                 const sigset_t *mask G_GNUC_UNUSED)
{
    pass_ns(timeout->tv_sec * NS_PER_S + timeout->tv_nsec, true);
    return 0;
}

void __wrap_g_usleep(gulong length_us)
{
    pass_ns((int64_t)length_us * NS_PER_US, false);
}

gboolean __wrap_g_file_get_contents(const char *path, char **text, gsize *size, GError **error)
{
    const char *glob;
    json_t *fake_text;
    json_object_foreach(files, glob, fake_text) {
        if (fnmatch(glob, path, 0) != 0)
            continue;
        *text = g_strdup(json_string_value(fake_text));
        if (size)
            *size = strlen(*text);
        return true;
    }
    return __real_g_file_get_contents(path, text, size, error);
}

int64_t __wrap_cpu_used_ns(void)
{
    return fake.own_ns;
}

int64_t __wrap_cpu_used_by_ns(pid_t pid G_GNUC_UNUSED)
{
    return 0;
}

void __wrap_cpu_yield(double share_pct, double least_pct)
{
    cr_assert(share_pct >= 100 || least_pct >= share_pct, "it could starve");
    fake.hurries = share_pct > 100;
    fake.yields = share_pct < 100;
    cr_assert(!fake.yields || !(fake.brakes || fake.probe_sets[PROGRAM_PROGRESS]),
              "those need a prompt worker");
}

void __wrap_job_poll(struct job *job)
{
    job->heartbeat_ns = fake_now_ns();
}

void __wrap_job_emit(struct job *job G_GNUC_UNUSED, json_t *message)
{
    json_array_append_new(fake.messages, message);
}

int __wrap_job_may_profile(const struct job *job, pid_t pid, struct error *error)
{
    return pid == fake.foreign_pid ? error_set(error, -EPERM, "it is another user's")
                                   : __real_job_may_profile(job, pid, error);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void await_report(void)
{
    cr_assert_eq(read(actor_out, &fake_actor, sizeof(fake_actor)), sizeof(fake_actor));
}

void fake_command(enum actor_command command)
{
    pid_t before = fake_actor.pid;
    cr_assert_eq(write(actor_in, &(char){(char)command}, 1), 1);
    await_report();
    if (fake_actor.pid != before)
        fake_kernel_event(RECORD_FORK, fake_actor.pid, before);
    else if (command < ACTOR_LISTEN)
        fake_kernel_event(command == ACTOR_REMAP ? RECORD_REMAP : RECORD_EXEC, before, 0);
}

void fake_exit(void)
{
    if (actor_in < 0)
        return;
    auto_fd last = proc_pidfd(fake_actor.pid);
    fd_close(&actor_in);
    poll(&(struct pollfd){.fd = last, .events = POLLIN}, 1, -1);
    waitpid(first_pid, NULL, 0);
    fake_kernel_event(RECORD_EXIT, fake_actor.pid, 0);
    fake_kernel_event(RECORD_EXIT, first_pid, 0);
    fake.idle = true;
}

void fake_stop(void)
{
    fake.job.stopping = true;
}

void fake_idle(void)
{
    fake.idle = true;
}

void fake_resume(void)
{
    fake.idle = false;
}

static void start_actor(void)
{
    g_autofree char *program = g_strconcat(ACTORS, fake.program, NULL);
    g_autofree char *next = g_strconcat(ACTORS, fake.next_program, NULL);
    cr_assert(g_spawn_async_with_pipes(NULL, (char *[]){program, next, NULL}, NULL,
                                       G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
                                       &first_pid, &actor_in, &actor_out, NULL, NULL));
    await_report();
    g_array_append_val(fake.job.roots, ((struct job_root){first_pid, proc_pidfd(first_pid), ROOT_TARGET}));
    if (fake.launched) /* a holder that is gone, or it would be the target's parent: this test */
        g_array_append_val(fake.job.roots,
                           ((struct job_root){0, open("/dev/null", O_RDONLY), ROOT_LAUNCHER}));
}

static void read_profile(void)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fake.job.profile_fd, false, NULL);
    g_autofree char *text = g_strndup(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    fake.profile = json_array();
    for (char *rest = text, *line; *(line = strsep(&rest, "\n"));)
        cr_assert_eq(json_array_append_new(fake.profile, json_loads(line, 0, NULL)), 0, "%s", line);
}

void fake_run(const char *options)
{
    static char *none[] = {NULL};
    fake.job = (struct job){.id = "fake",
                            .uid = getuid(),
                            .gid = getgid(),
                            .comms = none,
                            .cgroups = none,
                            .roots = g_array_new(false, false, sizeof(struct job_root)),
                            .profile_fd = memfd_create("profile", MFD_CLOEXEC),
                            .marks_fd = fake.job.marks_fd,
                            .channel_fd = -1,
                            .not_before_ns = fake.job.not_before_ns};
    g_autofree char *text = g_strdelimit(g_strdup(options), "'", '"');
    auto_json json = json_pack("{ss sI}", "method", "trials", "duration_ns", (json_int_t)DURATION_NS);
    cr_assert_eq(json_object_update_new(json, json_loads(text, 0, NULL)), 0, "not JSON: %s", text);
    cr_assert_eq(options_from_json(json, &fake.job.options, &fake.error), 0, "%s", fake.error.text);
    /* The host's own quota must not void a trial. */
    if (!json_object_get(files, "*/cpu.stat"))
        fake_file("*/cpu.stat", "");
    g_random_set_seed(1);
    fake.messages = json_array();
    start_actor();

    fake.result = experiment_run(&fake.job, &fake.error);

    cr_expect(!fake.tracer && !fake.brakes, "BPF or the brakes were left running");
    for (size_t program = 0; program < G_N_ELEMENTS(fake.probe_sets); program++)
        cr_expect_eq(fake.probe_sets[program], 0, "probes were left in");
    fake_exit();
    read_profile();
    cr_assert(json_has_type(json_array_get(fake.profile, 0), "header"));
    cr_assert(json_has_type(json_array_get(fake.profile, json_array_size(fake.profile) - 1), "end"));
}

json_t *fake_report(void)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fake.job.profile_fd, false, NULL);
    g_autofree char *text = g_strndup(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    return report_of(text);
}

json_t *fake_records(const char *type)
{
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(fake.profile); i++)
        if (json_has_type(json_array_get(fake.profile, i), type))
            json_array_append(found, json_array_get(fake.profile, i));
    return found;
}

const char *fake_end(const char *key)
{
    return json_member_text(json_array_get(fake.profile, json_array_size(fake.profile) - 1), key);
}

static unsigned count_with(const json_t *records, const char *key, const char *text)
{
    unsigned count = 0;
    for (size_t i = 0; i < json_array_size(records); i++)
        count += g_str_equal(json_member_text(json_array_get(records, i), key), text);
    return count;
}

unsigned fake_warned(const char *code)
{
    return count_with(fake.messages, "code", code);
}

unsigned fake_trials(const char *void_code)
{
    auto_json trials = fake_records("trial");
    return count_with(trials, "void", void_code ?: "");
}

double fake_gain(const char *location, int64_t from_ms)
{
    auto_json trials = fake_records("trial");
    auto_json locations = fake_records("location");
    double time_ns[2] = {0}, count[2] = {0};
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i),
                     *point = json_array_get(json_object_get(trial, "points"), 0);
        bool sped_up = json_member_integer(trial, "speedup");
        const char *name =
            json_member_text(json_array_get(locations, json_member_integer(trial, "location")), "name");
        if (json_object_get(trial, "void") ||
            (sped_up &&
             (!g_str_equal(name, location) || json_member_integer(trial, "start_ns") < from_ms * NS_PER_MS)))
            continue;
        time_ns[sped_up] += json_member_number(point, "virtual_ns");
        count[sped_up] += json_member_number(point, "count");
    }
    return 100 * (1 - time_ns[1] / count[1] / (time_ns[0] / count[0]));
}
