/* The finished rounds of all watches, in a folder of their own, within a size and an age. A round is
 * ID.jsonl, its profile, and ID.json, its record. Their order and their end go by a clock of the shelf's
 * own, since the date may be wrong. */
#pragma once

#include "daemon/control/store.h"

#include <systemd/sd-id128.h>

#define SHELF_MAX_ROUNDS 10000

struct shelf_limits {
    int64_t bytes, age_ns;
};

struct shelf {
    struct store store;
    struct shelf_limits limits;
    json_t *rounds; /* their records without "digest", oldest first; NULL until it is open */
    int64_t bytes;
    char boot[SD_ID128_STRING_MAX];
    int64_t booted_ns; /* on its clock */
};

/* Deletes what an earlier daemon left unfinished, and recovers the rounds whose record is damaged. */
int shelf_open(struct shelf *shelf, const char *path, struct shelf_limits limits, struct error *error);
void shelf_close(struct shelf *shelf);

/* Gives the record an "id". Returns its empty profile, open for appending. */
int shelf_begin(const struct shelf *shelf, json_t *record, struct error *error);

/* Each ends what shelf_begin() began. After a failure, the round is still to be dropped. */
int shelf_keep(struct shelf *shelf, const json_t *record, struct error *error);
void shelf_drop(const struct shelf *shelf, const char *id);

/* Deletes the oldest rounds until the limits hold, with room for `more_bytes`. */
void shelf_trim(struct shelf *shelf, int64_t more_bytes);

/* One of `rounds`, or NULL. */
json_t *shelf_find(const struct shelf *shelf, const char *id);

/* Each takes one of `rounds`. The age is the best guess, and may be too high after a boot. */
void shelf_remove(struct shelf *shelf, const json_t *round);
int64_t shelf_age_ns(const struct shelf *shelf, const json_t *round);
