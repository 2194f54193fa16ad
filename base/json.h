/* Short ways to read and make the JSON values that messages are built of. */
#pragma once

#include "base/base.h"

#define auto_json json_auto_t *

/* The member of an object, or "" and 0 if it has none of that type. */
const char *json_member_text(const json_t *object, const char *key);
int64_t json_member_integer(const json_t *object, const char *key);
double json_member_number(const json_t *object, const char *key);
bool json_member_true(const json_t *object, const char *key);

/* Whether the message's "type" is this one. */
bool json_has_type(const json_t *message, const char *type);

/* NULL counts as empty. */
json_t *json_from_strv(char *const *strings);

/* The strings in an array; never NULL. Free it with g_strfreev(). */
char **json_to_strv(const json_t *array);
