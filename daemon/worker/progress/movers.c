#include "daemon/worker/progress/movers.h"

#include "base/proc.h"

#include <string.h>

/* A copy must be made executable, and either put on huge pages or moved into place. */
static bool imports_the_means(struct symbols *symbols, const struct module *program)
{
    static const char *const names[] = {"mprotect", "madvise", "mremap", NULL};
    bool imported[G_N_ELEMENTS(names)] = {false};
    symbols_imports(symbols, program, names, imported);
    return imported[0] && (imported[1] || imported[2]);
}

/* libhugetlbfs and iodlr's liblppreload may not be mapped yet, but the environment tells of them. */
static bool asks_for_a_loader(pid_t pid)
{
    g_autofree char *path = proc_path(pid, "environ"), *text = NULL;
    gsize size = 0;
    g_file_get_contents(path, &text, &size, NULL);
    for (gsize at = 0; at < size; at += strlen(text + at) + 1)
        if (g_str_has_prefix(text + at, "HUGETLB_ELFMAP=") ||
            (g_str_has_prefix(text + at, "LD_PRELOAD=") && strstr(text + at, "lppreload")))
            return true;
    return false;
}

bool movers_may_copy(const struct targets *targets, const struct process *process)
{
    if (now_ns() - process->exec_ns >= MOVERS_START_UP_NS)
        return false;
    SPACE_FOR_EACH_MODULE(process->space, mapping) {
        if (mapping->executable && imports_the_means(targets->symbols, mapping->module))
            return true;
    }
    return asks_for_a_loader(process->pid);
}
