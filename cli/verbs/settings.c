#include "cli/verbs/settings.h"

#include <math.h>
#include <string.h>

#define FORECAST_DURATION_NS (10 * NS_PER_S)
#define TRIALS_DURATION_NS (60 * NS_PER_S)

void settings_clear(struct settings *settings)
{
    options_clear(&settings->options);
    target_clear(&settings->target);
    g_strfreev(settings->latency);
    g_free(settings->mode);
    g_free(settings->method);
    g_free(settings->endpoints);
    g_free(settings->speedups);
    g_free(settings->max_slowdown);
    g_free(settings->output);
}

void settings_add_options(GOptionContext *context, struct settings *settings)
{
    struct options *options = &settings->options;
    /* As file names, arguments pass unchanged in any locale. */
    const GOptionArg list = G_OPTION_ARG_FILENAME_ARRAY, one = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"progress", 0, 0, list, &options->progress, "Count work here", "POINT"},
        {"latency", 0, 0, list, &settings->latency, "Time requests between two points", "BEGIN,END"},
        {"with", 0, 0, list, &settings->target.with, "Hold it too, but never try it: a load generator",
         "PID"},
        {"method", 0, 0, one, &settings->method, "Forecast, run trials, or both in turn (auto)",
         "auto|forecast|trials"},
        {"mode", 0, 0, one, &settings->mode, "Try functions (the default) or lines", "function|line"},
        {"endpoints", 0, 0, one, &settings->endpoints, "With plain, read no byte of any message",
         "named|plain"},
        {"only", 0, 0, list, &options->only, "Try just these", "LOCATION"},
        {"scope", 0, 0, list, &options->scope, "Try code in these binaries (the executables)", "GLOB"},
        {"include-source", 0, 0, list, &options->include_source, "Try only code from these files", "GLOB"},
        {"exclude-source", 0, 0, list, &options->exclude_source, "Try no code from these files", "GLOB"},
        {"include-function", 0, 0, list, &options->include_function, "Try only these functions", "GLOB"},
        {"exclude-function", 0, 0, list, &options->exclude_function, "Try none of these functions", "GLOB"},
        {"exclude-thread", 0, 0, list, &options->exclude_thread, "Neither sample nor hold these threads",
         "GLOB"},
        {"speedups", 0, 0, one, &settings->speedups, "Try these percentages", "20,50"},
        {"max-slowdown", 0, 0, one, &settings->max_slowdown, "Bound the target's loss over any ten seconds",
         "PCT"},
        {"gpu-debug", 0, 0, G_OPTION_ARG_NONE, &settings->gpu_debug,
         "Sample AMD GPU waves, through amd-dbgapi", NULL},
        {"until-sure", 0, 0, G_OPTION_ARG_NONE, &settings->until_sure,
         "End once the best location is certain", NULL},
        {"output", 'o', 0, one, &settings->output, "Save the profile", "FILE"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_description(
        context, "POINT     FUNCTION | FILE:LINE | usdt:PROVIDER:NAME | syscall:NAME\n"
                 "LOCATION  FUNCTION | FILE:LINE | tree:FUNCTION | wait:FUNCTION | gpu:KERNEL\n"
                 "          | process:PROGRAM | 'process:PROGRAM FILE'\n");
}

static int add_speedups(const char *text, json_t *array, struct error *error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    char **item = items;
    for (double percent; *item; item++) {
        if (!options_parse_percent(*item, &percent) || percent < 0 || percent > 100 ||
            percent != floor(percent))
            break;
        json_array_append_new(array, json_integer(percent));
    }
    if (*item || item == items)
        return error_set(error, -EINVAL,
                         "--speedups takes whole percentages up to 100, as in 20,50, not '%s'", text);
    return 0;
}

/* A comma inside the brackets of a C++ name divides nothing. */
static const char *find_divider(const char *text)
{
    const char *divider = NULL;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        depth += (*at == '<' || *at == '(') - ((*at == '>' || *at == ')') && depth > 0);
        if (*at == ',' && !depth) {
            if (divider)
                return NULL;
            divider = at;
        }
    }
    return divider;
}

static int add_latency(const char *text, json_t *json, struct error *error)
{
    const char *divider = find_divider(text);
    if (!divider || divider == text || !divider[1])
        return error_set(error, -EINVAL, "--latency takes two points, as BEGIN,END, not '%s'", text);
    g_autofree char *begin = g_strndup(text, divider - text);
    g_autofree char *end = g_strdup(divider + 1);
    json_array_append_new(json_object_get(json, "latency_begin"), json_text(g_strstrip(begin)));
    json_array_append_new(json_object_get(json, "latency_end"), json_text(g_strstrip(end)));
    return 0;
}

int settings_to_json(struct settings *settings, json_t **json, struct error *error)
{
    struct options *options = &settings->options;
    if (options_parse_method(settings->method ?: g_getenv("CAUSAL_METHOD") ?: "auto", &options->method, error) < 0)
        return -EINVAL;
    if (!options->duration_ns)
        options->duration_ns = options->method == METHOD_FORECAST ? FORECAST_DURATION_NS : TRIALS_DURATION_NS;
    options->until_sure = settings->until_sure;
    options->gpu_debug = settings->gpu_debug;
    options->max_slowdown_pct = 100;
    if (settings->max_slowdown && !options_parse_percent(settings->max_slowdown, &options->max_slowdown_pct))
        return error_set(error, -EINVAL, "--max-slowdown takes a percentage, not '%s'",
                         settings->max_slowdown);

    auto_json made = options_to_json(options);
    if (settings->mode)
        json_object_set_new(made, "mode", json_text(settings->mode));
    if (settings->endpoints)
        json_object_set_new(made, "endpoints", json_text(settings->endpoints));
    if (settings->speedups && add_speedups(settings->speedups, json_object_get(made, "speedups"), error) < 0)
        return -EINVAL;
    for (char **pair = settings->latency; pair && *pair; pair++)
        if (add_latency(*pair, made, error) < 0)
            return -EINVAL;

    auto_options checked = {0};
    int r = options_from_json(made, &checked, error);
    if (r == 0)
        *json = json_incref(made);
    return r;
}
