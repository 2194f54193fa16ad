#include "base/options.h"

#include "base/json.h"
#include "base/spec.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

static const struct list {
    const char *key;
    size_t offset;
    int (*parse)(const char *text, struct spec *spec, struct error *error); /* NULL for globs */
} lists[] = {
    {"progress", offsetof(struct options, progress), spec_parse_point},
    {"latency_begin", offsetof(struct options, latency_begin), spec_parse_point},
    {"latency_end", offsetof(struct options, latency_end), spec_parse_point},
    {"only", offsetof(struct options, only), spec_parse_location},
    {"scope", offsetof(struct options, scope), NULL},
    {"exclude_thread", offsetof(struct options, exclude_thread), NULL},
    {"include_source", offsetof(struct options, include_source), NULL},
    {"exclude_source", offsetof(struct options, exclude_source), NULL},
    {"include_function", offsetof(struct options, include_function), NULL},
    {"exclude_function", offsetof(struct options, exclude_function), NULL},
};

static const char *const methods[] = {
    [METHOD_TRIALS] = "trials", [METHOD_FORECAST] = "forecast", [METHOD_AUTO] = "auto"};

static char ***list_in(const struct options *options, const struct list *list)
{
    return (char ***)((char *)options + list->offset);
}

void options_init(struct options *options)
{
    *options = (struct options){.method = METHOD_AUTO, .duration_ns = 60 * NS_PER_S, .max_slowdown_pct = 100};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *list_in(options, &lists[i]) = g_new0(char *, 1);
}

void options_clear(struct options *options)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(*list_in(options, &lists[i]));
    *options = (struct options){0};
}

bool options_parse_percent(const char *text, double *percent)
{
    char *rest;
    *percent = g_ascii_strtod(text, &rest);
    return rest != text && isfinite(*percent) && !rest[strspn(rest, "% ")];
}

static int read_list(const struct list *list, const json_t *array, char ***names, struct error *error)
{
    if (!json_is_array(array) || json_array_size(array) > OPTIONS_MAX_NAMES)
        return error_set(error, -EINVAL, "the option %s takes a list of at most %d names", list->key,
                         OPTIONS_MAX_NAMES);
    g_strfreev(*names);
    *names = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *name = json_string_value(json_array_get(array, i));
        if (!name || !*name || strlen(name) > OPTIONS_MAX_NAME_BYTES)
            return error_set(error, -EINVAL, "the option %s takes names of 1 to %d bytes", list->key,
                             OPTIONS_MAX_NAME_BYTES);
        auto_spec spec = {0};
        if (list->parse && list->parse(name, &spec, error) < 0)
            return -EINVAL;
        (*names)[i] = g_strdup(name);
    }
    return 0;
}

static int read_speedups(const json_t *array, struct options *options, struct error *error)
{
    if (!json_is_array(array))
        return error_set(error, -EINVAL, "the option speedups takes a list of percentages");
    bool wanted[101] = {0};
    json_foreach(item, array) {
        json_int_t percent = json_integer_value(item);
        if (!json_is_integer(item) || percent < 0 || percent > 100)
            return error_set(error, -EINVAL, "a speedup is a whole percentage up to 100, as in 20,50");
        wanted[percent] = true;
    }
    for (unsigned percent = 1; percent <= 100; percent++) {
        if (!wanted[percent])
            continue;
        if (options->speedup_count == OPTIONS_MAX_SPEEDUPS)
            return error_set(error, -EINVAL, "too many speedups; name at most %d", OPTIONS_MAX_SPEEDUPS);
        options->speedups[options->speedup_count++] = percent;
    }
    if (wanted[0] && !options->speedup_count)
        return error_set(error, -EINVAL, "the 0%% baseline is always tried; name a speedup above it");
    return 0;
}

static int read_mode(const char *name, struct options *options, struct error *error)
{
    if (g_str_equal(name, "line"))
        options->mode = MODE_LINE;
    else if (!g_str_equal(name, "function"))
        return error_set(error, -EINVAL, "'%s' is no mode; choose function or line", name);
    return 0;
}

static int read_endpoints(const char *name, struct options *options, struct error *error)
{
    options->plain_endpoints = g_str_equal(name, "plain");
    if (!options->plain_endpoints && !g_str_equal(name, "named"))
        return error_set(error, -EINVAL, "endpoints are named or plain, not '%s'", name);
    return 0;
}

int options_parse_method(const char *name, enum method *method, struct error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(name, methods[i])) {
            *method = i;
            return 0;
        }
    return error_set(error, -EINVAL, "'%s' is no method; choose auto, forecast or trials", name);
}

static int check_method(const struct options *options, struct error *error)
{
    for (char **only = options->only; *only; only++) {
        auto_spec spec = {0};
        if (spec_parse_location(*only, &spec, error) < 0)
            return -EINVAL;
        if ((spec.kind == SPEC_WAIT || spec.kind == SPEC_PROCESS) && options->method == METHOD_TRIALS)
            return error_set(error, -EINVAL, "trials cannot shorten '%s'; use --method forecast", *only);
    }
    return 0;
}

static int check_limits(const struct options *options, struct error *error)
{
    unsigned pairs = g_strv_length(options->latency_begin);
    if (pairs != g_strv_length(options->latency_end))
        return error_set(error, -EINVAL, "each latency point needs both a beginning and an end");
    if (g_strv_length(options->progress) + 2 * pairs > OPTIONS_MAX_POINTS)
        return error_set(error, -EINVAL, "too many points; name at most %d, counting a latency as two",
                         OPTIONS_MAX_POINTS);
    if (options->duration_ns < OPTIONS_MIN_DURATION_NS || options->duration_ns > OPTIONS_MAX_DURATION_NS)
        return error_set(error, -EINVAL, "the duration must lie between 100ms and 24h");
    if (options->max_slowdown_pct < 1 || options->max_slowdown_pct > 100)
        return error_set(error, -EINVAL, "the largest slowdown must lie between 1 and 100 percent");
    return 0;
}

static int read_scalars(json_t *json, struct options *options, struct error *error)
{
    const char *mode = "function", *method = methods[options->method], *endpoints = "named";
    json_int_t duration_ns = options->duration_ns;
    int until_sure = 0, end_to_end = 0, gpu_debug = 0;
    json_t *speedups = NULL;
    json_error_t problem;
    /* Strictly: a filter or a bound that this version ignored would do what the user ruled out. */
    if (json_unpack_ex(json, &problem, JSON_STRICT, "{s?s s?s s?I s?F s?b s?b s?b s?o s?s}", "mode", &mode,
                       "method", &method, "duration_ns", &duration_ns, "max_slowdown_pct",
                       &options->max_slowdown_pct, "until_sure", &until_sure, "end_to_end", &end_to_end,
                       "gpu_debug", &gpu_debug, "speedups", &speedups, "endpoints", &endpoints) < 0)
        return error_set(error, -EINVAL, "the options are malformed: %s", problem.text);
    options->duration_ns = duration_ns;
    options->until_sure = until_sure;
    options->end_to_end = end_to_end;
    options->gpu_debug = gpu_debug;
    if (speedups && read_speedups(speedups, options, error) < 0)
        return -EINVAL;
    return read_mode(mode, options, error) ?: read_endpoints(endpoints, options, error) ?: options_parse_method(method, &options->method, error);
}

int options_from_json(const json_t *json, struct options *options, struct error *error)
{
    auto_options read;
    options_init(&read);
    auto_json rest = json ? json_copy((json_t *)json) : json_object();
    for (const struct list *list = lists; list < lists + G_N_ELEMENTS(lists); list++) {
        const json_t *array = json_object_get(rest, list->key);
        if (array && read_list(list, array, list_in(&read, list), error) < 0)
            return -EINVAL;
        json_object_del(rest, list->key);
    }
    if (read_scalars(rest, &read, error) < 0 || check_limits(&read, error) < 0 ||
        check_method(&read, error) < 0)
        return -EINVAL;
    *options = read;
    read = (struct options){0};
    return 0;
}

json_t *options_to_json(const struct options *options)
{
    json_t *speedups = json_array();
    for (size_t i = 0; i < options->speedup_count; i++)
        json_array_append_new(speedups, json_integer(options->speedups[i]));
    json_t *json =
        json_pack("{ss ss so sI sf sb sb sb ss}", "mode", options->mode == MODE_LINE ? "line" : "function",
                  "method", methods[options->method], "speedups", speedups, "duration_ns",
                  (json_int_t)options->duration_ns, "max_slowdown_pct", options->max_slowdown_pct,
                  "until_sure", options->until_sure, "end_to_end", options->end_to_end, "gpu_debug",
                  options->gpu_debug, "endpoints", options->plain_endpoints ? "plain" : "named");
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        json_object_set_new(json, lists[i].key, json_from_strv(*list_in(options, &lists[i])));
    return json;
}
