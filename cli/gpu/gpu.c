#include "cli/gpu/gpu.h"

#include "cli/client/usage.h"

int verb_gpu(int argc, char **argv)
{
    static const struct verb verbs[] = {
        {"events", gpu_verb_events, "Follow a target's launches, syncs and other GPU events"},
        {"objects", gpu_verb_objects, "List the AMD GPU code objects of a file or a target"},
        {"disasm", gpu_verb_disasm, "Disassemble a file's AMD GPU code, with source lines"},
        {0},
    };
    return verb_dispatch(verbs, argc, argv);
}
