#include "daemon/languages/hotspot/hotspot.h"

#include "daemon/languages/hotspot/compiled.h"
#include "daemon/languages/hotspot/method.h"
#include "daemon/languages/hotspot/virtual.h"

struct hotspot {
    struct jvm jvm;
    bool looked;
    struct virtual_threads *virtual;
};

static int attach(struct remote *remote, struct runtime_facts *facts, struct error *error)
{
#ifdef __aarch64__
    return error_set(error, -ENOTSUP, "causald reads HotSpot's frames only on x86-64");
#endif
    if (!remote->state) {
        struct jvm jvm;
        int r = jvm_read(remote, &jvm, error);
        if (r < 0)
            return r;
        remote->state = g_memdup2(&(struct hotspot){.jvm = jvm}, sizeof(struct hotspot));
    }
    const struct jvm *jvm = remote->state;
    G_STATIC_ASSERT(sizeof(jvm->facts) <= sizeof(facts->words));
    facts->walker = WALKER_HOTSPOT;
    memcpy(facts->words, &jvm->facts, sizeof(jvm->facts));
    return 0;
}

static bool describe(struct remote *remote, struct managed_frame frame, int64_t time_ns G_GNUC_UNUSED,
                     GArray *places)
{
    const struct jvm *jvm = remote->state;
    if (frame.code == VIRTUAL_AT_MONITOR) {
        places_add(places, (struct managed_place){PLACE_LIBRARY, .function = "monitorenter"});
        return true;
    }
    if (!(frame.code & HOTSPOT_INTERPRETED))
        return compiled_add_places(remote, jvm, frame.code, frame.detail >> 32, (uint32_t)frame.detail,
                                   places);
    uint64_t method = frame.code - HOTSPOT_INTERPRETED;
    return method_add_place(remote, jvm, method, frame.detail & HOTSPOT_INDEX, places) &&
           method_has_mark(remote, jvm, method, frame.detail & ~(uint64_t)HOTSPOT_INDEX);
}

static bool look(struct remote *remote, GArray *tasks)
{
    struct hotspot *hotspot = remote->state;
    if (!hotspot->looked)
        hotspot->virtual = virtual_threads_new(remote, &hotspot->jvm);
    hotspot->looked = true;
    return hotspot->virtual && virtual_threads_look(hotspot->virtual, tasks);
}

static void release(void *state)
{
    virtual_threads_free(((struct hotspot *)state)->virtual);
    g_free(state);
}

#define COLLECTION "garbage collection"
#define COMPILATION "JIT compilation"

/* The thread that stops all others has several jobs, which only its functions tell apart. */
static const struct activity activities[] = {
    {COLLECTION, .thread = "GC Thread#*"},
    {COLLECTION, .thread = "G1 *"},
    {COLLECTION, .thread = "[XZ]Worker*"},
    {COLLECTION, .thread = "[XZ]Driver*"},
    {COLLECTION, .thread = "[XZ]Director"},
    {COLLECTION, .thread = "[XZ]Stat"},
    {COLLECTION, .thread = "[XZ]Un[cm][oa][mp]*"},
    {COLLECTION, .thread = "Shenandoah *"},
    {COLLECTION, .thread = "StringDedup*"},
    {COLLECTION, .function = "VM_*Collect*::doit"},
    {COLLECTION, .function = "VM_G1*::doit"},
    {COLLECTION, .function = "VM_ParallelGC*::doit"},
    {COLLECTION, .function = "VM_Shenandoah*::doit"},
    {COLLECTION, .function = "VM_[XZ]Operation::doit"},
    {COMPILATION, .thread = "C[12] CompilerThre*"},
    {COMPILATION, .thread = "JVMCI*"},
    {COMPILATION, .thread = "Sweeper thread"},
    {"JVM safepoints", .function = "VMThread::run"},
    {0},
};

const struct language language_hotspot = {
    .name = "Java",
    .binaries = (const char *const[]){"libjvm.so", "libjli.so", "java", NULL},
    .marks = 1,
    .reader =
        &(const struct language_reader){
            .attach = attach, .describe = describe, .look = look, .release = release},
    .remedy = "run it on HotSpot 17, 21 or 25 for x86-64",
    .activities = activities,
};
