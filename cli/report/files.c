#include "cli/report/files.h"

#include "base/files.h"

static int choose_format(const char *formats, struct files *files)
{
    g_auto(GStrv) names = g_strsplit(formats, "|", -1);
    for (char **name = names; *name && files->output && !files->format; name++) {
        g_autofree char *suffix = g_strconcat(".", g_str_equal(*name, "pprof") ? "pb.gz" : *name, NULL);
        files->format = g_str_has_suffix(files->output, suffix) ? g_strdup(*name) : NULL;
    }
    files->format = files->format ?: g_strdup(names[0]);
    return g_strv_contains((const char *const *)names, files->format)
               ? 0
               : fail_usage("there is no format %s; choose one of %s", files->format, formats);
}

static int check_output(const char *path, char *const *inputs)
{
    struct stat output, input;
    if (!path || stat(path, &output) < 0 || !S_ISREG(output.st_mode))
        return 0;
    for (; *inputs; inputs++)
        if (stat(*inputs, &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return fail_usage("-o %s would overwrite the profile; choose another name", path);
    return 0;
}

int files_parse(int argc, char **argv, const struct files_usage *usage, struct files *files)
{
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &files->format, "By default as -o ends, or text",
         usage->formats},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &files->output, "Write to this file", "FILE"},
        {usage->operands ? G_OPTION_REMAINING : NULL, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files->inputs, NULL,
         usage->operands},
        {0},
    };
    g_autoptr(GOptionContext) context = usage_new(NULL, usage->summary, usage->entries);
    g_option_context_add_main_entries(context, entries + !usage->formats, NULL);
    if (usage_parse(context, &argc, &argv, 0, 0) || (usage->formats && choose_format(usage->formats, files)))
        return EXIT_USAGE;
    files->inputs = files->inputs ?: g_new0(char *, 1);
    guint count = g_strv_length(files->inputs);
    if (usage->last && count)
        *usage->last = g_steal_pointer(&files->inputs[--count]);
    if (!count && usage->operands && usage->operands[0] != '[')
        return fail_usage("%s needs %s", argv[0], usage->operands);
    files->out = files->output && !g_str_equal(files->output, "-")
                     ? open_memstream(&files->bytes, &files->size)
                     : stdout;
    return check_output(files->output, files->inputs);
}

int files_finish(struct files *files)
{
    int result = fflush(files->out) == 0 && !ferror(files->out) ? 0 : -(errno ?: EIO);
    if (result == 0 && files->out != stdout) {
        struct output output;
        result = output_open(&output, files->output) ?: output_save(&output, files->bytes, files->size);
        output_close(&output);
    }
    if (result < 0)
        say("cannot write %s: %s", files->out == stdout ? "standard output" : files->output,
            g_strerror(-result));
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

void files_clear(struct files *files)
{
    if (files->out && files->out != stdout)
        fclose(files->out);
    g_strfreev(files->inputs);
    g_free(files->format);
    g_free(files->output);
    free(files->bytes);
}
