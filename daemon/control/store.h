/* The state folder. An experiment is ID.jsonl, its profile, and ID.json, the record that lists it. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

#include <sys/types.h>

#define STORE_ID_LENGTH 8
/* An experiment stops here, so that with its last records the profile still opens. */
#define STORE_MAX_PROFILE_BYTES (PROFILE_MAX_BYTES - (128 << 20))
#define STORE_MAX_USER_BYTES (INT64_C(4) << 30)

struct store {
    char *path;
    int fd;              /* locked, so that no other daemon shares the folder */
    unsigned max_stored; /* experiments of each user */
};

int store_open(struct store *store, const char *path, unsigned max_stored, struct error *error);
void store_close(struct store *store);

/* An id that no stored experiment has. Free it. */
char *store_new_id(const struct store *store);

/* Stores a new record, which has "id" and "uid", unless its user is at a limit.
 * Returns its empty profile, open for appending. */
int store_create(const struct store *store, const json_t *record, struct error *error);

/* Overwrites the record in place, which works on a full disk too. */
int store_update(const struct store *store, const json_t *record);

/* NULL if there is none; `id` may be any text. A damaged one reads as root's, and as interrupted. */
json_t *store_read(const struct store *store, const char *id);

/* All records, oldest first. */
json_t *store_list(const struct store *store);

int store_open_profile(const struct store *store, const char *id, struct error *error);
int store_remove(const struct store *store, const char *id, struct error *error);
