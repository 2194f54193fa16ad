#include "daemon/control/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD ".json"
#define PROFILE ".jsonl"
#define RECORD_BYTES 4096 /* set aside at the start, for the reason of a failure among others */

int store_open(struct store *store, const char *path, unsigned max_stored, struct error *error)
{
    auto_fd fd = g_mkdir_with_parents(path, 0700) < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, -errno, "cannot use %s: %s; choose another --state-dir", path,
                         g_strerror(errno));
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        return error_set(error, -EBUSY, "another causald uses %s; stop it, or choose another --state-dir",
                         path);
    *store = (struct store){.path = g_strdup(path), .fd = fd_steal(&fd), .max_stored = max_stored};
    return 0;
}

void store_close(struct store *store)
{
    if (store->path)
        fd_close(&store->fd);
    g_free(g_steal_pointer(&store->path));
}

static int open_file(const struct store *store, const char *id, const char *suffix, int flags)
{
    if (strlen(id) != STORE_ID_LENGTH || strspn(id, "0123456789abcdef") != STORE_ID_LENGTH)
        return -ENOENT;
    g_autofree char *name = g_strconcat(id, suffix, NULL);
    int fd = openat(store->fd, name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
    return fd < 0 ? -errno : fd;
}

char *store_new_id(const struct store *store)
{
    for (;;) {
        g_autofree char *id = g_strdup_printf("%0*x", STORE_ID_LENGTH, g_random_int());
        auto_fd existing = open_file(store, id, RECORD, O_PATH);
        if (existing < 0)
            return g_steal_pointer(&id);
    }
}

static int write_record(const struct store *store, const json_t *record, int flags)
{
    auto_fd fd = open_file(store, json_member_text(record, "id"), RECORD, O_WRONLY | flags);
    if (fd < 0)
        return fd;
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    g_autofree char *padded = g_strdup_printf("%-*s\n", RECORD_BYTES - 1, text);
    ssize_t length = strlen(padded), written = write(fd, padded, length);
    return written == length ? 0 : written < 0 ? -errno : -ENOSPC;
}

int store_update(const struct store *store, const json_t *record)
{
    return write_record(store, record, 0);
}

/* A power cut can leave one empty, beside a profile that is whole. */
static json_t *in_place_of_damaged(const char *id)
{
    return json_pack("{ss si ss ss ss si si si si si sn ss}", "id", id, "uid", 0, "state", "interrupted",
                     "started", "", "target", "", "duration_ns", 0, "max_slowdown_pct", 100, "elapsed_ns", 0,
                     "trials", 0, "void_trials", 0, "leader", "reason",
                     "its record is damaged; `causalctl report` shows what its profile holds");
}

json_t *store_read(const struct store *store, const char *id)
{
    auto_fd fd = open_file(store, id, RECORD, O_RDONLY);
    if (fd < 0)
        return NULL;
    char text[4 * RECORD_BYTES];
    ssize_t length = read(fd, text, sizeof(text));
    /* The end of a longer record may stand behind this one. */
    auto_json record = length < 0 ? NULL : json_loadb(text, length, JSON_DISABLE_EOF_CHECK, NULL);
    return g_str_equal(json_member_text(record, "id"), id) ? json_incref(record) : in_place_of_damaged(id);
}

static int by_start(const void *a, const void *b)
{
    return strcmp(json_member_text(*(json_t *const *)a, "started"),
                  json_member_text(*(json_t *const *)b, "started"));
}

json_t *store_list(const struct store *store)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    g_autoptr(GDir) folder = g_dir_open(store->path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *id = g_strndup(name, STORE_ID_LENGTH);
        json_t *record = g_str_equal(name + strlen(id), RECORD) ? store_read(store, id) : NULL;
        if (record)
            g_ptr_array_add(records, record);
    }
    g_ptr_array_sort(records, by_start);
    json_t *list = json_array();
    for (size_t i = 0; i < records->len; i++)
        json_array_append_new(list, records->pdata[i]);
    return list;
}

static int check_room(const struct store *store, int64_t uid, struct error *error)
{
    auto_json list = store_list(store);
    unsigned count = 0;
    int64_t bytes = 0;
    json_foreach(record, list) {
        if (json_member_integer(record, "uid") != uid)
            continue;
        auto_fd profile = open_file(store, json_member_text(record, "id"), PROFILE, O_PATH);
        struct stat file;
        bytes += fstat(profile, &file) == 0 ? file.st_size : 0;
        count++;
    }
    if (count < store->max_stored && bytes < STORE_MAX_USER_BYTES)
        return 0;
    return error_set(error, -EDQUOT,
                     "you are at the limit of %u stored experiments or %d GiB; free some with `causalctl "
                     "experiment remove ID`",
                     store->max_stored, (int)(STORE_MAX_USER_BYTES >> 30));
}

int store_create(const struct store *store, const json_t *record, struct error *error)
{
    const char *id = json_member_text(record, "id");
    int r = check_room(store, json_member_integer(record, "uid"), error);
    if (r < 0)
        return r;
    r = write_record(store, record, O_CREAT | O_EXCL);
    if (r == 0)
        r = open_file(store, id, PROFILE, O_WRONLY | O_APPEND | O_CREAT | O_TRUNC);
    if (r >= 0)
        return r;
    store_remove(store, id, error);
    return error_set(error, r, "cannot store the experiment in %s: %s; make room there", store->path,
                     g_strerror(-r));
}

int store_open_profile(const struct store *store, const char *id, struct error *error)
{
    int fd = open_file(store, id, PROFILE, O_RDONLY);
    return fd >= 0 ? fd : error_set(error, fd, "cannot open the profile of %s: %s", id, g_strerror(-fd));
}

int store_remove(const struct store *store, const char *id, struct error *error)
{
    g_autofree char *profile = g_strconcat(id, PROFILE, NULL);
    g_autofree char *record = g_strconcat(id, RECORD, NULL);
    if ((unlinkat(store->fd, profile, 0) < 0 && errno != ENOENT) || unlinkat(store->fd, record, 0) < 0)
        return error_set(error, -errno, "cannot remove %s from %s: %s", id, store->path, g_strerror(errno));
    return 0;
}
