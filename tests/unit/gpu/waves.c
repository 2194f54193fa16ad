/* The real helper, on the fake amd-dbgapi. */
#include "daemon/gpu/waves.h"
#include "base/gpu/decode.h"
#include "tests/gpu/fake_device.h"

#include <criterion/criterion.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

static struct fake_device *device;
static pid_t target;
static struct gpu_queue *queue;
static struct gpu_waves *waves;
static struct error error;

static void flush(void *context G_GNUC_UNUSED, pid_t pid G_GNUC_UNUSED, bool resume G_GNUC_UNUSED)
{
    gpu_waves_flush(waves);
}

static void start_target(uid_t uid)
{
    auto_fd fd = memfd_create("device", MFD_CLOEXEC);
    cr_assert(ftruncate(fd, sizeof(*device)) == 0);
    device = mmap(NULL, sizeof(*device), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    for (int i = 0; i < FAKE_WAVES; i++)
        device->waves[i].pc = 0x1000 + 4 * i;
    target = fork();
    if (target == 0) {
        if (setuid(uid) < 0)
            _exit(1);
        prctl(PR_SET_DUMPABLE, 1);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        signal(SIGUSR1, SIG_DFL);
        dup2(fd, FAKE_DEVICE_FD);
        device->agents = 1;
        for (;;)
            pause();
    }
    while (!device->agents)
        g_usleep(1000);
    cr_assert(gpu_queue_new(1000, flush, NULL, &queue) == 0 && gpu_queue_attach(queue, target) == 0);
}

static void setup(void)
{
    start_target(getuid());
}

static void teardown(void)
{
    gpu_waves_free(waves);
    gpu_queue_free(queue);
    if (waitpid(target, NULL, WNOHANG) == 0 && kill(target, SIGKILL) == 0)
        waitpid(target, NULL, 0);
}

TestSuite(waves, .init = setup, .fini = teardown, .timeout = 300);

/* Returns the result of the helper's first message. */
static int start(int minor)
{
    g_autofree char *folder = g_strdup_printf(BUILD_DIR "/tests/gpu/dbgapi-%d", minor);
    g_setenv("LD_LIBRARY_PATH", folder, TRUE);
    cr_assert_eq(gpu_waves_start(target, queue, &waves, &error), 0, "%s", error.text);
    return gpu_waves_read(waves, &error);
}

static struct gpu_event expect(enum gpu_event_kind wanted)
{
    uint64_t id;
    enum gpu_event_kind kind;
    while (gpu_queue_next(queue, target, &id, &kind) == 0 && kind == GPU_EVENT_NONE)
        cr_assert_eq(gpu_waves_read(waves, &error), 0, "%s", error.text);
    cr_assert_eq(kind, wanted);
    struct gpu_event event;
    gpu_queue_get_info(queue, id, GPU_QUERY_EVENT, sizeof(event), &event);
    gpu_queue_processed(queue, id);
    return event;
}

static void assert_all_run(void)
{
    for (int i = 0; i < FAKE_WAVES; i++)
        cr_assert_not(device->waves[i].stopped, "wave %d is stopped", i);
    cr_assert_eq(device->misuses, 0);
}

static void check_sample(int minor)
{
    cr_assert_eq(start(minor), 0, "%s", error.text);
    cr_assert_eq(expect(GPU_EVENT_RUNTIME).state, GPU_RUNTIME_LOADED);
    cr_assert(device->runtime_released);
    device->waves[FAKE_WAVES - 1].ends_when_asked = true;
    cr_assert_eq(gpu_waves_sample(waves, &error), 0, "%s", error.text);
    assert_all_run();
    cr_assert_eq(device->suspensions, 1);
    for (int i = 0; i < FAKE_WAVES - 1; i++)
        cr_assert_eq(expect(GPU_EVENT_WAVE_STOP).pc, device->waves[i].pc);
    expect(GPU_EVENT_WAVE_TERMINATED);
    g_clear_pointer(&waves, gpu_waves_free);
    cr_assert(!device->attached && !device->resumed_by_detach);
}

Test(waves, a_sample_takes_one_suspension_with_seven_callbacks)
{
    check_sample(77);
}

Test(waves, a_sample_takes_one_suspension_with_six_callbacks)
{
    check_sample(71);
}

Test(waves, the_newest_known_version_is_taken)
{
    check_sample(81);
}

Test(waves, an_unknown_version_is_refused)
{
    cr_assert_eq(start(74), -EIO);
    cr_assert(strstr(error.text, "0.74"), "%s", error.text);
    g_clear_pointer(&waves, gpu_waves_free);
    cr_assert_eq(start(82), -EIO);
    cr_assert(strstr(error.text, "0.82"), "%s", error.text);
}

Test(waves, no_agent_is_an_error)
{
    device->agents = 0;
    cr_assert_eq(start(77), -EIO);
    cr_assert(strstr(error.text, "/dev/kfd"), "%s", error.text);
}

Test(waves, a_loaded_object_is_listed_and_then_flushed)
{
    device->queue_error = true;
    cr_assert_eq(start(77), 0);
    expect(GPU_EVENT_RUNTIME);
    cr_assert_neq(expect(GPU_EVENT_QUEUE_ERROR).queue, 0);
    g_strlcpy(device->uri, "file:///k.hsaco", sizeof(device->uri));
    cr_assert_eq(gpu_waves_read(waves, &error), 0);
    cr_assert_str_eq(json_member_text(json_array_get(gpu_waves_objects(waves), 0), "uri"), device->uri);
    cr_assert_eq(device->suspensions, 0);
    expect(GPU_EVENT_OBJECTS_UPDATED);
    expect(GPU_EVENT_BREAKPOINT_RESUME);
    g_clear_pointer(&waves, gpu_waves_free);
    cr_assert_eq(device->suspensions, 1);
    assert_all_run();
}

Test(waves, a_faulting_wave_keeps_its_exception)
{
    device->waves[3] = (struct fake_wave){.stopped = true, .stop_reasons = 1 << 13};
    cr_assert_eq(start(77), 0);
    assert_all_run();
    cr_assert_eq(device->waves[3].exceptions, 1 << 4);
}

Test(waves, signals_reach_the_traced_process)
{
    cr_assert_eq(start(77), 0);
    kill(target, SIGUSR1);
    cr_assert_eq(gpu_waves_read(waves, &error), -ESRCH);
    int status;
    cr_assert(waitpid(target, &status, 0) == target && WTERMSIG(status) == SIGUSR1);
}

static void check_fault(enum fake_fault fault, int signal)
{
    device->fault = fault;
    device->fault_signal = signal;
    device->stops = 0;
    cr_assert_eq(start(77), 0, "%s", error.text);
    for (int result = gpu_waves_sample(waves, &error); result == 0;)
        result = gpu_waves_read(waves, &error);
    g_clear_pointer(&waves, gpu_waves_free);
    g_autofree char *path = g_strdup_printf("/proc/%d/status", target), *status = NULL;
    cr_assert(g_file_get_contents(path, &status, NULL, NULL) && strstr(status, "TracerPid:\t0\n"));
    cr_assert(device->stops >= FAKE_WAVES / 2 && !device->attached, "fault %d, signal %d", fault, signal);
    assert_all_run();
}

Test(waves, however_the_helper_ends_no_wave_stays_stopped)
{
    for (const int *signal = (const int[]){SIGKILL, SIGSEGV, SIGSTOP, SIGTERM, 0}; *signal; signal++)
        check_fault(FAKE_SIGNAL, *signal);
    check_fault(FAKE_KILL_PARENT, 0);
    check_fault(FAKE_DRIVER_EPERM, 0);
    check_fault(FAKE_HANG, 0);
}

/* On one CPU, whoever sees the helper's socket close runs before the rest of the helper's exit. */
Test(waves, the_process_can_be_traced_again_at_once)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    cr_assert(sched_setaffinity(0, sizeof(one), &one) == 0);
    for (int i = 0; i < 20; i++)
        check_fault(FAKE_KILL_PARENT, 0);
}

Test(waves, another_users_process_needs_no_override_of_file_modes)
{
    if (prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) < 0)
        cr_skip_test("it needs root");
    teardown();
    start_target(NOBODY);
    check_sample(77);
    check_fault(FAKE_KILL_PARENT, 0);
}
