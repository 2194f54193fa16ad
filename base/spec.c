#include "base/spec.h"

#include <string.h>

static const struct {
    const char *prefix;
    enum spec_kind kind;
} location_prefixes[] = {
    {"gpu:", SPEC_GPU}, {"tree:", SPEC_TREE}, {"wait:", SPEC_WAIT}, {"process:", SPEC_PROCESS}};

static const char *after_prefix(const char *text, const char *prefix)
{
    /* gpu::launch is a function in a namespace. */
    size_t length = strlen(prefix);
    return g_str_has_prefix(text, prefix) && text[length] != ':' ? text + length : NULL;
}

static int parse_named(const char *text, enum spec_kind kind, const char *name, struct spec *spec,
                       struct error *error)
{
    if (!*name)
        return error_set(error, -EINVAL, "'%s' names nothing; put a name after the colon", text);
    *spec = (struct spec){.kind = kind, .name = g_strdup(name)};
    return 0;
}

static int parse_usdt(const char *text, const char *rest, struct spec *spec, struct error *error)
{
    g_auto(GStrv) parts = g_strsplit(rest, ":", 3);
    if (g_strv_length(parts) != 2 || !*parts[0] || !*parts[1])
        return error_set(error, -EINVAL, "'%s' is no USDT probe; write usdt:PROVIDER:NAME", text);
    *spec = (struct spec){.kind = SPEC_USDT, .provider = g_strdup(parts[0]), .name = g_strdup(parts[1])};
    return 0;
}

static int parse_code(const char *text, struct spec *spec, struct error *error)
{
    if (!*text)
        return error_set(error, -EINVAL, "an empty name is neither a FUNCTION nor a FILE:LINE");
    const char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return parse_named(text, SPEC_FUNCTION, text, spec, error);

    guint64 line;
    if (colon == text || !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXINT, &line, NULL))
        return error_set(error, -EINVAL, "'%s' is no FILE:LINE; name a file, and a line from 1 on", text);
    *spec = (struct spec){.kind = SPEC_LINE, .name = g_strndup(text, colon - text), .line = line};
    return 0;
}

int spec_parse_point(const char *text, struct spec *spec, struct error *error)
{
    const char *probe = after_prefix(text, "usdt:");
    if (probe)
        return parse_usdt(text, probe, spec, error);
    const char *call = after_prefix(text, "syscall:");
    if (call)
        return parse_named(text, SPEC_SYSCALL, call, spec, error);
    for (size_t i = 0; i < G_N_ELEMENTS(location_prefixes); i++)
        if (after_prefix(text, location_prefixes[i].prefix))
            return error_set(error, -EINVAL, "'%s' is a location, not a progress point; give it to --only",
                             text);
    return parse_code(text, spec, error);
}

int spec_parse_location(const char *text, struct spec *spec, struct error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(location_prefixes); i++) {
        const char *name = after_prefix(text, location_prefixes[i].prefix);
        if (name)
            return parse_named(text, location_prefixes[i].kind, name, spec, error);
    }
    if (after_prefix(text, "usdt:") || after_prefix(text, "syscall:"))
        return error_set(error, -EINVAL, "'%s' is a progress point, not a location; give it to --progress",
                         text);
    return parse_code(text, spec, error);
}

void spec_clear(struct spec *spec)
{
    g_free(spec->provider);
    g_free(spec->name);
    *spec = (struct spec){0};
}

char *spec_unit_name(const char *name)
{
    bool typed = g_regex_match_simple("\\.(service|scope|slice|socket|mount|swap)$", name, G_REGEX_RAW, 0);
    return g_strconcat(name, typed ? "" : ".service", NULL);
}
