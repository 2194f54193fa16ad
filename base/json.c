#include "base/json.h"

const char *json_member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int64_t json_member_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double json_member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool json_member_true(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}

bool json_has_type(const json_t *message, const char *type)
{
    return g_str_equal(json_member_text(message, "type"), type);
}

json_t *json_from_strv(char *const *strings)
{
    json_t *array = json_array();
    for (; strings && *strings; strings++)
        json_array_append_new(array, json_text(*strings));
    return array;
}

char **json_to_strv(const json_t *array)
{
    char **strings = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0, count = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            strings[count++] = g_strdup(text);
    }
    return strings;
}
