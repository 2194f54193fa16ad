#include "daemon/control/watch/shelf.h"

#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD ".json"
#define PROFILE ".jsonl"

static char *path_of(const struct shelf *shelf, const char *id, const char *suffix)
{
    return g_strconcat(shelf->store.path, "/", id, suffix, NULL);
}

static int64_t bytes_of(const struct shelf *shelf, const char *id, const char *suffix)
{
    g_autofree char *path = path_of(shelf, id, suffix);
    struct stat file;
    return stat(path, &file) == 0 ? MAX(file.st_size, file.st_blocks * S_BLKSIZE) : 0;
}

static void list(struct shelf *shelf, const json_t *record)
{
    const char *id = json_member_text(record, "id");
    int64_t bytes = bytes_of(shelf, id, PROFILE) + bytes_of(shelf, id, RECORD);
    json_t *entry = json_copy((json_t *)record);
    json_object_del(entry, "digest");
    json_object_set_new(entry, "bytes", json_integer(bytes));
    json_array_append_new(shelf->rounds, entry);
    shelf->bytes += bytes;
}

json_t *shelf_read(const struct shelf *shelf, const char *id)
{
    g_autofree char *path = path_of(shelf, id, RECORD);
    auto_json record = json_load_file(path, 0, NULL);
    return g_str_equal(json_member_text(record, "id"), id) ? json_incref(record) : NULL;
}

static int by_start(const void *a, const void *b)
{
    return strcmp(json_member_text(*(json_t *const *)a, "started"),
                  json_member_text(*(json_t *const *)b, "started"));
}

int shelf_open(struct shelf *shelf, const char *path, struct shelf_limits limits, struct error *error)
{
    int r = store_open(&shelf->store, path, SHELF_MAX_ROUNDS, error);
    if (r < 0)
        return r;
    shelf->limits = limits;
    shelf->rounds = json_array();
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *id = g_strndup(name, STORE_ID_LENGTH);
        if (!g_str_equal(name + strlen(id), PROFILE))
            continue;
        json_t *record = shelf_read(shelf, id);
        json_object_del(record, "digest");
        if (record)
            g_ptr_array_add(records, record);
        else
            shelf_drop(shelf, id);
    }
    g_ptr_array_sort(records, by_start);
    for (guint i = 0; i < records->len; i++)
        list(shelf, records->pdata[i]);
    return 0;
}

void shelf_close(struct shelf *shelf)
{
    store_close(&shelf->store);
    json_decref(shelf->rounds);
    *shelf = (struct shelf){0};
}

static int no_room(const struct shelf *shelf, int code, struct error *error)
{
    return error_set(error, code, "cannot store it in %s: %s; make room there", shelf->store.path,
                     g_strerror(-code));
}

int shelf_begin(const struct shelf *shelf, json_t *record, struct error *error)
{
    g_autofree char *id = store_new_id(&shelf->store);
    g_autofree char *path = path_of(shelf, id, PROFILE);
    json_object_set_new(record, "id", json_string(id));
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 ? no_room(shelf, -errno, error) : fd;
}

/* A record that is torn does not parse, and so was never finished. */
int shelf_keep(struct shelf *shelf, const json_t *record, struct error *error)
{
    g_autofree char *path = path_of(shelf, json_member_text(record, "id"), RECORD);
    g_autofree char *text = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(9));
    int r = file_save(path, text, strlen(text), FILE_OWN(0600));
    if (r < 0)
        return no_room(shelf, r, error);
    list(shelf, record);
    return 0;
}

/* The record goes first, since only a profile without one is cleared away later. */
void shelf_drop(const struct shelf *shelf, const char *id)
{
    g_autofree char *record = path_of(shelf, id, RECORD);
    g_autofree char *profile = path_of(shelf, id, PROFILE);
    unlink(record);
    unlink(profile);
}

int64_t shelf_age_ns(const json_t *record)
{
    g_autoptr(GDateTime) started = g_date_time_new_from_iso8601(json_member_text(record, "started"), NULL);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return started ? CLAMP(g_date_time_difference(now, started), 0, INT64_MAX / 2 / NS_PER_US) * NS_PER_US
                   : INT64_MAX / 2;
}

void shelf_trim(struct shelf *shelf, int64_t more_bytes)
{
    for (const json_t *oldest; (oldest = json_array_get(shelf->rounds, 0));) {
        if (shelf->bytes + more_bytes <= shelf->limits.bytes &&
            shelf_age_ns(oldest) <= shelf->limits.age_ns &&
            json_array_size(shelf->rounds) <= SHELF_MAX_ROUNDS)
            return;
        shelf_drop(shelf, json_member_text(oldest, "id"));
        shelf->bytes -= json_member_integer(oldest, "bytes");
        json_array_remove(shelf->rounds, 0);
    }
}

json_t *shelf_find(const struct shelf *shelf, const char *id)
{
    for (size_t i = 0; i < json_array_size(shelf->rounds); i++)
        if (g_str_equal(json_member_text(json_array_get(shelf->rounds, i), "id"), id))
            return json_array_get(shelf->rounds, i);
    return NULL;
}
