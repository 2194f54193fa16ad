#include "cli/client/usage.h"

#include "base/options.h"
#include "base/span.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

void say(const char *format, ...)
{
    g_autofree char *text = format_arguments(format);
    g_autofree char *safe = text_for_terminal(text);
    fprintf(stderr, "causalctl: %s\n", safe);
}

int fail(const struct error *error)
{
    say("%s", error->text);
    return EXIT_FAILURE;
}

int fail_usage(const char *format, ...)
{
    g_autofree char *text = format_arguments(format);
    say("%s; see `%s --help`", text, g_get_prgname());
    return EXIT_USAGE;
}

static void print_verbs(const struct verb *verbs, FILE *out)
{
    fprintf(out, "Usage: %s VERB ...\n\n", g_get_prgname());
    for (; verbs->name; verbs++)
        fprintf(out, "  %-12s%s\n", verbs->name, verbs->summary);
    fprintf(out, "\nEach verb takes --help.\n");
}

int verb_dispatch(const struct verb *verbs, int argc, char **argv)
{
    if (argc < 2) {
        print_verbs(verbs, stderr);
        return EXIT_USAGE;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_verbs(verbs, stdout);
        return EXIT_SUCCESS;
    }
    for (; verbs->name; verbs++) {
        if (g_str_equal(argv[1], verbs->name)) {
            g_autofree char *name = g_strjoin(" ", g_get_prgname(), verbs->name, NULL);
            g_set_prgname(name);
            return verbs->run(argc - 1, argv + 1);
        }
    }
    return fail_usage("'%s' is no verb", argv[1]);
}

GOptionContext *usage_new(const char *operands, const char *summary, const GOptionEntry *entries)
{
    GOptionContext *context = g_option_context_new(operands);
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, entries ? entries : (GOptionEntry[]){{0}}, NULL);
    return context;
}

int usage_parse(GOptionContext *context, int *argc, char ***argv, int least, int most)
{
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse(context, argc, argv, &problem))
        return fail_usage("%s", problem->message);
    if (*argc > 1 && g_str_equal((*argv)[1], "--")) {
        (*argv)[1] = (*argv)[0];
        ++*argv, --*argc;
    }
    if (*argc - 1 < least)
        return fail_usage("an argument is missing");
    if (*argc - 1 > most)
        return fail_usage("'%s' is not expected here", (*argv)[most + 1]);
    return 0;
}

/* GLib hands a callback the data of its group, so each of these options is a group of its own. */
static void add_callback(GOptionContext *context, GOptionEntry entry, const char *title, void *value)
{
    GOptionGroup *group = g_option_group_new(entry.long_name, title, title, value, NULL);
    entry.flags = G_OPTION_FLAG_IN_MAIN | G_OPTION_FLAG_FILENAME;
    entry.arg = G_OPTION_ARG_CALLBACK;
    g_option_group_add_entries(group, (GOptionEntry[]){entry, {0}});
    g_option_context_add_group(context, group);
}

static gboolean refuse(GError **problem, const char *text)
{
    g_set_error_literal(problem, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, text);
    return FALSE;
}

static gboolean on_format(const char *option, const char *value, void *json, GError **problem)
{
    (void)option;
    *(bool *)json = g_str_equal(value, "json");
    return *(bool *)json || g_str_equal(value, "text") || refuse(problem, "--format takes text or json");
}

void usage_add_format(GOptionContext *context, bool *json)
{
    GOptionEntry entry = {"format", .arg_data = on_format, "Print text (the default) or JSON", "text|json"};
    add_callback(context, entry, "Format", json);
}

static gboolean on_duration(const char *option, const char *value, void *duration_ns, GError **problem)
{
    (void)option;
    struct error error;
    return duration_parse(value, duration_ns, &error) == 0 || refuse(problem, error.text);
}

void usage_add_duration(GOptionContext *context, int64_t *duration_ns, const char *help)
{
    add_callback(context, (GOptionEntry){"duration", .arg_data = on_duration, help, "TIME"}, "Duration",
                 duration_ns);
}

int duration_parse(const char *text, int64_t *duration_ns, struct error *error)
{
    int64_t total_ns;
    if (span_parse(text, &total_ns, error) < 0)
        return -EINVAL;
    if (total_ns < OPTIONS_MIN_DURATION_NS || total_ns > OPTIONS_MAX_DURATION_NS)
        return error_set(error, -ERANGE, "the duration %s does not lie between 100ms and 24h", text);
    *duration_ns = total_ns;
    return 0;
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(8));
    putchar('\n');
}

void print_member(const json_t *object, const char *key, int width)
{
    g_autofree char *safe = text_for_terminal(json_member_text(object, key));
    printf("%-*s", width, safe);
}
