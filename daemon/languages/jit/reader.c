#include "daemon/languages/jit/reader.h"

#include "daemon/languages/jit/feed.h"

/* How long a runtime may take to write its file: once it is there, and once it has generated code. */
#define START_NS (3 * NS_PER_S)
#define WRITE_NS (200 * NS_PER_MS)
#define REOPEN_NS (100 * NS_PER_MS)

struct jit {
    struct feed *feed; /* or NULL */
    char *path;
    bool usable;
    int64_t patience_ns, updated_ns, opened_ns;
};

struct jit *jit_new(void)
{
    struct jit *jit = g_new0(struct jit, 1);
    jit->patience_ns = now_ns() + START_NS;
    return jit;
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    feed_free(jit->feed);
    g_free(jit->path);
    g_free(jit);
}

/* A runtime maps its jitdump as if it were code, so that profilers find it. A fork has its parent's too. */
static char *path_of(const struct remote *remote)
{
    const char *found = NULL;
    g_autofree char *own = g_strdup_printf("/jit-%d.dump", remote->inner_pid);
    array_foreach(const struct remote_mapping, mapping, remote->mappings)
        if (!mapping->module && mapping->path[0] && (!found || g_str_has_suffix(mapping->path, own)))
            found = mapping->path;
    return found ? g_strdup(found) : g_strdup_printf("/tmp/perf-%d.map", remote->inner_pid);
}

static bool is_generated(const struct remote *remote, uint64_t start, uint64_t size)
{
    array_foreach(const struct remote_mapping, mapping, remote->mappings)
        if (!mapping->module && start < mapping->end && start + size > mapping->start)
            return true;
    return false;
}

/* Perf maps are never removed, so one may be left from an earlier process with the same pid. */
static bool is_about(const struct codes *codes, const struct remote *remote)
{
    for (guint i = codes->all->len; i--;) {
        const struct code *code = codes->all->pdata[i];
        if (is_generated(remote, code->start, code->size))
            return true;
    }
    return false;
}

static int reopen(struct jit *jit, const struct remote *remote)
{
    jit->opened_ns = now_ns();
    int fd = remote->open_file(remote, jit->path);
    if (fd < 0)
        return fd;
    feed_free(jit->feed);
    jit->feed = feed_new(fd, g_str_has_suffix(jit->path, ".dump") ? jitdump_parse : perf_map_parse);
    return feed_update(jit->feed);
}

static int update(struct jit *jit, const struct remote *remote)
{
    jit->updated_ns = now_ns();
    int r = jit->feed ? feed_update(jit->feed) : reopen(jit, remote);
    /* The runtime may still be writing to the file that was removed. */
    if (r == -ESTALE && jit->updated_ns - jit->opened_ns > REOPEN_NS)
        reopen(jit, remote);
    jit->usable = r == 0 || r == -ESTALE;
    return jit->usable ? 0 : r;
}

static int refuse(const struct jit *jit, int code, struct error *error)
{
    switch (code) {
    case -EPERM:
    case -EACCES:
        return error_set(error, -EPERM, "%s does not belong to its user", jit->path);
    case -EFBIG:
        return error_set(error, code, "%s has more than %d MB or %d entries", jit->path, FEED_MOST_MB,
                         CODES_MOST);
    case -EBADMSG:
        return error_set(error, code, "%s is damaged, or no jitdump", jit->path);
    case -ENOENT:
        return error_set(error, -ENODATA, "it writes no jitdump, and %s does not exist", jit->path);
    default:
        return error_set(error, -ENODATA, "%s lists none of its code", jit->path);
    }
}

int jit_attach(struct jit *jit, const struct remote *remote, struct error *error)
{
    g_autofree char *before = jit->path;
    jit->path = path_of(remote);
    if (g_strcmp0(before, jit->path) != 0)
        g_clear_pointer(&jit->feed, feed_free);
    int r = update(jit, remote);
    if (r == 0 && is_about(feed_codes(jit->feed), remote))
        return 0;
    if (is_generated(remote, 0, UINT64_MAX))
        jit->patience_ns = MIN(jit->patience_ns, now_ns() + WRITE_NS);
    r = refuse(jit, r, error);
    return r == -ENODATA && now_ns() < jit->patience_ns ? -EAGAIN : r;
}

bool jit_describe(struct jit *jit, const struct remote *remote, uint64_t address, int64_t time_ns,
                  jit_tidy_fn *tidy, GArray *places)
{
    if (time_ns >= jit->updated_ns)
        update(jit, remote);
    const struct code *code = jit->usable ? codes_find(feed_codes(jit->feed), address, time_ns) : NULL;
    if (!code)
        return false;
    const struct code_line *first = code_first_line(code), *line = code_line_at(code, address);
    g_autofree char *name = g_strdup(code->name);
    struct managed_place place = {PLACE_OWN, name, first ? first->file : NULL, line ? line->line : 0,
                                  .decl_line = first ? first->line : 0};
    if (!tidy || tidy(name, &place))
        places_add(places, place);
    g_free((char *)place.full_name);
    return true;
}
