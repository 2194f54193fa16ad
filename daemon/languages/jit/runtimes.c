#include "daemon/languages/jit/runtimes.h"

static void release(void *state)
{
    jit_free(state);
}

static int attach(struct remote *remote, struct runtime_facts *facts G_GNUC_UNUSED, struct error *error)
{
    remote->state = remote->state ?: jit_new();
    return jit_attach(remote->state, remote, error);
}

/* Nothing says that this process will ever write a file, so nobody is told, and it may still do so. */
static int attach_patiently(struct remote *remote, struct runtime_facts *facts, struct error *error)
{
    int r = attach(remote, facts, error);
    return r == -ENODATA ? -EAGAIN : r;
}

/* "instance void [Shop] Shop.Cart::Add(int32)[OptimizedTier1]" is Shop.Cart.Add, in each of its tiers. */
bool dotnet_tidy(char *name, struct managed_place *place)
{
    char *method = strstr(name, "::"), *type = method ? g_strrstr_len(name, method - name, "] ") : NULL;
    char *assembly = type ? g_strrstr_len(name, type - name, "[") : NULL;
    if (!assembly)
        return false;
    if (g_str_has_prefix(assembly, "[System.") || g_str_has_prefix(assembly, "[Microsoft."))
        place->role = PLACE_LIBRARY;
    method[strcspn(method, "(")] = '\0';
    method[0] = '.';
    memmove(method + 1, method + 2, strlen(method + 2) + 1);
    place->function = type + strlen("] ");
    return true;
}

/* "$lists:map/2" and "$lists:map/2-CodeInfoPrologue" are lists:map/2. */
bool erlang_tidy(char *name, struct managed_place *place)
{
    char *prologue = strstr(name, "-CodeInfoPrologue");
    if (prologue)
        *prologue = '\0';
    place->function = name + (*name == '$');
    return !strstr(name, "::");
}

#define DESCRIBE(function, tidy)                                                                             \
    static bool function(struct remote *remote, struct managed_frame frame, int64_t time_ns, GArray *places) \
    {                                                                                                        \
        return jit_describe(remote->state, remote, frame.code, time_ns, tidy, places);                       \
    }
DESCRIBE(describe, NULL)
DESCRIBE(describe_dotnet, dotnet_tidy)
DESCRIBE(describe_erlang, erlang_tidy)

#define READER(attach, describe)                                                                             \
    &(const struct language_reader)                                                                          \
    {                                                                                                        \
        attach, describe, release, .names_addresses = true                                                   \
    }

const struct language language_dotnet = {
    .name = ".NET",
    .binaries = (const char *const[]){"libcoreclr.so", "libclrjit.so", "libhostfxr.so", "libhostpolicy.so",
                                      "dotnet", NULL},
    .marks = 1,
    .reader = READER(attach, describe_dotnet),
    .remedy = "start it with DOTNET_PerfMapEnabled=1",
};

const struct language language_erlang = {
    .name = "Erlang",
    .binaries = (const char *const[]){"beam.smp", NULL},
    .marks = 1,
    .reader = READER(attach, describe_erlang),
    .remedy = "start it with ERL_FLAGS='+JPperf true'",
    .activities = (const struct activity[]){{"garbage collection", NULL, "erts_garbage_collect*"},
                                            {"garbage collection", NULL, "erts_gc_after_bif_call*"},
                                            {0}},
};

const struct language language_julia = {
    .name = "Julia",
    .binaries = (const char *const[]){"libjulia-internal.so*", "libjulia*.so*", "julia", NULL},
    .marks = 1,
    .reader = READER(attach, describe),
    .remedy = "start it with ENABLE_JITPROFILING=1",
};

/* Only the program: a server that embeds it has code of its own, and gets the row below. */
const struct language language_luajit = {
    .name = "LuaJIT",
    .binaries = (const char *const[]){"luajit*", "libluajit*.so*", NULL},
    .marks = 1,
    .reader = READER(attach, describe),
    .remedy = "build it with -DLUAJIT_USE_PERFTOOLS",
};

const struct language language_generated = {
    .name = "generated code",
    .reader = READER(attach_patiently, describe),
};
