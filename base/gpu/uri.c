#include "base/gpu/uri.h"

#define FILE_SCHEME "file://"
#define MEMORY_SCHEME "memory://"

bool gpu_is_uri(const char *text)
{
    return g_str_has_prefix(text, FILE_SCHEME) || g_str_has_prefix(text, MEMORY_SCHEME);
}

/* Decimal, hexadecimal or octal, as in C. */
static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = g_ascii_strtoull(text, &end, 0);
    return g_ascii_isdigit(*text) && !*end && !errno && *number <= INT64_MAX;
}

/* Returns what is wrong, or NULL. */
static const char *parse_range(const char *text, struct gpu_uri *uri)
{
    g_auto(GStrv) fields = g_strsplit(text, "&", -1);
    for (char **field = fields; *field; field++) {
        if (g_str_has_prefix(*field, "offset=")) {
            if (!parse_number(*field + strlen("offset="), &uri->offset))
                return "its offset is not a number";
        } else if (g_str_has_prefix(*field, "size=")) {
            if (!parse_number(*field + strlen("size="), &uri->size) || !uri->size)
                return "its size is not a positive number";
        } else {
            return "only offset=N and size=N may follow the path";
        }
    }
    return NULL;
}

static const char *parse(const char *text, struct gpu_uri *uri)
{
    if (!gpu_is_uri(text))
        return "it starts with neither " FILE_SCHEME " nor " MEMORY_SCHEME;
    const char *start = strstr(text, "//") + 2;
    size_t length = strcspn(start, "#?");
    const char *fault = start[length] ? parse_range(start + length + 1, uri) : NULL;
    if (fault)
        return fault;

    g_autofree char *place = g_strndup(start, length);
    if (g_str_has_prefix(text, FILE_SCHEME)) {
        uri->path = g_uri_unescape_string(place, NULL);
        return uri->path && *uri->path ? NULL : "its path is empty or has a bad % escape";
    }
    guint64 pid;
    if (!g_ascii_string_to_unsigned(place, 10, 1, INT32_MAX, &pid, NULL))
        return "its process id is not a number";
    uri->pid = (pid_t)pid;
    return uri->size ? NULL : "memory needs an offset and a size";
}

int gpu_uri_parse(const char *text, struct gpu_uri *uri, struct error *error)
{
    struct gpu_uri parsed = {0};
    const char *fault = parse(text, &parsed);
    if (fault) {
        gpu_uri_clear(&parsed);
        return error_set(error, -EINVAL, "%s is no code-object URI: %s", text, fault);
    }
    *uri = parsed;
    return 0;
}

void gpu_uri_clear(struct gpu_uri *uri)
{
    g_clear_pointer(&uri->path, g_free);
}
