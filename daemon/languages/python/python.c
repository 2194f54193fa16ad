#include "daemon/languages/python/python.h"

#include "daemon/languages/python/timers.h"

#define MOST_STATES 64   /* that are searched for in their threads */
#define MOST_ATTEMPTS 12 /* to find it, while the interpreter may be starting */
#define EARLY_MAPPINGS 3 /* the program, the dynamic linker and the vDSO */

/* From 3.13 on, the runtime begins with these words. */
#define TABLE_FREE_THREADED 16
#define TABLE_INTERPRETERS 40

/* Both libraries keep a thread's values for pthread_getspecific() near its pointer. */
#define GLIBC_THREAD_BYTES 2304
#define GLIBC_FIRST_VALUES 512
#define MUSL_VALUES 128
#define MUSL_KEYS 128
#define THREAD_LOCAL_BYTES 4096 /* searched, just below it */

struct python {
    const struct python_version *version;
    unsigned attempts;
    struct python_timers timers;
};

/* glibc has the first few in the thread itself, each after an odd count of the key's uses. */
static bool find_in_glibc(const struct remote *remote, uint64_t thread, uint64_t state,
                          struct python_facts *facts)
{
    uint64_t words[GLIBC_THREAD_BYTES / sizeof(uint64_t)];
    if (!remote_read(remote, thread, words, sizeof(words)))
        return false;
    for (size_t i = GLIBC_FIRST_VALUES / sizeof(uint64_t); i < G_N_ELEMENTS(words); i++)
        if (words[i] == state && words[i - 1] % 2 && words[i - 1] <= UINT32_MAX) {
            facts->thread_offset = (int)(i * sizeof(uint64_t));
            return true;
        }
    return false;
}

static bool find_in_musl(const struct remote *remote, uint64_t thread, uint64_t state,
                         struct python_facts *facts)
{
    uint64_t values[MUSL_KEYS];
    if (!remote_read(remote, remote_word(remote, thread + MUSL_VALUES), values, sizeof(values)))
        return false;
    for (size_t i = 0; i < MUSL_KEYS; i++)
        if (values[i] == state) {
            facts->thread_offset = MUSL_VALUES;
            facts->table_offset = (int)(i * sizeof(uint64_t) + 1);
            return true;
        }
    return false;
}

/* From 3.15 on it is in a thread-local variable, and while the thread has the GIL in another too. */
static bool find_in_variables(const struct remote *remote, uint64_t thread, uint64_t state,
                              struct python_facts *facts)
{
    for (int offset = -8; offset >= -THREAD_LOCAL_BYTES && !facts->spare_offset; offset -= 8)
        if (remote_word(remote, thread + offset) == state)
            *(facts->thread_offset ? &facts->spare_offset : &facts->thread_offset) = offset;
    return facts->thread_offset;
}

/* The way from one thread to its state is the way for all. */
static bool find_states(const struct remote *remote, const struct python_version *version,
                        uint64_t interpreter, struct python_facts *facts)
{
    const struct python_layout *layout = &version->layout;
    for (int left = MOST_STATES; interpreter && left-- > 0;) {
        uint64_t state = remote_word(remote, interpreter + layout->interpreter_threads);
        for (int i = 0; state && i < MOST_STATES; i++) {
            uint64_t thread = remote_word(remote, state + version->state_thread);
            if (version->minor >= 15 ? find_in_variables(remote, thread, state, facts)
                                     : find_in_glibc(remote, thread, state, facts) ||
                                           find_in_musl(remote, thread, state, facts))
                return true;
            state = remote_word(remote, state + PYTHON_STATE_NEXT);
        }
        interpreter = remote_word(remote, interpreter + layout->interpreter_next);
    }
    return false;
}

static int find_version(const struct remote *remote, const struct python_version **version,
                        struct error *error)
{
#ifdef __aarch64__
    return error_set(error, -ENOTSUP, "its frames are read only on x86-64");
#endif
    if (!remote_address(remote, "Py_IsInitialized"))
        return error_set(error, -ENOTSUP, "it does not export CPython's symbols");
    uint64_t number = remote_address(remote, "Py_Version");
    /* The first of these two came with 3.11, and the second with 3.10. */
    if (!number && !remote_address(remote, "Py_NewRef"))
        return error_set(error, -ENOTSUP, "it is older than 3.10");
    unsigned minor = number ? remote_number(remote, number + 2, 1) : 10;
    if (!minor)
        return -ENOENT; /* it has ended */
    *version = python_version(minor);
    return *version ? 0 : error_set(error, -ENOTSUP, "it is version 3.%u", minor);
}

static bool is_embedded(const struct remote *remote)
{
    array_foreach(const struct remote_mapping, mapping, remote->mappings)
        if (mapping->runtime && g_str_has_prefix(strrchr(mapping->path, '/'), "/python"))
            return false;
    return true;
}

static int attach(struct remote *remote, struct runtime_facts *shared, struct error *error)
{
    struct python *python = remote->state = remote->state ?: g_new0(struct python, 1);
    int r = find_version(remote, &python->version, error);
    if (r < 0)
        return remote->mappings->len <= EARLY_MAPPINGS && ++python->attempts < MOST_ATTEMPTS &&
                       !remote_address(remote, "Py_IsInitialized")
                   ? -EAGAIN
                   : r;
    const struct python_version *version = python->version;
    uint64_t runtime = remote_address(remote, "_PyRuntime");
    uint64_t offset = version->layout.runtime_interpreters;
    if (!offset && remote_word(remote, runtime + TABLE_FREE_THREADED))
        return error_set(error, -ENOTSUP, "it is a free-threaded build");
    offset = offset ?: remote_word(remote, runtime + TABLE_INTERPRETERS);
    uint64_t interpreter = offset ? remote_word(remote, runtime + offset) : 0;
    if (!interpreter)
        return -EAGAIN;
    struct python_facts facts = {
        .runtime = runtime, .layout = version->layout, .embedded = is_embedded(remote)};
    if (!find_states(remote, version, interpreter, &facts))
        return ++python->attempts < MOST_ATTEMPTS
                   ? -EAGAIN
                   : error_set(error, -ENOTSUP, "its threads' states are not where 3.%u keeps them",
                               version->minor);
    python->attempts = 0;
    python->timers.interpreter = interpreter;
    shared->walker = WALKER_PYTHON;
    memcpy(shared->words, &facts, sizeof(facts));
    return 0;
}

static bool describe(struct remote *remote, struct managed_frame frame, int64_t time_ns G_GNUC_UNUSED,
                     GArray *places)
{
    const struct python *python = remote->state;
    if (frame.code == PYTHON_COLLECTING)
        places_add(places, (struct managed_place){.role = PLACE_ACTIVITY, .function = "garbage collection"});
    else if (frame.code == PYTHON_AWAITING_GIL)
        places_add(places, (struct managed_place){.role = PLACE_LOCK, .function = "waiting for the GIL"});
    else
        return python_describe_code(remote, python ? python->version : NULL, frame, places);
    return true;
}

static bool look(struct remote *remote, GArray *tasks)
{
    struct python *python = remote->state;
    if (python->timers.interpreter)
        python_timers_look(remote, python->version, &python->timers, tasks);
    return true;
}

const struct language language_python = {
    .name = "Python",
    .binaries = (const char *const[]){"python", "python[23]", "python[23].*[0-9dmt]", "libpython[23]*", NULL},
    .marks = 4,
    .reader = &(const struct language_reader){.attach = attach,
                                              .describe = describe,
                                              .look = look,
                                              .sees_timers = true,
                                              .release = g_free,
                                              .needs_no_process = true},
    .remedy = "run it with CPython 3.10 to 3.15, built with the GIL",
    .lock = "GIL",
};
