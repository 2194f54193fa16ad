#include "daemon/control/watch/record.h"

#include <stdio.h>

#define CHECK ",\"check\":\""

static char *checksum(const char *text, size_t length)
{
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, text, (gssize)length);
}

char *record_format(const json_t *record)
{
    g_autofree char *members = json_dumps(record, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(9));
    g_autofree char *text = g_strconcat("{\"type\":\"round\",", members, NULL);
    g_autofree char *sum = checksum(text, strlen(text));
    return g_strconcat(text, CHECK, sum, "\"}\n", NULL);
}

static bool is_checked(const char *text)
{
    const char *check = g_strrstr(text, CHECK);
    g_autofree char *sum = check ? checksum(text, check - text) : NULL;
    return sum && g_str_has_prefix(check + strlen(CHECK), sum);
}

/* NULL unless it has all that rounds are chosen by. */
static json_t *parse(const char *text, const char *id)
{
    auto_json record = json_loads(text, 0, NULL);
    for (const char **key = (const char *[]){"started", "watch", "kind", "name", "build", NULL}; *key; key++)
        if (!json_is_string(json_object_get(record, *key)))
            return NULL;
    json_object_del(record, "type");
    json_object_del(record, "check");
    return g_str_equal(json_member_text(record, "id"), id) ? json_incref(record) : NULL;
}

static void take_header(json_t *record, const json_t *header)
{
    const char *target = json_member_text(header, "target"), *pid = strstr(target, " (pid ");
    g_autofree char *name = g_strndup(target, pid ? (size_t)(pid - target) : strlen(target));
    json_object_update_new(
        record,
        json_pack("{ss ss ss ss+ sI}", "started", json_member_text(header, "started"), "kind", "comm", "name",
                  name, "target", "comm ", name, "duration_ns",
                  (json_int_t)json_member_integer(json_object_get(header, "options"), "duration_ns")));
}

/* The copy in a profile, or else what its other lines tell. */
static json_t *recover(const char *path, const char *id)
{
    json_t *builds = json_array();
    json_t *record = json_pack("{ss si ss si si so}", "id", id, "uid", 0, "started", "", "duration_ns", 0,
                               "elapsed_ns", 0, "builds", builds);
    FILE *file = fopen(path, "re");
    g_autofree char *line = NULL;
    for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
        auto_json entry = g_str_has_prefix(line, "{\"type\":\"slice\"") ? NULL : json_loads(line, 0, NULL);
        json_t *copy = json_has_type(entry, "round") && is_checked(line) ? parse(line, id) : NULL;
        if (copy) {
            json_decref(record);
            record = copy;
            break;
        }
        if (json_has_type(entry, "header"))
            take_header(record, entry);
        if (json_has_type(entry, "module") && json_member_true(entry, "in_scope"))
            json_array_append_new(builds, json_string(json_member_text(entry, "build_id")));
        if (json_has_type(entry, "end") && g_str_equal(json_member_text(entry, "state"), "finished"))
            json_object_update_new(record, json_pack("{ss sI}", "state", "finished", "elapsed_ns",
                                                     (json_int_t)json_member_integer(entry, "elapsed_ns")));
    }
    if (file)
        fclose(file);
    json_object_set_new(record, "recovered", json_true());
    return record;
}

json_t *record_read(const char *folder, const char *id)
{
    g_autofree char *path = g_strconcat(folder, "/", id, ".json", NULL), *text = NULL;
    g_autofree char *profile = g_strconcat(path, "l", NULL);
    auto_json stored = g_file_get_contents(path, &text, NULL, NULL) ? parse(text, id) : NULL;
    /* Records were once written without a checksum or a clock. */
    if (stored && (is_checked(text) || !(strstr(text, CHECK) || json_object_get(stored, "clock_ns"))))
        return json_incref(stored);
    auto_json recovered = recover(profile, id);
    if (stored && !json_object_get(recovered, "watch"))
        return json_incref(stored);
    if (!json_object_get(recovered, "state") && !g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    json_object_set_new(recovered, "state", json_string("finished"));
    return json_incref(recovered);
}
