/* A nap gets shorter, but for the time that waking takes. A reply comes sooner because its sender's part in
 * it is faster. A wait for another thread of the target ends early, whatever that thread is doing. */
#include "model/graph/waits.h"

#include <math.h>

struct spots spots_find(GArray *scenes, const struct cast *cast)
{
    const GArray *sorts = cast->shares.sorts;
    struct spots spots = {g_new0(struct spot, sorts->len), g_new(uint32_t, sorts->len), 0};
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sorts->len; i++) {
        const struct sort_key *key = &g_array_index(sorts, struct sort, i).key;
        if (!g_hash_table_contains(known, pair_key(key->kind, key->to)))
            g_hash_table_insert(known, pair_key(key->kind, key->to), GUINT_TO_POINTER(spots.count++));
        spots.of_sort[i] = GPOINTER_TO_UINT(g_hash_table_lookup(known, pair_key(key->kind, key->to)));
    }
    /* The second round serves those that come before their spot's first stack. */
    for (guint i = 0; i < 2 * scenes->len; i++) {
        struct scene *scene = &g_array_index(scenes, struct scene, i % scenes->len);
        for (uint32_t j = 0; j < scene->script.step_count; j++) {
            struct step_facts *facts = &scene->facts[j];
            if (!facts->slept)
                continue;
            struct spot *spot = &spots.all[spots.of_sort[scene->script.steps[j].sort]];
            spot->stack = facts->stack = facts->stack ?: spot->stack;
            spot->sleeps += i < scenes->len;
        }
    }
    return spots;
}

struct tally {
    double idle_ns, lock_ns;
};

struct finder {
    struct scene *scene;
    const struct recording *recording;
    const struct spots *spots;
    uint32_t *before;     /* by step, the last of its strand */
    float *retried_ns;    /* by strand, the naps that it has begun a wait for a lock with */
    bool *claimed;        /* by step: it is a part of some reply */
    GHashTable *sleepers; /* the strands and spots of waits for other threads of the target */
};

static void shorten(struct scene *scene, uint32_t step, uint32_t stack, bool runs, double sleep_ns)
{
    g_array_append_val(scene->shortenings,
                       ((struct shortening){step, stack, (float)fmax(sleep_ns, 0), runs, 0}));
}

static bool is_nap(const struct finder *finder, uint32_t index)
{
    return finder->scene->script.steps[index].action == STEP_NAP;
}

/* When the thread last handed something over before this sleep, or else when it fell asleep. */
static int64_t asked_at(const struct finder *finder, uint32_t index)
{
    const struct step_facts *facts = finder->scene->facts;
    for (uint32_t i = finder->before[index]; i != NO_STEP && !facts[i].slept; i = finder->before[i])
        if (finder->scene->script.steps[i].action == STEP_EMIT)
            return facts[i].at_ns;
    return facts[index].at_ns - (int64_t)facts[index].slept_ns;
}

/* Goes back from the reply to the request, through whichever threads the sender waited for. */
static void claim_reply(struct finder *finder, uint32_t wait)
{
    struct scene *scene = finder->scene;
    const struct step_facts *waiter = &scene->facts[wait];
    int64_t asked_ns = asked_at(finder, wait);
    bool replies = !wait_call_takes_work(wait_call_at(finder->recording, waiter->stack));
    for (uint32_t i = scene->script.steps[wait].link; i != NO_STEP && !finder->claimed[i];) {
        struct step_facts *facts = &scene->facts[i];
        if (facts->at_ns <= asked_ns || facts->strand == waiter->strand)
            return;
        finder->claimed[i] = true;
        facts->replying = replies;
        double slept_since_ns = (double)(facts->at_ns - asked_ns) - facts->slept_ns;
        shorten(scene, i, waiter->stack, slept_since_ns > 0,
                is_nap(finder, i) ? facts->ended_ns + fmin(slept_since_ns, 0) : 0);
        i = facts->slept && scene->script.steps[i].action == STEP_WAIT ? scene->script.steps[i].link
                                                                       : finder->before[i];
    }
}

static bool waits_for_thread(const struct finder *finder, uint32_t index)
{
    const struct step *step = &finder->scene->script.steps[index];
    const struct step_facts *facts = &finder->scene->facts[index];
    return facts->slept && facts->end == ENDED_BY_THREAD && step->action == STEP_WAIT && !step->message;
}

static bool is_lock(const struct finder *finder, uint32_t index, enum wait_call call)
{
    const struct step *step = &finder->scene->script.steps[index];
    return call == WAIT_LOCK ||
           (call != WAIT_BARRIER && waits_for_thread(finder, index) &&
            g_hash_table_contains(finder->sleepers, pair_key(finder->scene->facts[step->link].strand,
                                                             finder->spots->of_sort[step->sort])));
}

/* A wait for a lock that timed out and began again, as that for Python's GIL does every few milliseconds. */
static bool is_retry(const struct finder *finder, uint32_t index, enum wait_call call)
{
    return call == WAIT_LOCK && finder->scene->script.steps[index].action == STEP_PLAIN;
}

static void shorten_with_retries(struct finder *finder, uint32_t index)
{
    const struct step_facts *facts = &finder->scene->facts[index];
    float retried_ns = finder->retried_ns[facts->strand];
    g_array_append_val(
        finder->scene->shortenings,
        ((struct shortening){index, facts->stack, facts->slept_ns + retried_ns, false, retried_ns}));
}

static bool is_idle(const struct finder *finder, uint32_t index, enum wait_call call)
{
    const struct step_facts *facts = &finder->scene->facts[index];
    if (finder->scene->strands[facts->strand].background ||
        (finder->scene->script.steps[index].action == STEP_PLAIN && !is_retry(finder, index, call)))
        return true;
    if (call == WAIT_FILE || call == WAIT_FAULT || is_lock(finder, index, call))
        return false;
    return facts->end == ENDED_BY_THREAD || wait_call_takes_work(call);
}

static void read_scene(struct finder *finder, struct wait_facts *waits, struct tally *tallies)
{
    struct scene *scene = finder->scene;
    const struct step *steps = scene->script.steps;
    for (uint32_t i = 0; i < scene->script.step_count; i++) {
        const struct step_facts *facts = &scene->facts[i];
        if (!facts->slept || !facts->stack || facts->birth)
            continue;
        enum wait_call call = wait_call_at(finder->recording, facts->stack);
        waits[facts->stack].waits++;
        waits[facts->stack].waited_ns += facts->slept_ns;
        waits[facts->stack].ended_ns[facts->end] += facts->slept_ns;
        tallies[facts->stack].idle_ns += is_idle(finder, i, call) ? facts->slept_ns : 0;
        tallies[facts->stack].lock_ns += is_lock(finder, i, call) ? facts->slept_ns : 0;
        if (is_nap(finder, i))
            shorten(scene, i, facts->stack, false, facts->ended_ns);
        else if (waits_for_thread(finder, i))
            shorten_with_retries(finder, i);
        else if (steps[i].action == STEP_WAIT)
            claim_reply(finder, i);
        float *retried_ns = &finder->retried_ns[facts->strand];
        *retried_ns = is_retry(finder, i, call) ? *retried_ns + facts->slept_ns : 0;
    }
}

static void find_in(struct finder finder, struct wait_facts *waits, struct tally *tallies)
{
    const struct script *script = &finder.scene->script;
    uint32_t *before = finder.before = g_new(uint32_t, script->step_count);
    finder.retried_ns = g_new0(float, script->strand_count);
    finder.claimed = g_new0(bool, script->step_count);
    g_autoptr(GHashTable) sleepers = finder.sleepers = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < script->step_count; i++) {
        const struct step *step = &script->steps[i];
        uint32_t strand = finder.scene->facts[i].strand;
        if (finder.scene->strands[strand].first_step == i)
            before[i] = NO_STEP;
        if (step->next != NO_STEP)
            before[step->next] = i;
        if (waits_for_thread(&finder, i))
            g_hash_table_add(sleepers, pair_key(strand, finder.spots->of_sort[step->sort]));
    }
    finder.scene->shortenings = g_array_new(false, false, sizeof(struct shortening));
    read_scene(&finder, waits, tallies);
    g_free(finder.before);
    g_free(finder.claimed);
    g_free(finder.retried_ns);
}

struct wait_facts *waits_find(GArray *scenes, const struct cast *cast, const struct spots *spots)
{
    guint stacks = cast->recording->stacks->len;
    struct wait_facts *waits = g_new0(struct wait_facts, stacks);
    g_autofree struct tally *tallies = g_new0(struct tally, stacks);
    for (guint i = 0; i < scenes->len; i++)
        find_in((struct finder){.scene = &g_array_index(scenes, struct scene, i),
                                .recording = cast->recording,
                                .spots = spots},
                waits, tallies);
    for (guint i = 0; i < stacks; i++) {
        waits[i].idle = 2 * tallies[i].idle_ns > waits[i].waited_ns;
        waits[i].lock = 2 * tallies[i].lock_ns > waits[i].waited_ns;
    }
    return waits;
}

struct step_change *waits_shorten(const struct scene *scene, const float *saved)
{
    struct step_change *changes = NULL;
    for (guint i = 0; i < scene->shortenings->len; i++) {
        const struct shortening *part = &g_array_index(scene->shortenings, struct shortening, i);
        if (saved[part->stack] <= 0)
            continue;
        changes = changes ?: g_new0(struct step_change, scene->script.step_count);
        struct step_change *change = &changes[part->step];
        if (part->runs)
            change->run_saved = saved[part->stack];
        float sleep_ns =
            scene->facts[part->step].slept_ns + part->retried_ns - saved[part->stack] * part->sleep_ns;
        if (part->sleep_ns > 0 && (!change->timed || sleep_ns < change->sleep_ns))
            *change = (struct step_change){change->run_saved, fmaxf(sleep_ns, 0), true};
    }
    return changes;
}
