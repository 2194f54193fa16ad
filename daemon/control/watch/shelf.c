#include "daemon/control/watch/shelf.h"

#include "base/files.h"
#include "base/order.h"
#include "daemon/control/watch/record.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD ".json"
#define PROFILE ".jsonl"
#define MOST_AGE_NS (INT64_MAX / 2)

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

/* The shelf's own clock, which nobody can set. It runs while the host is up, and after a boot goes on from
 * the newest round. */
static int64_t clock_ns(const struct shelf *shelf)
{
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    return shelf->booted_ns + up.tv_sec * NS_PER_S + up.tv_nsec;
}

static bool is_of_this_boot(const struct shelf *shelf, const json_t *round)
{
    return g_str_equal(json_member_text(round, "boot"), shelf->boot);
}

/* Its age by the date; negative if that has not come, or is none. */
static int64_t dated_ns(const json_t *round)
{
    g_autoptr(GDateTime) started = g_date_time_new_from_iso8601(json_member_text(round, "started"), NULL);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return started ? CLAMP(g_date_time_difference(now, started), -1, MOST_AGE_NS / NS_PER_US) * NS_PER_US
                   : -1;
}

/* Rounds without a time on that clock come first, and age with the first that has one. */
static void set_clock(struct shelf *shelf, const GPtrArray *records)
{
    const json_t *newest = records->len ? records->pdata[records->len - 1] : NULL;
    int64_t newest_ns = json_member_integer(newest, "clock_ns");
    shelf->booted_ns = is_of_this_boot(shelf, newest) ? json_member_integer(newest, "booted_ns") : newest_ns;
    shelf->booted_ns += MAX(newest_ns - clock_ns(shelf), 0);
    int64_t later_ns = clock_ns(shelf);
    for (guint i = records->len; i-- > 0;) {
        later_ns = json_member_integer(records->pdata[i], "clock_ns") ?: later_ns;
        json_object_set_new(records->pdata[i], "clock_ns", json_integer(later_ns));
    }
}

static int oldest_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int64_t first = json_member_integer(a, "clock_ns"), second = json_member_integer(b, "clock_ns");
    return ORDER(first, second)
               ?: json_member_true(b, "undated") - json_member_true(a, "undated")
               ?: strcmp(json_member_text(a, "started"), json_member_text(b, "started"));
}

/* A profile does not tell what it was watched as, but another round of the same binary does. */
static void complete(json_t *record, const GPtrArray *records)
{
    auto_json builds = json_incref(json_object_get(record, "builds"));
    g_auto(GStrv) ids = json_to_strv(builds);
    if (!builds)
        return;
    json_object_del(record, "builds");
    json_object_set_new(record, "build", json_string(ids[0] ?: "unknown"));
    for (guint i = records->len; i-- > 0;) {
        const json_t *other = records->pdata[i];
        if (!json_object_get(other, "watch") ||
            !g_strv_contains((const char *const *)ids, json_member_text(other, "build")))
            continue;
        for (const char **key = (const char *[]){"watch", "kind", "name", "target", "build", NULL}; *key;
             key++)
            json_object_set(record, *key, json_object_get(other, *key));
        return;
    }
}

int shelf_open(struct shelf *shelf, const char *path, struct shelf_limits limits, struct error *error)
{
    int r = store_open(&shelf->store, path, SHELF_MAX_ROUNDS, error);
    if (r < 0)
        return r;
    sd_id128_t boot = SD_ID128_NULL;
    sd_id128_get_boot(&boot);
    sd_id128_to_string(boot, shelf->boot);
    shelf->limits = limits;
    shelf->rounds = json_array();
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (strspn(name, "0123456789abcdef") == STORE_ID_LENGTH &&
            g_strv_contains((const char *[]){RECORD, PROFILE, NULL}, name + STORE_ID_LENGTH))
            g_hash_table_add(ids, g_strndup(name, STORE_ID_LENGTH));
    HASH_FOR_EACH(ids, id, unused) {
        json_t *record = record_read(path, id);
        json_object_del(record, "digest");
        if (record && dated_ns(record) < 0)
            json_object_set_new(record, "undated", json_true());
        if (record)
            g_ptr_array_add(records, record);
        else
            shelf_drop(shelf, id);
    }
    g_ptr_array_sort(records, oldest_first);
    set_clock(shelf, records);
    for (guint i = 0; i < records->len; i++) {
        complete(records->pdata[i], records);
        list(shelf, records->pdata[i]);
    }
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
    json_object_update_new(record,
                           json_pack("{ss sI ss sI}", "id", id, "clock_ns", (json_int_t)clock_ns(shelf),
                                     "boot", shelf->boot, "booted_ns", (json_int_t)shelf->booted_ns));
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 ? no_room(shelf, -errno, error) : fd;
}

int shelf_keep(struct shelf *shelf, const json_t *record, struct error *error)
{
    g_autofree char *path = path_of(shelf, json_member_text(record, "id"), RECORD);
    g_autofree char *profile = path_of(shelf, json_member_text(record, "id"), PROFILE);
    g_autofree char *text = record_format(record);
    auto_fd fd = open(profile, O_WRONLY | O_APPEND | O_CLOEXEC);
    int r =
        fd < 0 || dprintf(fd, "%s", text) < 0 ? -errno : file_save(path, text, strlen(text), FILE_OWN(0600));
    if (r < 0)
        return no_room(shelf, r, error);
    list(shelf, record);
    return 0;
}

void shelf_drop(const struct shelf *shelf, const char *id)
{
    g_autofree char *record = path_of(shelf, id, RECORD);
    g_autofree char *profile = path_of(shelf, id, PROFILE);
    unlink(record);
    unlink(profile);
}

void shelf_remove(struct shelf *shelf, const json_t *round)
{
    size_t index = 0;
    while (json_array_get(shelf->rounds, index) != round)
        index++;
    shelf_drop(shelf, json_member_text(round, "id"));
    shelf->bytes -= json_member_integer(round, "bytes");
    json_array_remove(shelf->rounds, index);
}

static int64_t least_age_ns(const struct shelf *shelf, const json_t *round)
{
    return clock_ns(shelf) - json_member_integer(round, "clock_ns");
}

/* Only the date tells how long the host was down. A round with no other time, and a date that has not come,
 * may be of any age. */
int64_t shelf_age_ns(const struct shelf *shelf, const json_t *round)
{
    if (dated_ns(round) < 0 && !json_object_get(round, "boot"))
        return MOST_AGE_NS;
    return MAX(least_age_ns(shelf, round), is_of_this_boot(shelf, round) ? 0 : dated_ns(round));
}

void shelf_trim(struct shelf *shelf, int64_t more_bytes)
{
    for (const json_t *oldest; (oldest = json_array_get(shelf->rounds, 0)); shelf_remove(shelf, oldest))
        if (shelf->bytes + more_bytes <= shelf->limits.bytes &&
            least_age_ns(shelf, oldest) <= shelf->limits.age_ns &&
            json_array_size(shelf->rounds) <= SHELF_MAX_ROUNDS)
            return;
}

json_t *shelf_find(const struct shelf *shelf, const char *id)
{
    for (size_t i = 0; i < json_array_size(shelf->rounds); i++)
        if (g_str_equal(json_member_text(json_array_get(shelf->rounds, i), "id"), id))
            return json_array_get(shelf->rounds, i);
    return NULL;
}
