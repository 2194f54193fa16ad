/* Programs on PoCL, an OpenCL runtime on the CPU, whose answers are known; see tests/truth/harness.h.
 * In the scenarios named kernel_*, the kernel `candidate_kernel` can be made faster, and in those named
 * host_*, the function candidate(). PoCL's one worker is the device, and has a CPU to itself. */
#include "tests/truth/harness.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static const char *source = "kernel void candidate_kernel(global ulong *x, long steps) {"
                            "    ulong y = *x;"
                            "    while (steps--) y = y * y + 1;"
                            "    *x = y;"
                            "}";
static cl_command_queue queue;
static cl_kernel kernel;
static cpu_set_t cpus;
static pthread_barrier_t barrier;

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL failed with %d; is pocl-opencl-icd installed?\n", status);
        exit(1);
    }
}

static void pin(int nth)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && nth-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
}

static void launch(long units)
{
    cl_long steps = units * STEPS_PER_UNIT;
    check(clSetKernelArg(kernel, 1, sizeof(steps), &steps));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    check(clFlush(queue));
}

static void launch_candidate(long units)
{
    launch(units * (100 - state->faster_pct) / 100);
}

KEEP void finish(void)
{
    check(clFinish(queue));
}

static void open_device(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    setenv("POCL_MAX_PTHREAD_COUNT", "1", 1);
    sched_getaffinity(0, sizeof(cpus), &cpus);
    pin(1);
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "candidate_kernel", &status);
    check(status);
    cl_mem cell = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(cl_ulong), NULL, NULL);
    check(clSetKernelArg(kernel, 0, sizeof(cell), &cell));
    launch(1);
    finish();
    pin(0);
}

static void kernel_critical(void)
{
    other_work(1000);
    launch_candidate(4000);
    finish();
}

static void kernel_hidden(void)
{
    launch_candidate(2000);
    other_work(4000);
    finish();
}

static void kernel_partway(void)
{
    launch_candidate(4000);
    other_work(2800);
    finish();
}

static void *neighbour(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        other_work(2800);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

/* As kernel_partway, but the host's work is another thread's. */
static void kernel_beside(void)
{
    static int started;
    if (!started++) {
        pthread_barrier_init(&barrier, NULL, 2);
        spawn(neighbour, 0);
    }
    launch_candidate(4000);
    pthread_barrier_wait(&barrier);
    finish();
    pthread_barrier_wait(&barrier);
}

static void host_hidden(void)
{
    launch(5000);
    candidate(3000);
    finish();
}

static void host_critical(void)
{
    candidate(3000);
    launch(2000);
    finish();
}

static void *repeat(void *round)
{
    for (;;) {
        ((void (*)(void))round)();
        work_done();
    }
    return NULL;
}

#define SCENARIOS(X)                                                                                         \
    X(kernel_critical) X(kernel_hidden) X(kernel_partway) X(kernel_beside) X(host_hidden) X(host_critical)
#define DEFINE_START(round)                                                                                  \
    static void start_##round(void)                                                                          \
    {                                                                                                        \
        open_device();                                                                                       \
        spawn(repeat, (long)(round));                                                                        \
    }
#define ROW(round) {#round, start_##round},

SCENARIOS(DEFINE_START)

int main(int argc, char **argv)
{
    static const struct scenario all[] = {SCENARIOS(ROW)};
    int status = harness_main(argc, argv, all, COUNT(all));
    /* PoCL's exit handlers would run under the thread that still launches. */
    fflush(stdout);
    _exit(status);
}
