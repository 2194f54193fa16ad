/* A wait is named after its function, and two tiers may each have a `handle`, or a GIL. Those are different
 * things to change, so each gets a location of its own, unless they run the very same code. */
#include "analysis/served.h"

#include "base/json.h"
#include "model/graph/stages.h"
#include "profile/reader.h"

enum mark {
    MARK_THREADS,
    MARK_ADDRESS,
    MARK_HOST,
    MARKS,
};

/* One wait in one tier. */
struct branch {
    const struct profile_location *whole;
    const char *marks[MARKS];
    uint32_t like; /* an earlier one that ran the same code, or itself */
};

struct splitter {
    const struct forecaster *forecaster;
    GHashTable *numbers, *by_frames; /* the second has branches, plus 1 */
    TABLE(struct branch) branches;
    uint32_t *branch_of; /* by path, plus 1 */
};

static struct branch *first_like(const struct splitter *splitter, uint32_t index)
{
    while (splitter->branches.rows[index].like != index)
        index = splitter->branches.rows[index].like;
    return &splitter->branches.rows[index];
}

static void note_wait(struct splitter *splitter, guint site, uint32_t pool, uint32_t stack)
{
    const struct replayable *run = forecaster_run(splitter->forecaster, site);
    const struct profile_recording *recording = run->run->recording;
    const struct profile_path *path = recording->paths->pdata[stack - 1];
    const struct pool *facts = &run->graph->visits.pools.rows[pool];
    if (!path->sleep.location)
        return;
    const char *address = recording->addresses->pdata[facts->address - 1];
    const char *host = run->run->joined ? json_member_text(run->run->header, "host") : "";
    g_autofree char *tier = g_strconcat(host, " ", address, NULL);
    struct branch *branch = pair_row(&splitter->branches, splitter->numbers, path->sleep.location->index,
                                     g_quark_from_string(tier));
    uint32_t index = branch - splitter->branches.rows;
    if (!branch->whole)
        *branch = (struct branch){
            path->sleep.location, {recording->thread_names->pdata[facts->thread - 1], address, host}, index};
    splitter->branch_of[run->first_path + stack - 1] = index + 1;
    g_autoptr(GBytes) frames = g_bytes_new(path->frames->pdata, path->frames->len * sizeof(void *));
    uint32_t same = GPOINTER_TO_UINT(g_hash_table_lookup(splitter->by_frames, frames));
    if (same && splitter->branches.rows[same - 1].whole == path->sleep.location) {
        uint32_t one = first_like(splitter, index)->like, other = first_like(splitter, same - 1)->like;
        splitter->branches.rows[MAX(one, other)].like = MIN(one, other);
    }
    g_hash_table_insert(splitter->by_frames, g_steal_pointer(&frames), GUINT_TO_POINTER(index + 1));
}

static void note_waits(struct splitter *splitter, guint site)
{
    const struct visits *visits = &forecaster_run(splitter->forecaster, site)->graph->visits;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    table_foreach(visit, &visits->visits) {
        for (uint32_t i = 0; i < visit->leg_count + visit->call_count; i++) {
            const struct call *call =
                i < visit->leg_count ? NULL : &visits->calls.rows[visit->first_call + i - visit->leg_count];
            const struct visit_leg *leg = &visits->legs.rows[visit->first_leg + (call ? call->send_leg : i)];
            uint32_t stack = call ? call->stack : leg->stack;
            if (stack && g_hash_table_add(seen, pair_key(leg->pool, stack)))
                note_wait(splitter, site, leg->pool, stack);
        }
    }
}

/* The first mark that no other branch of its wait has; NULL if there is no other. */
static const char *telling_mark(const struct splitter *splitter, const struct branch *branch)
{
    bool shared[MARKS] = {0}, alone = true;
    table_foreach(other, &splitter->branches) {
        if (other == branch || other->whole != branch->whole ||
            other != &splitter->branches.rows[other->like])
            continue;
        alone = false;
        for (int i = 0; i < MARKS; i++)
            shared[i] |= !branch->marks[i] || !g_strcmp0(branch->marks[i], other->marks[i]);
    }
    return alone ? NULL
                 : branch->marks[!shared[MARK_THREADS]   ? MARK_THREADS
                                 : !shared[MARK_ADDRESS] ? MARK_ADDRESS
                                                         : MARK_HOST];
}

void tiers_split_waits(const struct forecaster *forecaster)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_frames =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autofree uint32_t *branch_of = g_new0(uint32_t, forecaster->paths->len + 1);
    struct splitter splitter = {forecaster, numbers, by_frames, .branch_of = branch_of};
    table_fill(&splitter.branches, 0);
    for (guint i = 0; i < forecaster->runs->len; i++)
        note_waits(&splitter, i);
    for (guint i = 0, at; i < forecaster->paths->len; i++) {
        const struct branch *branch = branch_of[i] ? first_like(&splitter, branch_of[i] - 1) : NULL;
        const char *mark = branch ? telling_mark(&splitter, branch) : NULL;
        if (!mark)
            continue;
        g_autofree char *name = g_strdup_printf("%s (%s)", branch->whole->name, mark);
        struct profile_location like = *branch->whole;
        like.name = name;
        struct profile_location *own = profile_location(forecaster->profile, &like);
        struct profile_path *path = forecaster->paths->pdata[i];
        own->whole = branch->whole;
        path->sleep.location = own;
        if (g_ptr_array_find(path->locations, branch->whole, &at))
            path->locations->pdata[at] = own;
    }
    free(splitter.branches.rows);
}
