#include "render/page/sources.h"

#include <sys/stat.h>

#define MAX_FILE_BYTES (16 << 20)
#define MAX_LINE_BYTES 300
#define MAX_RESULTS 500
#define LINES_AROUND 5
#define FUNCTION_LINES 20

/* A profile may come from anyone, and the page may go to anyone: it must not be able to name a key
 * or a password file and have it copied in. */
static bool is_source(const char *path)
{
    static const char *const suffixes[] = {"c",   "h",   "cc",  "cpp", "cxx", "c++", "hh",  "hpp",   "hxx",
                                           "inc", "inl", "ipp", "tcc", "rs",  "go",  "zig", "d",     "s",
                                           "asm", "f",   "f90", "cl",  "cu",  "cuh", "hip", "swift", NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *suffix = g_ascii_strdown(dot ? dot + 1 : "", -1);
    struct stat status;
    return g_strv_contains(suffixes, suffix) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size <= MAX_FILE_BYTES;
}

static char *locate(const char *file, const char *folder)
{
    for (const char *tail = file; folder && tail; tail = *tail ? strchr(tail + 1, '/') : NULL) {
        g_autofree char *path = g_build_filename(folder, tail, NULL);
        if (is_source(path))
            return g_steal_pointer(&path);
    }
    return is_source(file) ? g_strdup(file) : NULL;
}

static void add_lines(json_t *excerpt, const char *text, int64_t first, int64_t last)
{
    for (int64_t number = 1; *text && number <= last; number++) {
        const char *end = strchrnul(text, '\n');
        if (number >= first) {
            g_autofree char *line = g_strndup(text, MIN(end - text, MAX_LINE_BYTES));
            g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT, number);
            json_object_set_new(excerpt, key, json_text(g_strchomp(line)));
        }
        text = *end ? end + 1 : end;
    }
}

json_t *sources_excerpts(const struct analysis *analysis, const char *folder)
{
    json_t *excerpts = json_object();
    for (size_t i = 0; i < MIN(analysis->results->len, MAX_RESULTS); i++) {
        const struct profile_location *at = ((const struct result *)analysis->results->pdata[i])->location;
        g_autofree char *path = at->file && at->line ? locate(at->file, folder) : NULL;
        g_autofree char *text = NULL;
        if (!path || !g_file_get_contents(path, &text, NULL, NULL))
            continue;
        if (!json_object_get(excerpts, at->file))
            json_object_set_new(excerpts, at->file, json_object());
        add_lines(json_object_get(excerpts, at->file), text, at->line - LINES_AROUND,
                  at->line + (g_str_equal(at->kind, "line") ? LINES_AROUND : FUNCTION_LINES));
    }
    return excerpts;
}
