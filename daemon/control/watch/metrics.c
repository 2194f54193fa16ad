#include "daemon/control/watch/metrics.h"

#include "analysis/digest.h"
#include "base/options.h"
#include "base/text.h"

#include <math.h>

#define LABEL_CHARACTERS 256

enum family {
    GAIN,
    GAIN_LOW,
    GAIN_HIGH,
    CPU_SAVED,
    OPEN_LOAD,
    ENDPOINT_GAIN,
    ENDPOINT_GAIN_LOW,
    ENDPOINT_GAIN_HIGH,
    ENDPOINT_RATE,
    ENDPOINT_MEAN,
    ENDPOINT_P50,
    ENDPOINT_P99,
    RATE,
    CAPACITY,
    CAPACITY_LOW,
    CAPACITY_HIGH,
    HEADROOM,
    LIMIT,
    TARGET_CPUS,
    FIDELITY,
    SLOWDOWN,
    WARNING,
    BUILD,
    LAST_ROUND,
    FAILURES,
    TARGETS,
    FINISHED,
    FAILED,
    COST,
    BUDGET,
    BAD_FILES,
    STORED,
    FAMILIES,
};

static const struct {
    const char *name, *help;
    const char *key; /* in a digest, for those that are put as a range */
} families[FAMILIES] = {
    [GAIN] = {"gain_ratio", "The forecast gain if the location took half its time.", "gain"},
    [GAIN_LOW] = {"gain_low_ratio", "The lower end of that gain's 95% interval.", "low"},
    [GAIN_HIGH] = {"gain_high_ratio", "The upper end of that gain's 95% interval.", "high"},
    [CPU_SAVED] = {"cpu_saved_ratio",
                   "The share of the target's CPU time that the same work would then no longer need.",
                   "cpu_saved"},
    [OPEN_LOAD] = {"open_load", "1 if arrivals set the throughput, so that faster code only saves CPU time.",
                   NULL},
    [ENDPOINT_GAIN] = {"endpoint_gain_ratio",
                       "The forecast gain in the endpoint's mean latency if the location took half its time.",
                       "gain"},
    [ENDPOINT_GAIN_LOW] = {"endpoint_gain_low_ratio", "The lower end of that gain's 95% interval.", "low"},
    [ENDPOINT_GAIN_HIGH] = {"endpoint_gain_high_ratio", "The upper end of that gain's 95% interval.", "high"},
    [ENDPOINT_RATE] = {"endpoint_requests_per_second", "The endpoint's rate in the last round.",
                       "per_second"},
    [ENDPOINT_MEAN] = {"endpoint_mean_seconds", "The mean latency of its requests.", "mean"},
    [ENDPOINT_P50] = {"endpoint_p50_seconds", "Their median latency.", "p50"},
    [ENDPOINT_P99] = {"endpoint_p99_seconds", "The 99th percentile of their latency.", "p99"},
    [RATE] = {"requests_per_second", "The rate of all the target's requests in the last round.",
              "per_second"},
    [CAPACITY] = {"capacity_per_second", "The forecast rate at which the same mix of requests saturates it.",
                  "capacity"},
    [CAPACITY_LOW] = {"capacity_low_per_second", "The lower end of that rate's 95% interval.", "low"},
    [CAPACITY_HIGH] = {"capacity_high_per_second", "The upper end of that rate's 95% interval.", "high"},
    [HEADROOM] = {"headroom_ratio", "The share of that capacity which was not used.", NULL},
    [LIMIT] = {"capacity_limit_info", "What would saturate first.", NULL},
    [TARGET_CPUS] = {"target_cpus", "How many CPUs the target kept busy in its last round.", NULL},
    [FIDELITY] = {"fidelity_ratio",
                  "The length of the last round's replay over that of its recording; 1 is exact.", NULL},
    [SLOWDOWN] = {"round_slowdown_ratio",
                  "What the last round's samples, hooks and probes cost while it ran.", NULL},
    [WARNING] = {"round_warning_info", "A warning in the last round's report, by its code.", NULL},
    [BUILD] = {"target_build_info", "The build that the last round was of.", NULL},
    [LAST_ROUND] = {"last_round_timestamp_seconds", "When the last finished round began.", NULL},
    [FAILURES] = {"target_failures", "How many rounds have failed since the last that finished.", NULL},
    [TARGETS] = {"watch_targets", "How many of the watch's targets are running.", NULL},
    [FINISHED] = {"rounds_finished_total", "Rounds that gave a forecast.", NULL},
    [FAILED] = {"rounds_failed_total", "Rounds that gave none.", NULL},
    [COST] = {"cost_seconds_total",
              "What rounds were charged: causald's CPU time, and twice what its probes took.", NULL},
    [BUDGET] = {"budget_ratio", "The rate that this cost is held to.", NULL},
    [BAD_FILES] = {"bad_watch_files", "Watch files that could not be used.", NULL},
    [STORED] = {"stored_rounds_bytes", "The size of the rounds that are kept.", NULL},
};

struct metrics {
    GString *lines[FAMILIES];
    GHashTable *series; /* one that came twice would make node_exporter refuse it */
};

/* `labels` with one more, unless `value` is NULL. */
static char *with_label(const char *labels, const char *name, const char *value)
{
    GString *text = g_string_new(labels);
    if (value) {
        g_autofree char *safe = text_for_terminal(value);
        g_autofree char *cut = g_utf8_substring(safe, 0, MIN(g_utf8_strlen(safe, -1), LABEL_CHARACTERS));
        g_string_append_printf(text, "%s%s=\"", text->len ? "," : "", name);
        for (const char *at = cut; *at; at++)
            g_string_append_printf(text, "%s%c", strchr("\\\"", *at) ? "\\" : "", *at);
        g_string_append_c(text, '"');
    }
    return g_string_free(text, FALSE);
}

static void put(struct metrics *metrics, enum family family, const char *labels, double value)
{
    char *series =
        g_strdup_printf(*labels ? "causald_%s{%s}" : "causald_%s%s", families[family].name, labels);
    if (g_hash_table_add(metrics->series, series) && isfinite(value))
        g_string_append_printf(metrics->lines[family], "%s %.12g\n", series, value);
}

static double number(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key)) ? json_member_number(object, key) : NAN;
}

static void put_range(struct metrics *metrics, enum family first, enum family last, const char *labels,
                      const json_t *object, double most)
{
    for (enum family family = first; family <= last; family++)
        put(metrics, family, labels, CLAMP(number(object, families[family].key), 0, most));
}

static void put_row(struct metrics *metrics, enum family first, enum family last, const char *of_point,
                    const json_t *row)
{
    g_autofree char *labels = with_label(of_point, "location", json_member_text(row, "location"));
    put_range(metrics, first, last, labels, row, 1);
}

static void put_service(struct metrics *metrics, const char *labels, const json_t *service)
{
    put_range(metrics, RATE, CAPACITY_HIGH, labels, service, INFINITY);
    put(metrics, HEADROOM, labels,
        CLAMP(1 - number(service, "per_second") / number(service, "capacity"), 0, 1));
    g_autofree char *of_limit = with_label(labels, "limit", json_member_text(service, "limit"));
    put(metrics, LIMIT, of_limit, 1);
    const json_t *endpoints = json_object_get(service, "endpoints");
    for (size_t i = 0; i < MIN(json_array_size(endpoints), DIGEST_ENDPOINTS); i++) {
        const json_t *endpoint = json_array_get(endpoints, i), *rows = json_object_get(endpoint, "rows");
        g_autofree char *of_endpoint = with_label(labels, "endpoint", json_member_text(endpoint, "name"));
        put_range(metrics, ENDPOINT_RATE, ENDPOINT_P99, of_endpoint, endpoint, INFINITY);
        for (size_t j = 0; j < MIN(json_array_size(rows), DIGEST_ROWS_PER_ENDPOINT); j++)
            put_row(metrics, ENDPOINT_GAIN, ENDPOINT_GAIN_HIGH, of_endpoint, json_array_get(rows, j));
    }
}

/* The analyst is not trusted to keep to the bounds. */
static void put_digest(struct metrics *metrics, const char *labels, const json_t *digest)
{
    const json_t *points = json_object_get(digest, "points");
    size_t count = MIN(json_array_size(points), OPTIONS_MAX_POINTS), room = DIGEST_ROWS;
    for (size_t i = 0; i < count; i++) {
        const json_t *point = json_array_get(points, i), *rows = json_object_get(point, "rows");
        g_autofree char *of_point =
            with_label(labels, "progress", count > 1 ? json_member_text(point, "name") : NULL);
        put(metrics, OPEN_LOAD, of_point, json_member_true(point, "open_load"));
        for (size_t j = 0; j < json_array_size(rows) && room; j++, room--)
            put_row(metrics, GAIN, CPU_SAVED, of_point, json_array_get(rows, j));
    }
    if (json_object_get(digest, "service"))
        put_service(metrics, labels, json_object_get(digest, "service"));
    g_autofree char *of_build = with_label(labels, "build", json_member_text(digest, "build"));
    put(metrics, BUILD, of_build, 1);
    put(metrics, TARGET_CPUS, labels, number(digest, "cpus"));
    put(metrics, FIDELITY, labels, number(digest, "fidelity"));
    put(metrics, SLOWDOWN, labels, number(digest, "slowdown"));
    const json_t *warnings = json_object_get(digest, "warnings");
    for (size_t i = 0; i < MIN(json_array_size(warnings), DIGEST_WARNINGS); i++) {
        g_autofree char *of_warning =
            with_label(labels, "code", json_string_value(json_array_get(warnings, i)));
        put(metrics, WARNING, of_warning, 1);
    }
}

static void put_target(struct metrics *metrics, const struct metrics_host *host, const char *of_watch,
                       const struct watch *watch, const struct watched *target)
{
    bool many = watch_file_has_many(&watch->file);
    g_autofree char *workload = many ? found_workload(&target->found) : NULL;
    g_autofree char *of_workload = with_label(of_watch, "workload", workload);
    g_autofree char *labels = with_label(of_workload, "target", many ? target->found.name : NULL);
    const json_t *digest = watched_digest(target, host->now_ns);
    if (digest)
        put_digest(metrics, labels, digest);
    if (target->last)
        put(metrics, LAST_ROUND, labels,
            round((double)(host->wall_ns - host->now_ns + target->last_ns) / NS_PER_S));
    put(metrics, FAILURES, labels, target->failures);
}

static void put_watch(struct metrics *metrics, const struct metrics_host *host, const struct watch *watch)
{
    g_autofree char *labels = with_label("", "watch", watch->name);
    unsigned running = 0, shown = 0;
    for (guint i = 0; i < watch->targets->len; i++)
        running += ((struct watched *)watch->targets->pdata[i])->chosen;
    for (guint i = 0; i < watch->targets->len; i++) {
        const struct watched *target = watch->targets->pdata[i];
        if (target->chosen ||
            (watched_is_current(target, host->now_ns) && running + shown++ < WATCH_MAX_TARGETS))
            put_target(metrics, host, labels, watch, target);
    }
    put(metrics, TARGETS, labels, running);
    put(metrics, FINISHED, labels, (double)watch->finished);
    put(metrics, FAILED, labels, (double)watch->failed);
    put(metrics, COST, labels, round((double)watch->cost_ns / NS_PER_MS) / 1000);
    put(metrics, BUDGET, labels, watch->share > 0 ? watch->share : NAN);
}

char *metrics_text(const struct metrics_host *host)
{
    g_autoptr(GHashTable) series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct metrics metrics = {.series = series};
    for (enum family family = 0; family < FAMILIES; family++)
        metrics.lines[family] = g_string_new(NULL);
    for (guint i = 0; i < host->watches->len; i++)
        put_watch(&metrics, host, host->watches->pdata[i]);
    put(&metrics, BAD_FILES, "", (double)host->bad_files);
    put(&metrics, STORED, "", (double)host->stored_bytes);

    GString *text = g_string_new(NULL);
    for (enum family family = 0; family < FAMILIES; family++) {
        const char *name = families[family].name;
        if (metrics.lines[family]->len)
            g_string_append_printf(
                text, "# HELP causald_%s %s\n# TYPE causald_%s %s\n%s", name, families[family].help, name,
                g_str_has_suffix(name, "_total") ? "counter" : "gauge", metrics.lines[family]->str);
        g_string_free(metrics.lines[family], TRUE);
    }
    return g_string_free(text, FALSE);
}
