/* The tables in which libjvm describes its own structures, for debuggers. */
#pragma once

#include "daemon/languages/remote.h"

/* Maps "Type::field" to its offset or, if it is static, to its address; "Type" to its size; and a constant's
 * name to its value, each as a uint64_t. -ENOTSUP without such tables, and -EAGAIN while they are being set.
 */
int hotspot_tables_read(const struct remote *remote, GHashTable **tables);

/* Notes the first name that the tables lack. */
struct table_search {
    GHashTable *tables;
    const char *missing;
};

/* `names` has the name in each version, apart by spaces. */
uint64_t tables_find(struct table_search *search, const char *names);
