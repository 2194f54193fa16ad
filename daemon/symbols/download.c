/* Debug files from debuginfod. The parser has no network, so a second child fetches them. */
#include "daemon/symbols/internal.h"

#define DOWNLOAD_PATIENCE_S 120

static bool is_for_download(const char *variable)
{
    g_autofree char *name = g_ascii_strdown(variable, strcspn(variable, "="));
    return g_str_has_prefix(name, "debuginfod_") || g_str_has_suffix(name, "_proxy");
}

int download_debug_file(const char *build_id)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls || !g_regex_match_simple("^([0-9a-f]{2}){1,64}\\z", build_id, G_REGEX_RAW, 0))
        return -ENOENT;
    g_auto(GStrv) ours = g_get_environ();
    g_autoptr(GPtrArray) environment = g_ptr_array_new();
    for (char **variable = ours; *variable; variable++)
        if (is_for_download(*variable))
            g_ptr_array_add(environment, *variable);
    g_ptr_array_add(environment, NULL);

    auto_child child = NULL;
    struct error error;
    auto_json nothing = NULL;
    auto_fds file = {0};
    return child_spawn("causald-download", build_id, (char **)environment->pdata, &child, &error)
               ?: wire_await(child->wire, now_ns() + DOWNLOAD_PATIENCE_S * NS_PER_S, &nothing, &file)
                   ?: fds_take_only(&file);
}
