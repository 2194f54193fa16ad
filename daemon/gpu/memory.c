#include "daemon/gpu/memory.h"

#include "base/proc.h"

#include <sys/uio.h>

#define PAGE_BYTES 4096
#define OBJECT_WORDS 64

/* Up to a page's worth. It is asked for in two parts, since the second page may be missing. */
static ssize_t read_some(pid_t pid, uint64_t address, void *to, size_t size)
{
    size_t first = MIN(size, PAGE_BYTES - address % PAGE_BYTES);
    struct iovec parts[] = {{(void *)address, first}, {(void *)(address + first), size - first}};
    return process_vm_readv(proc_thread(pid), &(struct iovec){to, size}, 1, parts, G_N_ELEMENTS(parts), 0);
}

int gpu_memory_read(pid_t pid, uint64_t address, void *to, size_t size)
{
    ssize_t count = read_some(pid, address, to, size);
    return count < 0 ? -errno : (size_t)count < size ? -EFAULT : 0;
}

char *gpu_memory_text(pid_t pid, uint64_t address)
{
    char text[PAGE_BYTES];
    ssize_t count = read_some(pid, address, text, sizeof(text));
    return count > 0 && memchr(text, 0, count) ? g_strdup(text) : NULL;
}

static bool is_identifier(const char *text)
{
    return text && strlen(text) > 1 && !g_ascii_isdigit(*text) &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

/* A pointer's bytes can spell a short word by chance. */
static bool holds_pointer(pid_t pid, uint64_t address)
{
    uint64_t pointer;
    char byte;
    return gpu_memory_read(pid, address, &pointer, sizeof(pointer)) == 0 &&
           gpu_memory_read(pid, pointer, &byte, 1) == 0;
}

char *gpu_memory_kernel_name(pid_t pid, uint64_t handle)
{
    uint64_t words[OBJECT_WORDS] = {0};
    read_some(pid, handle, words, sizeof(words));
    for (size_t i = 0; i < OBJECT_WORDS; i++) {
        g_autofree char *text = words[i] ? gpu_memory_text(pid, words[i]) : NULL;
        if (is_identifier(text) && !holds_pointer(pid, words[i]))
            return g_steal_pointer(&text);
    }
    return NULL;
}
