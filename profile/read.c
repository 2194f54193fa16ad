/* Tells a file's format from its first record, feeds it the rest, and accounts for what is lost. */
#include "base/json.h"
#include "profile/labels.h"
#include "profile/lines.h"
#include "profile/pooling.h"
#include "profile/reader.h"

#define MAX_DAMAGED_LINES 10000
#define HEADER_START "{\"type\":\"header\""

struct reading {
    struct profile *profile;
    struct pooling *pooling;
    struct lines lines;
    const struct profile_format *format;
    void *state;
    size_t damaged, first_damaged;
    size_t unknown, first_unknown;
};

static json_t *parse_json(const char *line)
{
    json_error_t failure;
    json_t *record = json_loads(line, 0, &failure);
    if (record)
        return record;
    if (json_error_code(&failure) == json_error_numeric_overflow) /* a wrapped duration */
        return json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
    if (json_error_code(&failure) != json_error_invalid_utf8)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(line, -1); /* Coz copies a path's bytes as they are */
    return json_loads(valid, 0, NULL);
}

static bool is_header(const json_t *record)
{
    return json_has_type(record, "header") &&
           g_str_equal(json_member_text(record, "format"), "causald-profile");
}

static int check_version(const json_t *header, const char *source, struct error *error)
{
    double version = json_member_number(header, "version");
    if (version > PROFILE_VERSION)
        return error_set(error, -ENOTSUP,
                         "%s is a profile of version %g, and this causalctl reads up to %d; upgrade it",
                         source, version, PROFILE_VERSION);
    if (version < 1)
        return error_set(error, -EBADMSG, "%s is not a profile: its header has no version", source);
    return 0;
}

static int choose_format(struct reading *reading, const char *line, const json_t *record, struct error *error)
{
    const char *source = reading->lines.source;
    if (g_str_has_prefix(line, "\xff\xfe") || g_str_has_prefix(line, "\xfe\xff"))
        return error_set(error, -EBADMSG, "%s is in UTF-16; convert it with iconv -f UTF-16 -t UTF-8",
                         source);
    if (!is_header(record) && !coz_is_record(record))
        return error_set(error, -EBADMSG,
                         "%s is not a profile: line %zu is neither causald's header nor a record of Coz's",
                         source, reading->lines.number);
    reading->format = is_header(record) ? &native_format : &coz_format;
    reading->state = reading->format->begin(reading->profile, source);
    return 0;
}

static int note_damage(struct reading *reading, struct error *error)
{
    const struct lines *lines = &reading->lines;
    if (lines->unterminated) {
        profile_warn(reading->profile, "torn-line", "The last line of %s is incomplete and was left out.",
                     lines->source);
        return 0;
    }
    if (reading->damaged++ == 0)
        reading->first_damaged = lines->number;
    if (reading->damaged > MAX_DAMAGED_LINES)
        return error_set(error, -EBADMSG, "%s has more than %d damaged lines, from line %zu on",
                         lines->source, MAX_DAMAGED_LINES, reading->first_damaged);
    return 0;
}

static int check_counts(const struct reading *reading, struct error *error)
{
    if (reading->profile->runs->len > PROFILE_MAX_RUNS ||
        reading->profile->points.rows->len > PROFILE_MAX_POINTS)
        return error_set(error, -E2BIG, "%s takes the report past its limit of %d runs or %d progress points",
                         reading->lines.source, PROFILE_MAX_RUNS, PROFILE_MAX_POINTS);
    if (reading->profile->events > PROFILE_MAX_EVENTS || reading->profile->slices > PROFILE_MAX_SLICES)
        return error_set(error, -E2BIG,
                         "%s takes the report past its limit of %d recorded events or %d slices; record for "
                         "a shorter time",
                         reading->lines.source, PROFILE_MAX_EVENTS, PROFILE_MAX_SLICES);
    return 0;
}

static int read_line(struct reading *reading, const char *line, struct error *error)
{
    json_auto_t *record = line[0] == '{' ? parse_json(line) : coz_parse_line(line);
    /* A profile that was appended to a torn one begins in mid-line. */
    const char *header =
        !record && reading->format == &native_format ? g_strrstr(line + 1, HEADER_START) : NULL;
    if (header)
        return note_damage(reading, error) ?: read_line(reading, header, error);
    int status = reading->format ? 0 : choose_format(reading, line, record, error);
    if (status == 0 && is_header(record))
        status = check_version(record, reading->lines.source, error);
    if (status < 0 || !reading->format)
        return status;
    struct pooling *pooling = reading->format == &native_format ? reading->pooling : NULL;
    if (pooling && line[0] == '{' && record && !pooling_admit(pooling, record))
        return 0;

    /* A number in the text format may have lost digits with its line end, and still look whole. */
    bool maybe_torn = reading->lines.unterminated && coz_is_measurement(record);
    bool suspect = line[0] != '{' && (maybe_torn || reading->format != &coz_format);
    enum record_fate fate = reading->format->record(reading->state, suspect ? NULL : record);
    if (fate == RECORD_UNKNOWN && reading->unknown++ == 0)
        reading->first_unknown = reading->lines.number;
    return fate == RECORD_DAMAGED ? note_damage(reading, error) : check_counts(reading, error);
}

static void warn_of_losses(const struct reading *reading)
{
    const char *source = reading->lines.source;
    if (reading->damaged)
        profile_warn(reading->profile, "damaged-lines", "Left out %zu damaged %s of %s, from line %zu on.",
                     reading->damaged, reading->damaged == 1 ? "line" : "lines", source,
                     reading->first_damaged);
    if (reading->unknown)
        profile_warn(
            reading->profile, "unknown-records",
            "Skipped %zu %s of %s of an unknown type, from line %zu on. A later causalctl may know it.",
            reading->unknown, reading->unknown == 1 ? "record" : "records", source, reading->first_unknown);
    if (reading->lines.cut_short)
        profile_warn(reading->profile, "truncated",
                     "The compressed data in %s breaks off; what came before was read. Copy it again.",
                     source);
}

int profile_read(struct profile *profile, int fd, const char *source, struct error *error)
{
    return profile_read_pooled(profile, NULL, fd, source, error);
}

int profile_read_pooled(struct profile *profile, struct pooling *pooling, int fd, const char *source,
                        struct error *error)
{
    struct reading reading = {.profile = profile, .pooling = pooling};
    char *line;
    int status = lines_open(&reading.lines, fd, source, error);
    while (status >= 0 && (status = lines_next(&reading.lines, &line, error)) > 0)
        status = read_line(&reading, line, error);

    if (reading.format)
        reading.format->end(reading.state);
    else if (status == 0)
        status = error_set(error, -ENODATA, "%s is not a profile: it is empty", source);
    warn_of_losses(&reading);
    labels_choose(profile);
    lines_close(&reading.lines);
    return status;
}
