#include "analysis/waiting.h"

#include "analysis/tasks.h"

#include <math.h>

#define MOST_LOCKS 8
#define MOST_CALLS 100
#define LOCK_ALONE 0.9   /* of the time; else the other waits say more, as the lock is often held for them */
#define CONTENDED_NS 1e6 /* of each second; a lock that is waited for less is not listed */

static const struct profile_path *path_at(const struct forecaster *forecaster, uint32_t index)
{
    return forecaster->paths->pdata[index];
}

static void lock_free(void *data)
{
    struct lock *lock = data;
    subject_free(lock->subject);
    g_clear_pointer(&lock->waiters, g_array_unref);
    g_clear_pointer(&lock->holders, g_array_unref);
    g_free(lock->answers);
    g_free(lock);
}

/* Returns, by path, the number of its lock or 0. Free it. */
static uint32_t *gather_locks(struct waiting *waiting)
{
    const struct forecaster *forecaster = waiting->forecaster;
    uint32_t *lock_of = g_new0(uint32_t, forecaster->paths->len + 1);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < forecaster->paths->len; i++) {
        const struct profile_sleep *sleep = &path_at(forecaster, i)->sleep;
        if (sleep->call != WAIT_LOCK)
            continue;
        void *key = sleep->variable ? (void *)sleep->variable : (void *)sleep->location;
        if (!g_hash_table_contains(numbers, key)) {
            struct lock *lock = g_new(struct lock, 1);
            *lock = (struct lock){.name = sleep->variable, .subject = subject_new(sleep->location)};
            g_ptr_array_add(waiting->locks, lock);
            g_hash_table_insert(numbers, key, GUINT_TO_POINTER(waiting->locks->len));
        }
        lock_of[i] = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        struct lock *lock = waiting->locks->pdata[lock_of[i] - 1];
        subject_add_path(lock->subject, forecaster, i);
        lock->waits += forecaster->waited[i].waits;
        lock->waited_ns += forecaster->waited[i].ns;
    }
    return lock_of;
}

static const char *label_of(const struct profile_path *path)
{
    if (path->sleep.location)
        return path->sleep.location->label;
    for (guint i = 0; i < path->frames->len; i++)
        if (((const struct profile_frame *)path->frames->pdata[i])->in_scope)
            return ((const struct profile_frame *)path->frames->pdata[i])->function;
    return path->frames->len ? ((const struct profile_frame *)path->frames->pdata[0])->function : "[unknown]";
}

static void describe_lock(const struct waiting *waiting, struct lock *lock)
{
    const struct forecaster *forecaster = waiting->forecaster;
    g_autoptr(GHashTable) waiters = sums_new();
    g_autoptr(GHashTable) holders = sums_new();
    for (guint i = 0; i < lock->subject->paths->len; i++) {
        uint32_t index = g_array_index(lock->subject->paths, uint32_t, i);
        lock->waits *= !path_at(forecaster, index)->parked;
        sums_add(waiters, path_at(forecaster, index)->sleep.location->function, forecaster->waited[index].ns);
        for (guint j = 0; path_at(forecaster, index)->parked > 0 && j < forecaster->paths->len; j++)
            if (tasks_hold_for(forecaster->tasks, j, index))
                sums_add(holders, label_of(path_at(forecaster, j)),
                         forecaster->tasks->paths[j].count * forecaster->waited[index].ns);
        if (!waiting->handovers[index].holders)
            continue;
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, waiting->handovers[index].holders);
        for (gpointer path, held_ns; g_hash_table_iter_next(&iterator, &path, &held_ns);)
            sums_add(holders, label_of(path), *(double *)held_ns);
    }
    lock->waiters = sums_shares(waiters);
    lock->holders = sums_shares(holders);
}

COMPARATOR(most_waited_first, struct lock *, ORDER(b->waited_ns, a->waited_ns));

static void keep_contended(struct waiting *waiting)
{
    GPtrArray *locks = waiting->locks;
    g_ptr_array_sort(locks, most_waited_first);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    for (guint i = 0; i < MIN(locks->len, MOST_LOCKS); i++)
        if (((struct lock *)locks->pdata[i])->waited_ns >= CONTENDED_NS)
            g_ptr_array_add(subjects, ((struct lock *)locks->pdata[i])->subject);
    g_ptr_array_set_size(locks, (gint)subjects->len);
    g_autofree struct answer **answers = forecaster_ask_each(waiting->forecaster, subjects, 100);
    for (guint i = 0; i < locks->len; i++) {
        ((struct lock *)locks->pdata[i])->answers = answers[i];
        describe_lock(waiting, locks->pdata[i]);
    }
}

static void add_recorded(struct waiting *waiting)
{
    const struct forecaster *forecaster = waiting->forecaster;
    waiting->handovers = g_new0(struct handover, forecaster->paths->len + 1);
    g_autofree uint32_t *lock_of = gather_locks(waiting);
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        const struct profile_recording *recording = run->run->recording;
        double length_ns = (double)recording_length_ns(recording->model);
        double sample_ns = replayable_facts(run)->busy_cpus * length_ns / fmax(recording->samples, 1);
        handovers_find(run, lock_of + run->first_path, sample_ns, waiting->handovers + run->first_path);
    }
    keep_contended(waiting);
}

struct waiting *waiting_new(const struct profile *profile, const struct forecaster *forecaster)
{
    struct waiting *waiting = g_new(struct waiting, 1);
    *waiting = (struct waiting){forecaster, NULL, g_ptr_array_new_with_free_func(lock_free)};
    if (forecaster)
        add_recorded(waiting);
    GPtrArray *locks = waiting->locks;
    for (guint i = 0, recorded = locks->len; i < MIN(profile->waits.rows->len, MOST_CALLS); i++) {
        const struct profile_wait *calls = profile->waits.rows->pdata[i];
        bool known = false;
        for (guint j = 0; calls->object && j < recorded; j++)
            known |= ((struct lock *)locks->pdata[j])->name == calls->object;
        if (!known)
            g_ptr_array_add(locks,
                            g_memdup2(&(struct lock){calls->object, .calls = calls}, sizeof(struct lock)));
    }
    return waiting;
}

void waiting_free(struct waiting *waiting)
{
    for (guint i = 0; waiting->forecaster && i < waiting->forecaster->paths->len; i++)
        handover_clear(&waiting->handovers[i]);
    g_free(waiting->handovers);
    g_ptr_array_unref(waiting->locks);
    g_free(waiting);
}

static const char *object_of(const struct profile_sleep *sleep)
{
    return sleep->call == WAIT_LOCK ? sleep->variable : sleep->awaited;
}

static const char *peer_of(const struct waiting *waiting, uint32_t index)
{
    if (!waiting->handovers[index].wakers)
        return NULL;
    g_autoptr(GArray) shares = sums_shares(waiting->handovers[index].wakers);
    return shares->len ? g_array_index(shares, struct portion, 0).key : NULL;
}

struct wait_summary waiting_summary(const struct waiting *waiting, const struct subject *subject)
{
    const struct forecaster *forecaster = waiting->forecaster;
    const uint32_t *paths = (const uint32_t *)(void *)subject->paths->data;
    struct wait_summary summary = {0};
    double lock_ns = 0;
    bool looked = false; /* which does not count the waits */
    for (guint i = 0; i < subject->paths->len; i++) {
        summary.waits += forecaster->waited[paths[i]].waits;
        summary.waited_ns += forecaster->waited[paths[i]].ns;
        looked |= path_at(forecaster, paths[i])->parked > 0 && forecaster->waited[paths[i]].ns > 0;
        lock_ns +=
            path_at(forecaster, paths[i])->sleep.call == WAIT_LOCK ? forecaster->waited[paths[i]].ns : 0;
    }
    summary.waits *= !looked;
    bool of_locks = lock_ns > LOCK_ALONE * summary.waited_ns;
    summary.lock_share = of_locks || lock_ns == 0 ? 0 : 100 * lock_ns / summary.waited_ns;
    g_autoptr(GHashTable) objects = sums_new();
    for (guint i = 0; i < subject->paths->len; i++) {
        const struct profile_sleep *sleep = &path_at(forecaster, paths[i])->sleep;
        if ((sleep->call == WAIT_LOCK) == of_locks)
            sums_add(objects, object_of(sleep), forecaster->waited[paths[i]].ns);
    }
    g_autoptr(GArray) shares = sums_shares(objects);
    double most_ns = 0;
    for (guint i = 0; shares->len && i < subject->paths->len; i++) {
        const struct profile_sleep *sleep = &path_at(forecaster, paths[i])->sleep;
        if ((sleep->call == WAIT_LOCK) != of_locks ||
            object_of(sleep) != g_array_index(shares, struct portion, 0).key ||
            forecaster->waited[paths[i]].ns <= most_ns)
            continue;
        most_ns = forecaster->waited[paths[i]].ns;
        summary.sleep = sleep;
        summary.share = g_array_index(shares, struct portion, 0).percent;
        summary.peer = forecaster->waited[paths[i]].by_peer ? peer_of(waiting, paths[i]) : NULL;
    }
    return summary;
}
