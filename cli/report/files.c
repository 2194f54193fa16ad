#include "cli/report/files.h"

#include "base/files.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int files_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_for_terminal(message);
    fprintf(stderr, "causalctl: %s\n", safe);
    return status;
}

bool files_parse(int argc, char **argv, const char *usage, const char *summary, const GOptionEntry *entries,
                 char ***arguments)
{
    const GOptionEntry rest[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, arguments, NULL, usage},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *name = g_strconcat("causalctl ", argv[0], NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, rest, NULL);

    g_autoptr(GError) failure = NULL;
    g_autofree char **copy = g_memdup2(argv, argc * sizeof(*argv));
    if (!g_option_context_parse(context, &argc, &copy, &failure))
        return files_fail(false, "%s; see `%s --help`", failure->message, name);
    if (!*arguments && usage[0] == '[')
        *arguments = g_new0(char *, 1);
    if (!*arguments)
        return files_fail(false, "%s needs %s", argv[0], usage);
    return true;
}

int files_read(struct profile *profile, struct pooling *pooling, const char *argument, report_fetch_fn *fetch,
               struct error *error)
{
    if (g_str_equal(argument, "-"))
        return profile_read_pooled(profile, pooling, STDIN_FILENO, "standard input", error);

    auto_fd fd = open(argument, O_RDONLY | O_CLOEXEC);
    int code = errno;
    /* After sudo -u, the working folder may be one that cannot even be searched. */
    if (fd < 0 && (strpbrk(argument, "/.") || g_file_test(argument, G_FILE_TEST_EXISTS)))
        return error_set(error, -code, "cannot open %s: %s", argument, g_strerror(code));
    struct error failure = {""};
    if (fd < 0) {
        struct error cause;
        int status = fetch(argument, &fd, &failure, &cause);
        if (status < 0)
            return error_set(error, status, "%s is no file, and as an experiment: %s", argument, cause.text);
    }
    int status = profile_read_pooled(profile, pooling, fd, argument, error);
    if (status == 0 && failure.text[0])
        profile_set_failed(profile, failure.text);
    return status;
}

int files_check_output(const char *path, char *const *inputs, struct error *error)
{
    struct stat output, input;
    if (!path || stat(path, &output) < 0 || !S_ISREG(output.st_mode))
        return 0;
    for (; *inputs; inputs++)
        if (stat(*inputs, &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return error_set(error, -EINVAL, "-o %s would overwrite the profile; choose another name", path);
    return 0;
}

static int write_failed(const char *name, struct error *error)
{
    return error_set(error, -EIO, "cannot write %s: %s", name, g_strerror(errno));
}

static int save(const char *path, const char *bytes, size_t size, struct error *error)
{
    struct output output;
    int result = output_open(&output, path) ?: output_save(&output, bytes, size);
    output_close(&output);
    errno = -result;
    return result < 0 ? write_failed(path, error) : 0;
}

int files_write(const char *path, int (*write)(void *data, FILE *out, struct error *error), void *data,
                struct error *error)
{
    if (!path || g_str_equal(path, "-")) {
        int status = write(data, stdout, error);
        return fflush(stdout) == 0 && !ferror(stdout) ? status : write_failed("standard output", error);
    }
    g_autofree char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    int status = write(data, memory, error);
    fclose(memory);
    return status < 0 ? status : save(path, bytes, size, error);
}
