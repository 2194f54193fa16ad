#include "analysis/digest.h"

#include "analysis/breakdown.h"
#include "analysis/demand.h"
#include "analysis/judge.h"
#include "analysis/limits.h"
#include "analysis/peers.h"
#include "base/json.h"
#include "profile/concerns.h"

#include <math.h>

#define HASH_BYTES 12 /* "...", and a hash of the whole name */

struct row {
    const struct inquiry *inquiry;
    struct estimate gain;
    struct standing standing;
};

static json_t *share(double percent)
{
    return isfinite(percent) ? json_real(round(percent * 1000) / 100000) : json_null();
}

/* Names that begin alike stay apart. */
static json_t *short_name(const char *name)
{
    if (strlen(name) <= DIGEST_NAME_BYTES)
        return json_string(name);
    const char *cut = g_utf8_find_prev_char(name, name + DIGEST_NAME_BYTES - HASH_BYTES);
    return json_sprintf("%.*s...%08x", (int)(cut - name), name, g_str_hash(name));
}

COMPARATOR(best_first, struct row, judge_order(&a.standing, &b.standing));

static json_t *rows_json(const struct forecaster *forecaster, const struct inquiry *inquiries,
                         const struct profile_point *point, bool open_load, guint most)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
    for (const struct inquiry *at = inquiries; at < inquiries + forecaster->subjects->len; at++) {
        struct estimate gain = at->answers[point->index].gain;
        struct standing standing = {.worth = open_load ? at->cpu_saved : gain,
                                    .samples = at->changes->subject->location->samples};
        if (isfinite(gain.gain) && !at->changes->subject->overlaps)
            g_array_append_val(rows, ((struct row){at, gain, standing}));
    }
    g_array_sort(rows, best_first);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(rows->len, most); i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        json_array_append_new(list, json_pack("{so so so so so}", "location",
                                              short_name(row->inquiry->changes->subject->location->name),
                                              "gain", share(row->gain.gain), "low", share(row->gain.low),
                                              "high", share(row->gain.high), "cpu_saved",
                                              share(row->inquiry->cpu_saved.gain)));
    }
    return list;
}

static json_t *points_json(const struct forecaster *forecaster, const struct inquiry *inquiries)
{
    const GPtrArray *points = forecaster->profile->points.rows;
    guint count = points->len - (forecaster->service ? forecaster->service->endpoints->len : 0);
    json_t *list = json_array();
    ptr_array_foreach(const struct profile_point, point, points) {
        if (demand_endpoint(forecaster, point->name))
            continue;
        bool open_load = limits_load_is_open(forecaster, point);
        json_t *rows = rows_json(forecaster, inquiries, point, open_load,
                                 MIN(DIGEST_ROWS_PER_POINT, DIGEST_ROWS / count));
        json_array_append_new(list, json_pack("{so sb so}", "name", short_name(point->name), "open_load",
                                              open_load, "rows", rows));
    }
    return list;
}

static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *service_json(const struct forecaster *forecaster, const struct inquiry *inquiries)
{
    const struct service *service = forecaster->service;
    json_t *list = json_array();
    for (guint i = 0; i < MIN(service->endpoints->len, DIGEST_ENDPOINTS); i++) {
        const struct endpoint *endpoint = &g_array_index(service->endpoints, struct endpoint, i);
        json_array_append_new(
            list,
            json_pack("{so so so so so so}", "name", short_name(endpoint->point->name), "per_second",
                      real(endpoint->per_second), "mean", real(endpoint->mean_ns / NS_PER_S), "p50",
                      real(endpoint->p50_ns / NS_PER_S), "p99", real(endpoint->p99_ns / NS_PER_S), "rows",
                      rows_json(forecaster, inquiries, endpoint->point, false, DIGEST_ROWS_PER_ENDPOINT)));
    }
    struct headroom headroom = service->headroom;
    return json_pack("{so so so so so so}", "per_second", real(service->per_second), "capacity",
                     real(headroom.per_second), "low", real(headroom.low), "high", real(headroom.high),
                     "limit", short_name(headroom.limit ?: ""), "endpoints", list);
}

static void add_gains(json_t *digest, const struct forecaster *forecaster)
{
    const GPtrArray *subjects = forecaster->subjects;
    g_autofree struct faster *changes = g_new(struct faster, subjects->len);
    g_autofree struct inquiry *inquiries = g_new(struct inquiry, subjects->len);
    for (guint i = 0; i < subjects->len; i++) {
        changes[i] = (struct faster){subjects->pdata[i], FORECAST_SPEEDUP};
        inquiries[i] = (struct inquiry){.changes = &changes[i], .count = 1};
        forecaster_ask(forecaster, &inquiries[i], 1);
    }
    json_object_set_new(digest, "points", points_json(forecaster, inquiries));
    if (forecaster->service)
        json_object_set_new(digest, "service", service_json(forecaster, inquiries));
    for (guint i = 0; i < subjects->len; i++)
        g_free(inquiries[i].answers);
}

/* That of the binary with the most samples, so that a helper which runs now and then makes no new build.
 * Empty if the module with the most is a language. */
static const char *main_build(const struct profile_run *run)
{
    g_autoptr(GHashTable) samples = g_hash_table_new(NULL, NULL);
    const char *module = NULL;
    gsize most = 0;
    HASH_FOR_EACH(run->location_ids, key, unused) {
        const struct profile_location *location = key;
        gsize sum =
            GPOINTER_TO_SIZE(g_hash_table_lookup(samples, location->module)) + (gsize)location->samples;
        g_hash_table_insert(samples, (char *)location->module, GSIZE_TO_POINTER(sum));
        module = sum >= most && location->module ? location->module : module;
        most = MAX(most, sum);
    }
    const struct profile_part *part = g_hash_table_lookup(run->parts, module);
    return part ? part->id : "";
}

static json_t *parts_json(const struct profile_run *run)
{
    g_autoptr(GString) text = g_string_new(NULL);
    HASH_FOR_EACH(run->parts, path, value) {
        const struct profile_part *part = value;
        if (text->len < (size_t)2 * DIGEST_HASH_DIGITS * DIGEST_PARTS)
            g_string_append_printf(text, "%08x%08x", g_str_hash(part->name), g_str_hash(part->id));
    }
    return json_string(text->str);
}

static json_t *warnings_json(const struct forecaster *forecaster)
{
    forecaster_warn(forecaster);
    peers_warn(forecaster);
    concerns_rank(forecaster->profile, false);
    const GPtrArray *warnings = forecaster->profile->warnings.rows;
    json_t *codes = json_array();
    const char *last = "";
    for (guint i = 0; i < warnings->len && json_array_size(codes) < DIGEST_WARNINGS; i++) {
        const struct profile_warning *warning = warnings->pdata[i];
        if (!warning->is_note && !g_str_equal(warning->code, last))
            json_array_append_new(codes, short_name(warning->code));
        last = warning->code;
    }
    return codes;
}

int digest_make(struct profile *profile, json_t **digest, struct error *error)
{
    auto_forecaster forecaster = forecaster_new(profile);
    if (!forecaster || !forecaster->subjects->len)
        return error_set(error, -ENODATA, "it recorded nothing to forecast from; the target may be idle");
    const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, 0);
    const struct forecast_facts *facts = forecast_facts(run->forecast);
    *digest = json_pack("{ss so so so so sI}", "build", main_build(run->run), "fidelity",
                        share(100 * facts->fidelity), "cpus", share(100 * replayable_facts(run)->busy_cpus),
                        "slowdown", share(json_member_number(run->run->cost, "slowdown_pct")), "own",
                        share(json_member_number(run->run->cost, "own_pct")), "elapsed_ns",
                        (json_int_t)json_member_integer(run->run->cost, "elapsed_ns"));
    breakdowns_free(breakdowns_new(forecaster)); /* which marks the calls that only pass requests on */
    add_gains(*digest, forecaster);
    json_object_set_new(*digest, "parts", parts_json(run->run));
    json_object_set_new(*digest, "warnings", warnings_json(forecaster));
    return 0;
}
