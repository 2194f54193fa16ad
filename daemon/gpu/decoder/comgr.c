#include "daemon/gpu/decoder/comgr.h"

#include "base/gpu/library.h"

#include <dlfcn.h>

struct disassembler {
    uint64_t handle;
};

struct comgr {
    int (*create)(const char *isa, uint64_t (*read)(uint64_t, char *, uint64_t, void *),
                  void (*print)(const char *, void *), void (*annotate)(uint64_t, void *),
                  struct disassembler *disassembler);
    int (*destroy)(struct disassembler disassembler);
    int (*decode)(struct disassembler disassembler, uint64_t address, void *context, uint64_t *size);

    struct disassembler disassembler;
    const struct gpu_function *function;
    char text[512];
};

struct comgr *comgr_load(void)
{
    void *library = gpu_library_open(GPU_LIBRARY_COMGR);
    if (!library)
        return NULL;
    struct comgr comgr = {
        .create = dlsym(library, "amd_comgr_create_disassembly_info"),
        .destroy = dlsym(library, "amd_comgr_destroy_disassembly_info"),
        .decode = dlsym(library, "amd_comgr_disassemble_instruction"),
    };
    return comgr.create && comgr.destroy && comgr.decode ? g_memdup2(&comgr, sizeof(comgr)) : NULL;
}

static uint64_t read_code(uint64_t address, char *to, uint64_t size, void *context)
{
    const struct gpu_function *function = ((struct comgr *)context)->function;
    uint64_t offset = address - function->address;
    if (offset >= function->size)
        return 0;
    size = MIN(size, function->size - offset);
    memcpy(to, function->code + offset, size);
    return size;
}

static void keep_text(const char *text, void *context)
{
    struct comgr *comgr = context;
    g_strlcpy(comgr->text, text, sizeof(comgr->text));
    g_strstrip(comgr->text);
}

static void ignore_branch(uint64_t address G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

bool comgr_select(struct comgr *comgr, const char *arch)
{
    if (comgr->disassembler.handle)
        comgr->destroy(comgr->disassembler);
    comgr->disassembler.handle = 0;
    /* LLVM aborts when asked to decode these two generations. */
    if (g_str_has_prefix(arch, "gfx6") || g_str_has_prefix(arch, "gfx7"))
        return false;
    g_autofree char *isa = g_strconcat("amdgcn-amd-amdhsa--", arch, NULL);
    return comgr->create(isa, read_code, keep_text, ignore_branch, &comgr->disassembler) == 0;
}

uint64_t comgr_decode(struct comgr *comgr, const struct gpu_function *function, uint64_t address,
                      const char **text)
{
    uint64_t size = 0;
    comgr->function = function;
    *text = comgr->text;
    if (comgr->decode(comgr->disassembler, address, comgr, &size) == 0 && size)
        return size;
    uint32_t word = 0;
    size = read_code(address, (char *)&word, sizeof(word), comgr);
    g_snprintf(comgr->text, sizeof(comgr->text), ".long 0x%08x", word);
    return size;
}
