/* A round's record on disk. It is written twice, as ID.json and as the last line of the profile ID.jsonl, and
 * ends in a checksum, so that damage to one copy shows and costs nothing. */
#pragma once

#include "base/json.h"

/* One line, with its end. Free it. */
char *record_format(const json_t *record);

/* The record of a round in `folder`, or NULL if that round was never finished. It has "recovered" if it comes
 * from the profile, and "watch" only if it is whole. Otherwise it has "builds", those of the binaries in
 * scope. */
json_t *record_read(const char *folder, const char *id);
