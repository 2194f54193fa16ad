#include "daemon/languages/php/php.h"

#include "causald/languages/php.h"

#define TABLE_BUCKETS 16
#define MODULE_API 4
#define CLASS_NAME 8
#define STRING_TEXT 24

static const struct version {
    uint32_t api;
    uint16_t current, function_source;
} versions[] = {
    {20200930, 488, 144}, /* 8.0 */
    {20210902, 488, 144}, {20220829, 488, 152}, {20230831, 488, 144},
    {20240924, 488, 168}, {20250925, 512, 168}, /* 8.5 */
};

static int attach(struct remote *remote, struct runtime_facts *shared, struct error *error)
{
#ifdef __aarch64__
    return error_set(error, -ENOTSUP, "its frames are read only on x86-64");
#endif
    struct remote_symbol globals, modules, loop;
    if (!remote->find_symbol(remote, "module_registry", &modules) ||
        !remote->find_symbol(remote, "execute_ex", &loop))
        return error_set(error, -ENOTSUP, "it does not export the Zend engine's symbols");
    if (!remote->find_symbol(remote, "executor_globals", &globals))
        return error_set(error, -ENOTSUP, "it is a thread-safe build");
    uint64_t core = remote_word(remote, remote_word(remote, modules.address + TABLE_BUCKETS));
    uint32_t api = core ? remote_number(remote, core + MODULE_API, sizeof(api)) : 0;
    if (api < 20000000 || api > 30000000)
        return -EAGAIN;
    for (const struct version *version = versions; version < versions + G_N_ELEMENTS(versions); version++) {
        if (version->api != api)
            continue;
        remote->state = (void *)version;
        shared->walker = WALKER_PHP;
        struct php_facts facts = {globals.address + version->current, loop.address, loop.size,
                                  version->function_source};
        memcpy(shared->words, &facts, sizeof(facts));
        return 0;
    }
    return error_set(error, -ENOTSUP, "its API has the version %u", api);
}

/* The sampler took a text's address if it could not read its hash, or if that had not been made yet. */
static bool has_check(const struct remote *remote, uint64_t name, struct php_source source, uint64_t check)
{
    uint64_t names[] = {name ? remote_word(remote, name + PHP_STRING_HASH) ?: name : 0, name},
             files[] = {source.file ? remote_word(remote, source.file + PHP_STRING_HASH) ?: source.file : 0,
                        source.file};
    for (size_t i = 0; i < 4; i++)
        if (php_check(names[i / 2], files[i % 2], source.first_line, source.last_line) == check)
            return true;
    return false;
}

static char *read_text(const struct remote *remote, uint64_t string)
{
    return string ? remote_text(remote, string + STRING_TEXT, PLACE_MAX_TEXT) : NULL;
}

static char *function_name(const struct remote *remote, union php_frame frame,
                           const struct php_function *function, const char *file)
{
    g_autofree char *base = g_path_get_basename(file);
    if (frame.kind == PHP_KIND_CLOSURE)
        return g_strdup_printf("{closure at %s:%u}", base, (unsigned)frame.first_line);
    if (frame.kind == PHP_KIND_FILE)
        return g_strdup_printf("{top level of %s}", base);
    g_autofree char *name = read_text(remote, function->name),
                    *class = function->scope
                                 ? read_text(remote, remote_word(remote, function->scope + CLASS_NAME))
                                 : NULL;
    return name && class ? g_strconcat(class, "::", name, NULL) : g_steal_pointer(&name);
}

/* Two texts in one: the function and its file, which is empty if it is built in. */
static char *read_names(const struct remote *remote, union php_frame frame)
{
    const struct version *version = remote->state;
    uint64_t address = (uint64_t)frame.address * sizeof(uint64_t);
    struct php_function function = {0};
    struct php_source source = {address, frame.first_line, 0};
    if (frame.kind == PHP_KIND_FUNCTION) {
        source = (struct php_source){0};
        if (!remote_read(remote, address, &function, sizeof(function)) ||
            (function.type != PHP_BUILT_IN &&
             !remote_read(remote, address + version->function_source, &source, sizeof(source))))
            return NULL;
    }
    g_autofree char *file = source.file ? read_text(remote, source.file) : g_strdup("");
    g_autofree char *name = file ? function_name(remote, frame, &function, file) : NULL;
    /* Last, since the memory may be given to another function meanwhile. */
    return name && has_check(remote, function.name, source, frame.check)
               ? g_strdup_printf("%s%c%s", name, 0, file)
               : NULL;
}

/* A framework's kernel handles the whole request, for which the script that starts it is not to blame. */
static enum place_role role_of(const char *function, const char *file)
{
    if (*file && !strstr(file, "/vendor/") && !g_str_has_prefix(file, "/usr/share/php/"))
        return PLACE_OWN;
    static const char *const dispatchers[] = {"Kernel::handle", "App::run", "Application::run",
                                              "Runner::run"};
    for (size_t i = 0; i < G_N_ELEMENTS(dispatchers); i++)
        if (g_str_has_suffix(function, dispatchers[i]))
            return PLACE_DISPATCH;
    return PLACE_LIBRARY;
}

static bool describe(struct remote *remote, struct managed_frame sampled, int64_t time_ns G_GNUC_UNUSED,
                     GArray *places)
{
    union php_frame frame = {.words = {sampled.code, sampled.detail}};
    uint64_t key = sampled.detail ^ frame.kind;
    const char *function = remote_recall(remote, key) ?: remote_keep(remote, key, read_names(remote, frame));
    if (!function)
        return false;
    const char *file = function + strlen(function) + 1;
    g_autofree char *full_name = *file ? places_full_name(function, file, frame.first_line, 0) : NULL;
    places_add(places,
               (struct managed_place){role_of(function, file), function, file, frame.first_line + frame.line,
                                      frame.first_line, .full_name = full_name});
    return true;
}

const struct language language_php = {
    .name = "PHP",
    .binaries = (const char *const[]){"php", "php[0-9]*", "php-fpm*", "php-cgi*", "libphp*", NULL},
    .marks = 5,
    .reader = &(const struct language_reader){.attach = attach, .describe = describe},
    .remedy = "run it with PHP 8.0 to 8.5, built without thread safety",
    .activities = (const struct activity[]){{"garbage collection", NULL, "zend_gc_collect_cycles"},
                                            {"compiling PHP", NULL, "compile_file"},
                                            {"starting a request", NULL, "php_request_startup"},
                                            {"ending a request", NULL, "php_request_shutdown"},
                                            {0}},
};
