#include "profile/fields.h"

static bool is_absent(const struct fields *fields, const char *key)
{
    const json_t *value = json_object_get(fields->record, key);
    return !value || json_is_null(value);
}

const char *field_text(struct fields *fields, const char *key)
{
    const char *text = json_string_value(json_object_get(fields->record, key));
    fields->damaged |= !text;
    return text ? text : "";
}

double field_number(struct fields *fields, const char *key, double min, double max)
{
    const json_t *value = json_object_get(fields->record, key);
    double number = json_number_value(value);
    if (json_is_number(value) && number >= min && number <= max)
        return number;
    fields->damaged = true;
    return 0;
}

double field_amount(struct fields *fields, const char *key)
{
    return field_number(fields, key, 0, FIELD_MAX);
}

const char *field_optional_text(struct fields *fields, const char *key)
{
    return is_absent(fields, key) ? NULL : field_text(fields, key);
}

double field_optional_amount(struct fields *fields, const char *key)
{
    return is_absent(fields, key) ? 0 : field_amount(fields, key);
}

uint64_t field_optional_address(struct fields *fields, const char *key)
{
    const json_t *value = json_object_get(fields->record, key);
    if (json_is_string(value))
        return g_ascii_strtoull(json_string_value(value), NULL, 0);
    return json_is_integer(value) ? (uint64_t)json_integer_value(value)
                                  : (uint64_t)field_optional_amount(fields, key);
}
