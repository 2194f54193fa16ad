/* What the readers of the two formats share. Private to profile/. */
#pragma once

#include "profile/profile.h"

/* The profile's own copy of a string, as valid UTF-8. NULL gives NULL. */
const char *profile_string(struct profile *profile, const char *text);

/* The row with this key, which is added, zeroed, if it is new. */
void *profile_row(struct profile_table *table, size_t size, const char *key_format, ...) G_GNUC_PRINTF(3, 4);

struct profile_run *profile_add_run(struct profile *profile, const char *source);
struct profile_location *profile_location(struct profile *profile, const struct profile_location *like);
struct profile_frame *profile_frame(struct profile *profile, struct profile_frame frame);

void profile_add_part(struct profile *profile, struct profile_run *run, struct profile_part part);

void older_complete_record(const struct profile_run *run, const char *type, json_t *record);
void older_mark_cuts(struct profile *profile, const struct profile_run *run); /* once it is all read */

enum record_fate {
    RECORD_READ,
    RECORD_DAMAGED, /* and has changed nothing */
    RECORD_UNKNOWN,
};

/* `record` is called with NULL for a line that is no record at all. */
struct profile_format {
    void *(*begin)(struct profile *profile, const char *source);
    enum record_fate (*record)(void *state, json_t *record);
    void (*end)(void *state);
};

extern const struct profile_format native_format, coz_format;

bool coz_is_record(const json_t *record);
bool coz_is_measurement(const json_t *record); /* false for the records that close a run */

/* A line of Coz's text format as the record that its JSON Lines format would hold, or NULL. */
json_t *coz_parse_line(const char *line);
