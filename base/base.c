#include "base/base.h"

#include <stdarg.h>
#include <time.h>
#include <unistd.h>

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

GHashTableIter *hash_begin(GHashTableIter *iterator, GHashTable *table)
{
    g_hash_table_iter_init(iterator, table);
    return iterator;
}

int error_set(struct error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(error->text, sizeof(error->text), format, arguments);
    va_end(arguments);
    return code;
}

json_t *json_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return json_string(valid);
}

char *libexec_path(const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "");
    if (g_str_has_suffix(folder, "/libexec/causald"))
        return g_build_filename(folder, name, NULL);
    return g_build_filename(folder, "..", "libexec", "causald", name, NULL);
}
