#include "daemon/symbols/reader/filter.h"

#include <fnmatch.h>

static const char *const toolchain_folders[] = {
    "/usr/include/", "/usr/local/include/", "/usr/lib/gcc/",   "/usr/lib/llvm", "/usr/lib/clang/",
    "/rustc/",       "/rust/deps/",         "/usr/src/rustc-",
};

static bool is_toolchain(const struct filter *filter, const char *file)
{
    for (size_t i = 0; i < G_N_ELEMENTS(toolchain_folders); i++)
        if (g_str_has_prefix(file, toolchain_folders[i]))
            return true;
    return filter->go_library && g_str_has_prefix(file, filter->go_library);
}

/* Names hold "*" and "[" of their own, so one that is spelled out matches too. */
static bool matches(char **globs, const char *text)
{
    for (; *globs; globs++)
        if (strcmp(*globs, text) == 0 || fnmatch(*globs, text, 0) == 0)
            return true;
    return false;
}

/* A glob may start at any folder of the path, and may stop at one. */
static bool matches_path(char **globs, const char *path)
{
    for (; path && *globs; globs++) {
        const char *glob = *globs + (g_str_has_prefix(*globs, "./") ? 2 : 0);
        g_autofree char *anywhere =
            g_strconcat(*glob == '/' ? "" : "*/", glob, g_str_has_suffix(glob, "/") ? "*" : "", NULL);
        g_autofree char *rooted = g_build_filename("/", path, NULL);
        if (fnmatch(anywhere, rooted, FNM_LEADING_DIR) == 0)
            return true;
    }
    return false;
}

bool filter_passes(const struct filter *filter, const char *function, const char *file)
{
    if (matches(filter->exclude_function, function) || matches_path(filter->exclude_source, file))
        return false;
    if (!*filter->include_function && !*filter->include_source)
        return !file || !is_toolchain(filter, file);
    return (!*filter->include_function || matches(filter->include_function, function)) &&
           (!*filter->include_source || matches_path(filter->include_source, file));
}
