#include "daemon/worker/progress/movers.h"

#include "base/proc.h"

#include <string.h>

/* A copy must be made executable, and is then moved into place or put on huge pages. The system's libraries
 * make each of those calls for other ends. A static program has them all, and shows none. */
static enum copying judge_module(const struct targets *targets, const struct mapping *mapping)
{
    static const char *const names[] = {"mprotect", "pkey_mprotect",     "mremap",
                                        "madvise",  "__libc_start_main", NULL};
    bool imported[G_N_ELEMENTS(names)] = {false};
    if (mapping->module->is_go || mapping->module->fd < 0)
        return COPYING_UNSEEN;
    symbols_imports(targets->symbols, mapping->module, names, imported);
    bool protects = imported[0] || imported[1], moves = imported[2], advises = imported[3],
         dynamic = imported[4];
    if ((protects && moves) || (mapping->executable && protects && advises))
        return COPYING_LIKELY;
    /* Without breakpoints, nothing of a static program could be probed at all. */
    if (mapping->executable && !dynamic)
        return targets->tracer->breakpoints ? COPYING_LIKELY : COPYING_POSSIBLE;
    const char *path = mapping->module->path;
    bool own = mapping->executable || !(g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib"));
    return own && (protects || moves) ? COPYING_POSSIBLE : COPYING_UNSEEN;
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

enum copying movers_judge(const struct targets *targets, const struct process *process)
{
    struct space *space = process->space;
    if (space->copying != COPYING_UNJUDGED)
        return space->copying;
    space->copying = asks_for_a_loader(process->pid) ? COPYING_LIKELY : COPYING_UNSEEN;
    SPACE_FOR_EACH_MODULE(space, mapping) {
        enum copying copying = judge_module(targets, mapping);
        space->copying = MAX(space->copying, copying);
    }
    return space->copying;
}
