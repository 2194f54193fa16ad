/* Coz's profiles, as text and as JSON Lines. A file is one run, however many were appended to it,
 * and each line of source is one block, because Coz measures a line against its own baseline. */
#include "base/json.h"
#include "profile/fields.h"
#include "profile/reader.h"

#include <math.h>

#define SAMPLE_NS 1e6
#define MOST_IN_FLIGHT 1e9
#define JUST_BELOW_ZERO (0x1p64 - 4096) /* Coz reads two unsigned counters, one after the other */

struct coz {
    struct profile *profile;
    struct profile_run *run;
    GHashTable *blocks;       /* location -> block + 1 */
    GHashTable *samples;      /* location -> its running total since the last startup */
    struct measurement trial; /* the experiment that the next points belong to */
    bool in_trial;
    size_t wrapped;
    unsigned least_wrapped; /* of their speedups */
    bool speedups[101];     /* that have trials which count */
    bool unset_counters;
};

static struct profile_location *location_named(struct coz *coz, const char *name)
{
    struct profile_location like = {.name = name, .kind = "function"};
    const char *colon = strrchr(name, ':');
    g_autofree char *file = NULL;
    if (colon && g_ascii_string_to_signed(colon + 1, 10, 0, INT32_MAX, &like.line, NULL)) {
        file = g_strndup(name, colon - name);
        like.file = file;
        like.kind = "line";
    }
    return profile_location(coz->profile, &like);
}

static unsigned block_of(struct coz *coz, struct profile_location *location)
{
    if (!g_hash_table_contains(coz->blocks, location))
        g_hash_table_insert(coz->blocks, location, GUINT_TO_POINTER(++coz->profile->blocks));
    return GPOINTER_TO_UINT(g_hash_table_lookup(coz->blocks, location)) - 1;
}

static void read_experiment(struct coz *coz, struct fields *fields)
{
    const char *selected = field_text(fields, "selected");
    unsigned speedup = (unsigned)lround(100 * field_number(fields, "speedup", 0, 1));
    double duration_ns = field_number(fields, "duration", -INFINITY, INFINITY);
    coz->in_trial = false;
    if (fields->damaged)
        return;
    if (duration_ns < 0 || duration_ns > FIELD_MAX) {
        coz->least_wrapped = coz->wrapped++ ? MIN(coz->least_wrapped, speedup) : speedup;
        profile_add_void(coz->profile, "wrapped-duration");
        return;
    }
    /* Each sample in the line took its delay off the duration, but threads that ran at once shared theirs. */
    double samples = json_member_number(fields->record, "selected-samples") +
                     json_member_number(fields->record, "selected_samples");
    double real_ns = fmin(duration_ns + CLAMP(samples, 0, FIELD_MAX) * SAMPLE_NS * speedup / 100,
                          duration_ns * 100 / (100 - speedup));
    coz->speedups[speedup] = true;
    struct profile_location *location = location_named(coz, selected);
    coz->trial = (struct measurement){
        .location = speedup ? location->index : MEASUREMENT_BASELINE,
        .unpaired = true,
        .run = coz->profile->runs->len - 1,
        .block = block_of(coz, location),
        .speedup = speedup,
        .virtual_ns = duration_ns,
        .real_ns = (float)real_ns,
        .delay_ns = NAN,
    };
    coz->in_trial = true;
    coz->run->trials++;
}

static void add_point(struct coz *coz, struct fields *fields, bool latency, double count, double in_flight)
{
    const char *name = field_text(fields, "name");
    if (fields->damaged || !coz->in_trial)
        return;
    struct measurement trial = coz->trial;
    trial.point = profile_point(coz->profile, name, latency)->index;
    trial.latency = latency;
    trial.count = count;
    trial.virtual_ns *= in_flight;
    g_array_append_val(coz->profile->trials, trial);
}

static void read_throughput(struct coz *coz, struct fields *fields)
{
    add_point(coz, fields, false, field_amount(fields, "delta"), 1);
}

/* Little's law: the time that requests take together is the duration times the number in flight. */
static void read_latency(struct coz *coz, struct fields *fields)
{
    double in_flight = field_number(fields, "difference", 0, 0x1p64);
    if (in_flight <= MOST_IN_FLIGHT || in_flight >= JUST_BELOW_ZERO) {
        add_point(coz, fields, true, field_amount(fields, "arrivals"),
                  in_flight <= MOST_IN_FLIGHT ? in_flight : 0);
        return;
    }
    /* Coz up to 0.2.2 does not clear its counters, so only their changes mean anything. */
    add_point(coz, fields, false, field_amount(fields, "departures"), 1);
    coz->unset_counters |= !fields->damaged;
}

static void read_samples(struct coz *coz, struct fields *fields)
{
    const char *name = field_text(fields, "location");
    size_t count = (size_t)field_amount(fields, "count");
    if (fields->damaged)
        return;
    struct profile_location *location = location_named(coz, name);
    if (count > GPOINTER_TO_SIZE(g_hash_table_lookup(coz->samples, location)))
        g_hash_table_insert(coz->samples, location, GSIZE_TO_POINTER(count));
}

static void bank_samples(struct coz *coz)
{
    HASH_FOR_EACH(coz->samples, location, count) {
        ((struct profile_location *)location)->samples += (double)GPOINTER_TO_SIZE(count);
        coz->profile->samples += (double)GPOINTER_TO_SIZE(count);
    }
    g_hash_table_remove_all(coz->samples);
}

static void read_startup(struct coz *coz, struct fields *fields)
{
    coz->run->sifted = json_object_get(fields->record, "sifted") != NULL;
    bank_samples(coz);
    coz->in_trial = false;
}

static void read_time(struct coz *coz, G_GNUC_UNUSED struct fields *fields)
{
    coz->in_trial = false;
}

typedef void read_fn(struct coz *coz, struct fields *fields);

static read_fn *reader_of(const json_t *record)
{
    static const struct {
        const char *type;
        read_fn *read;
    } records[] = {
        {"experiment", read_experiment},
        {"throughput-point", read_throughput},
        {"throughput_point", read_throughput},
        {"progress-point", read_throughput},
        {"latency-point", read_latency},
        {"latency_point", read_latency},
        {"samples", read_samples},
        {"startup", read_startup},
        {"runtime", read_time},
        {"shutdown", read_time},
    };
    const char *type = json_string_value(json_object_get(record, "type"));
    for (size_t i = 0; type && i < G_N_ELEMENTS(records); i++)
        if (g_str_equal(type, records[i].type))
            return records[i].read;
    return NULL;
}

bool coz_is_record(const json_t *record)
{
    return reader_of(record) != NULL;
}

bool coz_is_measurement(const json_t *record)
{
    read_fn *read = reader_of(record);
    return read != read_samples && read != read_time;
}

static json_t *parse_value(const char *key, const char *text)
{
    static const char *const names[] = {"selected", "name", "location", NULL};
    char *end;
    double number = g_ascii_strtod(text, &end);
    bool numeric = end != text && !*end && isfinite(number) && !g_strv_contains(names, key);
    return numeric ? json_real(number) : json_text(text);
}

json_t *coz_parse_line(const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, "\t", 32);
    if (g_strv_length(parts) < 2)
        return NULL;
    json_auto_t *record = json_object();
    for (char **part = parts + 1; *part; part++) {
        char *equals = strchr(*part, '=');
        if (!equals)
            return NULL;
        *equals = '\0';
        /* A key twice is a torn line with the next run's first line appended to it. */
        if (json_object_get(record, *part))
            return NULL;
        json_object_set_new(record, *part, parse_value(*part, equals + 1));
    }
    json_object_set_new(record, "type", json_text(parts[0]));
    return json_incref(record);
}

static enum record_fate coz_record(void *state, json_t *record)
{
    struct coz *coz = state;
    struct fields fields = {record, false};
    read_fn *read = reader_of(record);
    field_text(&fields, "type");
    if (read)
        read(coz, &fields);
    else /* It may have been an experiment, whose points must not go to the one before. */
        coz->in_trial = false;
    if (fields.damaged)
        return RECORD_DAMAGED;
    return read ? RECORD_READ : RECORD_UNKNOWN;
}

static void *coz_begin(struct profile *profile, const char *source)
{
    struct coz *coz = g_new0(struct coz, 1);
    coz->profile = profile;
    coz->run = profile_add_run(profile, source);
    coz->run->from_coz = true;
    coz->blocks = g_hash_table_new(NULL, NULL);
    coz->samples = g_hash_table_new(NULL, NULL);
    return coz;
}

static const char *remedy_for_wrapped(const struct coz *coz)
{
    unsigned others = 0;
    for (unsigned speedup = 1; speedup < G_N_ELEMENTS(coz->speedups); speedup++)
        others += coz->speedups[speedup] && speedup != coz->least_wrapped;
    if (!coz->least_wrapped)
        return "A baseline has no delay to take off, so the file is damaged or the clock was wrong.";
    return others ? "Coz took more delay off than had passed. The gains at smaller speedups are not affected."
                  : "Coz took more delay off than had passed. If many are lost, give coz a smaller "
                    "--fixed-speedup.";
}

static void coz_end(void *state)
{
    struct coz *coz = state;
    bank_samples(coz);
    if (coz->wrapped)
        profile_warn(coz->profile, "wrapped-duration",
                     "Left out %zu %s of %s whose duration was negative, at speedups from %u%% on. %s",
                     coz->wrapped, coz->wrapped == 1 ? "trial" : "trials", coz->run->source,
                     coz->least_wrapped, remedy_for_wrapped(coz));
    if (coz->unset_counters)
        profile_warn(
            coz->profile, "unset-counters",
            "The Coz that wrote %s did not clear its latency counters, so the latency is unknown, and the "
            "report is of the requests' throughput. For latency, run coz again with MALLOC_PERTURB_=255 and "
            "GLIBC_TUNABLES=glibc.malloc.tcache_count=0 in its environment, or use a Coz later than 0.2.2.",
            coz->run->source);
    g_hash_table_unref(coz->blocks);
    g_hash_table_unref(coz->samples);
    g_free(coz);
}

const struct profile_format coz_format = {coz_begin, coz_record, coz_end};
