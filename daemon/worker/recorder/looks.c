#include "daemon/worker/recorder/looks.h"

#include "base/child.h"
#include "base/cpu.h"
#include "daemon/languages/protocol.h"
#include "daemon/worker/recorder/goroutines.h"

#include <unistd.h>

#define PAGE_BYTES 4096
#define SHARE 0.005 /* of a CPU */
#define LEAST_APART_NS (10 * NS_PER_MS)
#define MOST_APART_NS NS_PER_S
#define NONE_APART_NS (200 * NS_PER_MS) /* while no process has tasks */
#define STARTING_NS (50 * NS_PER_MS)    /* a younger process may have no list yet */

void looks_init(struct looks *looks, struct paths *paths)
{
    *looks =
        (struct looks){.paths = paths,
                       .goroutines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)goroutines_free),
                       .key = {g_random_int(), g_random_int(), g_random_int(), g_random_int()}};
}

void looks_clear(struct looks *looks)
{
    g_hash_table_unref(looks->goroutines);
    g_queue_clear_full(&looks->unwritten, (GDestroyNotify)json_decref);
}

void looks_note_sample(struct looks *looks, const struct sample_record *record)
{
    const struct process *process =
        targets_find(&looks->paths->locations->session->targets, (pid_t)record->head.pid);
    struct goroutines *goroutines =
        process && process->space
            ? g_hash_table_lookup(looks->goroutines, GUINT_TO_POINTER(process->space->id))
            : NULL;
    if (goroutines)
        goroutines_follow(goroutines, record->goroutine);
}

static bool see_goroutines(struct looks *looks, const struct process *process, GArray *sightings)
{
    void *key = GUINT_TO_POINTER(process->space->id);
    if (process->born_ns && now_ns() - process->born_ns < STARTING_NS)
        return false;
    if (!g_hash_table_contains(looks->goroutines, key))
        g_hash_table_insert(looks->goroutines, key, goroutines_find(process));
    struct goroutines *goroutines = g_hash_table_lookup(looks->goroutines, key);
    return goroutines && goroutines_see(goroutines, process->pid, looks->paths, sightings);
}

static bool see_managed(struct looks *looks, const struct process *process, GArray *sightings)
{
    g_autoptr(GVariant) tasks = process->runtime ? runtime_tasks(process->runtime, process->space) : NULL;
    for (gsize i = 0; tasks && i < MIN(g_variant_n_children(tasks), TASKS_PER_LOOK); i++) {
        struct sighting sighting;
        g_autoptr(GVariant) words = NULL;
        g_variant_get_child(tasks, i, "(ydt@at)", &sighting.state, &sighting.weight, &sighting.object,
                            &words);
        gsize depth;
        const uint64_t *frames = g_variant_get_fixed_array(words, &depth, sizeof(*frames));
        sighting.path = paths_add_parked(looks->paths, process->pid, frames, depth, false);
        if (sighting.path && sighting.weight >= 1 && sighting.weight <= UINT32_MAX &&
            g_ascii_islower(sighting.state))
            g_array_append_val(sightings, sighting);
    }
    return tasks;
}

uint32_t looks_disguise(const struct looks *looks, pid_t pid, uint64_t object)
{
    uint64_t page[] = {(uint64_t)pid, object / PAGE_BYTES};
    uint32_t digest[8];
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)looks->key, sizeof(looks->key));
    g_checksum_update(sum, (const guchar *)page, sizeof(page));
    g_checksum_get_digest(sum, (guint8 *)digest, &(gsize){sizeof(digest)});
    return page[1] ? digest[0] + (uint32_t)(object % PAGE_BYTES) : 0;
}

/* One for each run of equal weights, and one even if nothing was parked. */
static void add_records(struct looks *looks, pid_t pid, const GArray *sightings)
{
    const struct sighting *all = (const void *)sightings->data;
    guint at = 0;
    do {
        double weight = sightings->len ? all[at].weight : 1;
        json_t *paths = json_array(), *objects = json_array();
        g_autoptr(GString) states = g_string_new(NULL);
        for (; at < sightings->len && all[at].weight == weight; at++) {
            json_array_append_new(paths, json_integer(all[at].path));
            json_array_append_new(objects, json_integer(looks_disguise(looks, pid, all[at].object)));
            g_string_append_c(states, all[at].state);
        }
        g_queue_push_tail(&looks->unwritten, json_pack("{ss sI sf so so ss}", "type", "parked", "look",
                                                       (json_int_t)looks->count, "weight", weight, "paths",
                                                       paths, "objects", objects, "states", states->str));
    } while (at < sightings->len);
}

static void add_timers(struct looks *looks, const GArray *sightings)
{
    json_t *rows = json_array();
    array_foreach(const struct sighting, sighting, sightings)
        json_array_append_new(rows, json_pack("[ifI]", sighting->path, sighting->weight,
                                              (json_int_t)(uint32_t)sighting->object));
    looks->timed_ns = sightings->len ? now_ns() : looks->timed_ns;
    if (looks->timed_ns)
        g_queue_push_tail(&looks->unwritten, json_pack("{ss sI sO}", "type", "timers", "look",
                                                       (json_int_t)looks->timer_count, "timers", rows));
    json_decref(rows);
}

static int64_t used_ns(const struct targets *targets)
{
    const struct child *reader = targets->runtimes.child;
    return cpu_used_by_ns(getpid()) + (reader ? cpu_used_by_ns(reader->pid) : 0);
}

int64_t looks_take(struct looks *looks)
{
    int64_t start_ns = now_ns();
    if (start_ns < looks->due_ns)
        return looks->due_ns;
    struct targets *targets = &looks->paths->locations->session->targets;
    int64_t before_ns = used_ns(targets);
    bool any = false;
    guint searched = g_hash_table_size(looks->goroutines);
    TARGETS_FOR_EACH(targets, process) {
        g_autoptr(GArray) sightings = g_array_new(false, false, sizeof(struct sighting));
        if (process->role != ROLE_TARGET || !process->space ||
            !(see_goroutines(looks, process, sightings) || see_managed(looks, process, sightings)))
            continue;
        bool timers = process->runtime && process->runtime->language->reader &&
                      process->runtime->language->reader->sees_timers;
        if (timers)
            add_timers(looks, sightings);
        else
            add_records(looks, process->pid, sightings);
        any |= !timers;
    }
    /* Finding the lists, and the first names, are paid for only once. */
    bool usual = looks->due_ns && (looks->count || !any) && searched == g_hash_table_size(looks->goroutines);
    double earned_ns = usual ? (double)(used_ns(targets) - before_ns) / SHARE : 0;
    looks->count += any;
    looks->timer_count += looks->timed_ns != 0;
    any |= looks->timed_ns && start_ns - looks->timed_ns < MOST_APART_NS;
    double apart_ns = CLAMP(earned_ns, any ? LEAST_APART_NS : NONE_APART_NS, MOST_APART_NS);
    return looks->due_ns = start_ns + (int64_t)(apart_ns * g_random_double_range(0.5, 1.5));
}

json_t *looks_record(struct looks *looks)
{
    return g_queue_pop_head(&looks->unwritten);
}
