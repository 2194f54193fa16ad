/* What every reader adds to a profile with: its strings, rows and warnings. */
#include "profile/reader.h"

const char *profile_string(struct profile *profile, const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(profile->strings, valid);
}

void *profile_row(struct profile_table *table, size_t size, const char *key_format, ...)
{
    g_autofree char *key = format_arguments(key_format);

    void *row = g_hash_table_lookup(table->by_key, key);
    if (!row) {
        row = g_malloc0(size);
        g_ptr_array_add(table->rows, row);
        g_hash_table_insert(table->by_key, g_steal_pointer(&key), row);
    }
    return row;
}

void profile_warn(struct profile *profile, const char *code, const char *format, ...)
{
    g_autofree char *message = format_arguments(format);

    struct profile_warning *row = profile_row(&profile->warnings, sizeof(*row), "%s %s", code, message);
    *row = (struct profile_warning){profile_string(profile, code), profile_string(profile, message), false};
}

bool profile_has_warning(const struct profile *profile, const char *code)
{
    for (guint i = 0; i < profile->warnings.rows->len; i++)
        if (g_str_equal(((const struct profile_warning *)profile->warnings.rows->pdata[i])->code, code))
            return true;
    return false;
}
