#include "daemon/gpu/probes.h"

#include "base/gpu/decode.h"
#include "daemon/gpu/loader.h"

#include <sys/stat.h>

#define MAX_PROBE_SETS 256

static void add_probe(GArray *list, uint64_t address, union gpu_cookie cookie)
{
    struct probe probe = {
        {.address = address, .site = cookie.role == GPU_SYNC_RETURNED ? SITE_AFTER_CALL : SITE_ENTRY},
        cookie.word,
        .at_return = cookie.role == GPU_NAME_RETURNED};
    /* Two names for one function would report each call twice. */
    for (guint i = 0; i < list->len; i++)
        if (g_array_index(list, struct probe, i).at.address == address &&
            g_array_index(list, struct probe, i).at_return == probe.at_return)
            return;
    g_array_append_val(list, probe);
}

/* One that has no proof is refused when it is attached. */
static void mark_emulated(struct prober *prober, const struct module *module, struct probe *probe)
{
    const struct proof *proof;
    struct error ignored;
    union gpu_cookie cookie = {.word = probe->cookie};
    cookie.emulated = prober_prove(prober, module, probe->at, &proof, &ignored) == 0 && proof->emulated;
    probe->cookie = cookie.word;
}

static int attach(const struct gpu_prober *prober, struct process *process, const void *key,
                  const struct module *module, GArray *list)
{
    for (guint i = 0; i < list->len; i++)
        mark_emulated(prober->prober, module, &g_array_index(list, struct probe, i));
    enum probe_program program = PROGRAM_GPU;
    struct probe_set *set = NULL;
    struct error reason;
    int result = list->len ? tracer_load(prober->targets->tracer, HOOKS_GPU, &reason)
                                 ?: probe_set_attach(prober->prober, program, module, process->pid, list,
                                                     &set, &reason)
                           : -ENOENT;
    if (result == -EBUSY) {
        set = probe_set_defer(prober->prober, program, module, process->pid, list, &reason);
        result = 0;
    }
    g_hash_table_insert(process->probes[PROBES_GPU], (void *)key, set);
    return result;
}

static void add_call(GArray *list, struct symbols *symbols, const struct module *module, size_t row)
{
    union gpu_cookie cookie = gpu_calls[row].cookie;
    cookie.row = row;
    cookie.per_thread = g_str_has_suffix(gpu_calls[row].symbol, "_spt") ||
                        g_str_has_suffix(gpu_calls[row].symbol, "_ptsz") ||
                        g_str_has_suffix(gpu_calls[row].symbol, "_ptds");
    g_autoptr(GArray) sites = NULL;
    if (symbols_call_sites(symbols, module, gpu_calls[row].symbol, &sites) < 0)
        return;
    array_foreach(const struct call_site, site, sites) {
        if (!site->at_first_instruction)
            continue;
        add_probe(list, site->entry, cookie);
        /* Naming calls neither block nor run the user's code, so nothing unwinds through them. */
        if (cookie.role == GPU_NAME || cookie.role == GPU_ALIAS)
            add_probe(list, site->entry, (union gpu_cookie){.role = GPU_NAME_RETURNED});
    }
}

int gpu_probe_runtime(const struct gpu_prober *prober, struct process *process, const struct module *module)
{
    enum gpu_runtime runtime = gpu_runtime_of(module->path);
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct probe));
    for (size_t row = 0; row < gpu_call_count; row++)
        if (gpu_calls[row].runtime == runtime)
            add_call(list, prober->targets->symbols, module, row);
    return attach(prober, process, module, module, list);
}

void gpu_unprobe_runtime(struct process *process, const struct module *module)
{
    g_hash_table_remove(process->probes[PROBES_GPU], module);
}

static int probe_address(const struct gpu_prober *prober, struct process *process, uint64_t address,
                         union gpu_cookie cookie)
{
    const struct mapping *mapping = targets_find_code(prober->targets, process, address);
    if (!mapping || !mapping->module)
        return -ENOEXEC;
    /* Beside the keys that are modules, these have bits set that no pointer has. */
    void *key = GSIZE_TO_POINTER((uint64_t)mapping->module->id << 48 | (address - mapping->bias));
    void *set;
    if (g_hash_table_lookup_extended(process->probes[PROBES_GPU], key, NULL, &set))
        return set ? 0 : -ENOTSUP;
    if (g_hash_table_size(process->probes[PROBES_GPU]) >= MAX_PROBE_SETS)
        return -E2BIG;
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct probe));
    add_probe(list, address - mapping->bias, cookie);
    return attach(prober, process, key, mapping->module, list);
}

int gpu_probe_sync_return(const struct gpu_prober *prober, struct process *process, uint64_t site)
{
    return probe_address(prober, process, site, (union gpu_cookie){.role = GPU_SYNC_RETURNED});
}

int gpu_find_loader(const struct mapping *mapping, uint64_t *debug, struct error *error)
{
    struct stat file = {0};
    fstat(mapping->module->fd, &file);
    struct gpu_image image = {(char *)mapping->module->path, mapping->module->fd, 0, file.st_size};
    auto_json found = NULL;
    int result = gpu_decode_all("symbol", &image, json_pack("{ss}", "name", GPU_LOADER_SYMBOL), "symbol",
                                &found, error);
    if (result == 0)
        *debug = mapping->bias + json_member_integer(json_array_get(found, 0), "address");
    return result;
}

int gpu_probe_loader(const struct gpu_prober *prober, struct process *process, uint64_t debug)
{
    uint64_t breakpoint;
    if (gpu_loader_breakpoint(process->pid, debug, &breakpoint) < 0 ||
        !space_find_code(process->space, breakpoint))
        return -EAGAIN;
    return probe_address(prober, process, breakpoint, gpu_calls[GPU_LOADER_ROW].cookie);
}
