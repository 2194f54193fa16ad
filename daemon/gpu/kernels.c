#include "daemon/gpu/kernels.h"

#include "base/gpu/decode.h"
#include "daemon/gpu/memory.h"

#include <inttypes.h>

/* A process can make up names without end. */
#define MAX_KERNELS 65536

struct kernel {
    char *symbol;
    char *name; /* NULL until it is launched: programs register thousands */
};

struct gpu_kernels {
    struct targets *targets;
    GHashTable *by_key; /* struct kernel */
    uint64_t last_key;
};

static void kernel_free(void *pointer)
{
    struct kernel *kernel = pointer;
    g_free(kernel->symbol);
    g_free(kernel->name);
    g_free(kernel);
}

struct gpu_kernels *gpu_kernels_new(struct targets *targets)
{
    struct gpu_kernels *kernels = g_new(struct gpu_kernels, 1);
    *kernels = (struct gpu_kernels){targets, g_hash_table_new_full(NULL, NULL, NULL, kernel_free), 0};
    return kernels;
}

void gpu_kernels_free(struct gpu_kernels *kernels)
{
    if (kernels)
        g_hash_table_unref(kernels->by_key);
    g_free(kernels);
}

static struct kernel *find(const struct gpu_kernels *kernels, uint64_t key)
{
    return g_hash_table_lookup(kernels->by_key, GSIZE_TO_POINTER(key));
}

static void add(struct gpu_kernels *kernels, uint64_t key, const char *symbol)
{
    if (find(kernels, key) || g_hash_table_size(kernels->by_key) >= MAX_KERNELS)
        return;
    struct kernel *kernel = g_new0(struct kernel, 1);
    kernel->symbol = g_strdup(symbol);
    g_hash_table_insert(kernels->by_key, GSIZE_TO_POINTER(key), kernel);
}

void gpu_kernels_learn(struct gpu_kernels *kernels, const struct gpu_name_record *record)
{
    add(kernels, record->kernel, (const char *)record->name);
}

/* HIP's handle is the address of a variable that bears the kernel's name, or with older compilers of a stub.
 */
static const char *symbol_at(struct targets *targets, const struct space *space, uint64_t handle)
{
    const struct mapping *code = space_find_code(space, handle), *data = space_find_data(space, handle);
    struct place place;
    if (code && code->module &&
        symbols_describe(targets->symbols, code->module, &(uint64_t){handle - code->bias}, 1, false,
                         &place) == 0)
        return place.function;
    const char *name = data ? symbols_data_name(targets->symbols, data->module, handle - data->bias) : NULL;
    return name && !strstr(name, "+0x") ? name : NULL;
}

/* Checked afterwards, since the process may have executed a program that the client has no right to. */
static char *name_in_memory(const struct targets *targets, pid_t pid, uint64_t handle)
{
    g_autofree char *name = gpu_memory_kernel_name(pid, handle);
    struct error refusal;
    return job_may_profile(targets->job, pid, &refusal) == 0 ? g_steal_pointer(&name) : NULL;
}

/* For a kernel that was created before the attach. */
static uint64_t recover(struct gpu_kernels *kernels, pid_t pid, uint64_t handle)
{
    struct gpu_address address = {.pid = pid, .address = handle};
    uint64_t key;
    if (tracer_read(kernels->targets->tracer, MAP_GPU_KERNELS, &address, &key) == 0 && find(kernels, key))
        return key;
    g_autofree char *symbol = g_strdup(symbol_at(kernels->targets, targets_last_space(kernels->targets, pid), handle))
                                  ?: name_in_memory(kernels->targets, pid, handle)
                                  ?: g_strdup_printf("kernel@0x%" PRIx64, handle);
    key = ++kernels->last_key;
    add(kernels, key, symbol);
    tracer_write(kernels->targets->tracer, MAP_GPU_KERNELS, &address, &key, MAP_SET);
    return key;
}

/* In the sandbox, since the demangler can crash. */
static char *demangle(const char *symbol)
{
    auto_json names = NULL;
    struct error error;
    if ((g_str_has_prefix(symbol, "_Z") || strstr(symbol, "__device_stub__")) &&
        gpu_decode_all("demangle", NULL, json_pack("{so}", "name", json_text(symbol)), "name", &names,
                       &error) == 0)
        symbol = json_member_text(json_array_get(names, 0), "name");
    return g_utf8_make_valid(symbol, -1);
}

uint64_t gpu_kernels_identify(struct gpu_kernels *kernels, pid_t pid, const struct gpu_work *work,
                              const char **name)
{
    uint64_t key = find(kernels, work->kernel) ? work->kernel : recover(kernels, pid, work->handle);
    struct kernel *kernel = find(kernels, key);
    if (kernel && !kernel->name)
        kernel->name = demangle(kernel->symbol);
    *name = kernel ? kernel->name : "other kernels";
    return key;
}
