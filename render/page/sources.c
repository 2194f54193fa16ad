#include "render/page/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES (16 << 20)
#define MAX_LINE_BYTES 300
#define MAX_RESULTS 500
#define LINES_AROUND 5
#define FUNCTION_LINES 20

/* Scripts often hold settings, so they are read only from a folder that the user gave. */
static bool has_source_suffix(const char *path, bool or_script)
{
    static const char *const scripts[] = {"py", "rb",   "php", "js",    "mjs", "cjs",
                                          "ts", "java", "kt",  "scala", NULL};
    static const char *const suffixes[] = {"c",   "h",   "cc",  "cpp", "cxx", "c++", "hh",  "hpp",   "hxx",
                                           "inc", "inl", "ipp", "tcc", "rs",  "go",  "zig", "d",     "s",
                                           "asm", "f",   "f90", "cl",  "cu",  "cuh", "hip", "swift", NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *suffix = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(suffixes, suffix) || (or_script && g_strv_contains(scripts, suffix));
}

static bool lies_in(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* Whether each folder above the file is open to others. One that is not, such as a home, may be the user's
 * `own`, or be left the same way as that is reached. */
static bool lies_in_the_open(const char *real, const char *own)
{
    g_autofree char *path = g_strdup(real);
    for (char *slash; (slash = strrchr(path, '/')) != path;) {
        bool shared = lies_in(own, path);
        *slash = '\0';
        struct stat folder;
        if (lstat(path, &folder) < 0 || !(folder.st_mode & S_IXOTH || shared || g_str_equal(path, own)))
            return false;
    }
    return true;
}

/* A profile may come from anyone, and the page may go to anyone: neither a name nor a link may have a key
 * copied in. So what is judged is the file that was found, which cannot be swapped, and which is not opened
 * for reading before. A file's other hard links cannot be found, so one that has any stays out. A
 * folder that the user has `given` may have private files. */
static char *read_source(const char *file, const char *folder, bool given)
{
    g_autofree char *named = g_canonicalize_filename(file, folder);
    auto_fd fd = has_source_suffix(named, given) ? open(named, O_PATH | O_CLOEXEC) : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
        status.st_size > MAX_FILE_BYTES)
        return NULL;
    g_autofree char *found = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *real = g_file_read_link(found, NULL);
    char *text = NULL;
    bool vouched = given && real && g_str_equal(real, named) && lies_in(real, folder);
    if (real && *real == '/' && has_source_suffix(real, vouched) &&
        (vouched || (status.st_mode & S_IROTH && lies_in_the_open(real, folder))))
        g_file_get_contents(found, &text, NULL, NULL);
    return text;
}

/* The user has chosen these two folders, so the links on the way to them are no concern. */
static char *find_source(const char *file, const char *folder)
{
    g_autofree char *tree = folder ? realpath(folder, NULL) : NULL, *here = realpath(".", NULL);
    char *text = NULL;
    for (const char *tail = file; tree && tail && !text; tail = *tail ? strchr(tail + 1, '/') : NULL)
        text = read_source(tail + strspn(tail, "/"), tree, true);
    return text ?: read_source(file, here ?: "/", false);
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
        g_autofree char *text = at->file && at->line ? find_source(at->file, folder) : NULL;
        if (!text)
            continue;
        if (!json_object_get(excerpts, at->file))
            json_object_set_new(excerpts, at->file, json_object());
        add_lines(json_object_get(excerpts, at->file), text, at->line - LINES_AROUND,
                  at->line + (g_str_equal(at->kind, "line") ? LINES_AROUND : FUNCTION_LINES));
    }
    return excerpts;
}
