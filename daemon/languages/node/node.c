#include "daemon/languages/node/node.h"

#include "daemon/languages/jit/reader.h"
#include "daemon/languages/node/frames.h"
#include "daemon/languages/node/scripts.h"
#include "daemon/languages/node/timers.h"

#define LEAST_CODE_BYTES (1 << 20)

struct node {
    struct layout layout;
    struct functions functions;
    struct timers timers;
    struct jit *jit; /* for a build whose frames cannot be read; else NULL */
};

/* The program may be a few lines that call a library. 0 until that is loaded. */
static uint32_t module_of_v8(const struct remote *remote)
{
    const struct remote_mapping *largest = NULL;
    array_foreach(const struct remote_mapping, mapping, remote->mappings)
        if (mapping->runtime && (!largest || mapping->end - mapping->start > largest->end - largest->start))
            largest = mapping;
    return largest && largest->end - largest->start > LEAST_CODE_BYTES ? largest->module : 0;
}

static void release(void *state)
{
    struct node *node = state;
    functions_clear(&node->functions);
    jit_free(node->jit);
    g_free(node);
}

/* `refusal` is why the frames cannot be read, and stays the reason unless there is a perf map. */
static int fall_back(struct node *node, const struct remote *remote, int refusal)
{
    node->jit = node->jit ?: jit_new();
    int r = jit_attach(node->jit, remote, &(struct error){0});
    return r == 0 || r == -EAGAIN ? r : refusal;
}

static int attach(struct remote *remote, struct runtime_facts *facts, struct error *error)
{
    if (!module_of_v8(remote))
        return -ENOENT;
    struct node *node = remote->state;
    if (!node) {
        node = remote->state = g_new0(struct node, 1);
        functions_init(&node->functions, remote, &node->layout);
    }
    int r = layout_read(remote, &node->layout, error);
    if (r < 0)
        return fall_back(node, remote, r);
    const struct layout *layout = &node->layout;
    struct v8_facts found = {.module = module_of_v8(remote),
                             .wasm_marker = layout->wasm_frame * 2,
                             .function_shared = layout->function_shared,
                             .shared_script = layout->shared_script,
                             .shared_number = shared_number_offset(layout),
                             .script_number = SCRIPT_NUMBER,
                             .function_context = layout->function_context,
                             .script_type = layout->script_type,
                             .async_type = layout->async_type,
                             .promise_type = layout->promise_type,
                             .reaction_type = layout->reaction_type,
                             .capability_type = layout->capability_type};
    node->timers.facts = found;
    facts->walker = WALKER_V8;
    memcpy(facts->words, &found, sizeof(found));
    return 0;
}

static bool describe(struct remote *remote, struct managed_frame frame, int64_t time_ns, GArray *places)
{
    struct node *node = remote->state;
    if (frame.is_address)
        return node->jit && jit_describe(node->jit, remote, frame.code, time_ns, scripts_tidy_logged, places);
    union v8_frame own = {.words = {frame.code, frame.detail}};
    if (own.kind != V8_FRAME_BYTECODE || own.shared)
        return frames_describe(&node->functions, own, places);
    timers_note_context(&node->timers, own.at);
    return true;
}

static bool look(struct remote *remote, GArray *tasks)
{
    struct node *node = remote->state;
    timers_look(&node->timers, &node->functions, tasks);
    return true;
}

#define COLLECTING(function)                                                                                 \
    {                                                                                                        \
        "garbage collection", NULL, "v8::internal::" function                                                \
    }
#define COMPILING(function)                                                                                  \
    {                                                                                                        \
        "JIT compilation", NULL, "v8::internal::" function                                                   \
    }

static const struct activity activities[] = {
    COLLECTING("Heap::Collect*Garbage*"),
    COLLECTING("Heap::PerformGarbageCollection*"),
    COLLECTING("Scaveng*"),
    COLLECTING("*MarkCompactCollector::*"),
    COLLECTING("MinorMarkSweepCollector::*"),
    COLLECTING("ConcurrentMarking::*"),
    COLLECTING("IncrementalMarking::Advance*"),
    COLLECTING("IncrementalMarking::St*"),
    COLLECTING("YoungGenerationMarkingJob::*"),
    COLLECTING("*Sweeper::*Sweep*"),
    COLLECTING("PageEvacuationJob::*"),
    COLLECTING("PointersUpdatingJob::*"),
    COLLECTING("*::ParallelClearingJob::*"),
    COLLECTING("MemoryAllocator::Unmapper::*"),
    COMPILING("Compiler::*"),
    COMPILING("*ptimizedCompilationJob::*"),
    COMPILING("OptimizingCompile*"),
    COMPILING("BackgroundCompileTask::*"),
    COMPILING("compiler::*"),
    COMPILING("maglev::*"),
    COMPILING("baseline::Baseline*Compiler::*"),
    COMPILING("wasm::*Compil*"),
    COMPILING("Deoptimizer::*"),
    COMPILING("Runtime_NotifyDeoptimized"),
    {0},
};

const struct language language_node = {
    .name = "Node",
    .binaries = (const char *const[]){"node", "nodejs", "node[0-9]*", "node-[0-9]*", "libnode.so*", NULL},
    .marks = 5,
    .sign = "_ZN4node5Start",
    .reader = &(const struct language_reader){.attach = attach,
                                              .describe = describe,
                                              .look = look,
                                              .release = release,
                                              .sees_timers = true,
                                              .names_addresses = true},
    .remedy = "start it with --perf-basic-prof --interpreted-frames-native-stack",
    .activities = activities,
};
