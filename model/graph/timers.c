/* Tells two kinds of nap apart. A reply or a pause ends some time after it began, so it keeps its length. An
 * arrival or a deadline comes when it comes, so it keeps its end.
 *
 * Naps are deadlines if their ends are more evenly spaced than their lengths. They are arrivals if their
 * lengths follow no rule, and the thread spends much of its time in them, waiting for work. */
#include "model/graph/waits.h"
#include "model/replay/tunables.h"

#include <math.h>

/* The naps at one spot. */
struct rhythm {
    double naps, timers, replies;
    double cases, period_ns, length_ns;
    double length_change_ns, period_change_ns; /* from each nap to its thread's next */
    bool peer;
};

struct last_nap {
    double end_ns, length_ns, period_ns;
    unsigned seen;
};

static bool is_outside_nap(const struct scene *scene, uint32_t index)
{
    return scene->script.steps[index].action == STEP_NAP && scene->facts[index].end < ENDED_BY_PEER;
}

static void hear(struct rhythm *rhythm, struct last_nap *last, const struct step_facts *facts)
{
    double end_ns = (double)facts->at_ns - facts->slept_ns + facts->ended_ns;
    struct last_nap nap = {end_ns, facts->ended_ns, end_ns - last->end_ns, last->seen + 1};
    rhythm->naps++;
    rhythm->timers += facts->end == ENDED_BY_TIMER;
    rhythm->replies += facts->replying;
    if (last->seen >= 2) {
        rhythm->cases++;
        rhythm->period_ns += nap.period_ns;
        rhythm->length_ns += nap.length_ns;
        rhythm->length_change_ns += fabs(nap.length_ns - last->length_ns);
        rhythm->period_change_ns += fabs(nap.period_ns - last->period_ns);
    }
    *last = nap;
}

static void listen_to(const struct scene *scene, const struct spots *spots, struct rhythm *rhythms)
{
    g_autoptr(GHashTable) lasts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t i = 0; i < scene->script.step_count; i++) {
        if (!is_outside_nap(scene, i))
            continue;
        uint32_t spot = spots->of_sort[scene->script.steps[i].sort], strand = scene->facts[i].strand;
        struct last_nap *last = g_hash_table_lookup(lasts, pair_key(strand, spot));
        if (!last)
            g_hash_table_insert(lasts, pair_key(strand, spot), last = g_new0(struct last_nap, 1));
        rhythms[spot].peer = !scene->strands[strand].candidate;
        hear(&rhythms[spot], last, &scene->facts[i]);
    }
}

static bool keeps_its_end(const struct rhythm *rhythm, const struct spot *spot, enum wait_call call)
{
    if (rhythm->cases < RHYTHM_MIN_CASES || 2 * rhythm->naps < spot->sleeps ||
        2 * rhythm->replies > rhythm->naps || call == WAIT_FILE || call == WAIT_FAULT || call == WAIT_KERNEL)
        return false;
    if (rhythm->period_change_ns < (call == WAIT_DEADLINE ? 1 : RHYTHM_STEADIER) * rhythm->length_change_ns)
        return true;
    bool timer = 2 * rhythm->timers > rhythm->naps;
    bool for_work =
        timer ? call == WAIT_DEADLINE || rhythm->peer : call == WAIT_POLL || call == WAIT_ACCEPTED;
    return for_work && rhythm->length_change_ns > ARRIVAL_SCATTER * rhythm->length_ns &&
           rhythm->length_ns > ARRIVAL_IDLE_SHARE * rhythm->period_ns;
}

bool arrivals_find(GArray *scenes, const struct cast *cast, const struct spots *spots,
                   struct wait_facts *waits)
{
    struct rhythm *rhythms = g_new0(struct rhythm, spots->count);
    for (guint i = 0; i < scenes->len; i++)
        listen_to(&g_array_index(scenes, struct scene, i), spots, rhythms);
    bool found = false;
    for (guint i = 0; i < scenes->len; i++) {
        struct scene *scene = &g_array_index(scenes, struct scene, i);
        for (uint32_t j = 0; j < scene->script.step_count; j++) {
            struct step *step = &scene->script.steps[j];
            const struct step_facts *facts = &scene->facts[j];
            uint32_t spot = spots->of_sort[step->sort];
            if (!is_outside_nap(scene, j) || !keeps_its_end(&rhythms[spot], &spots->all[spot],
                                                            wait_call_at(cast->recording, facts->stack)))
                continue;
            step->action = STEP_DUE;
            step->delay_ns = (float)facts->at_ns;
            waits[facts->stack].idle = true;
            found |= !scene->strands[facts->strand].background;
        }
    }
    g_free(rhythms);
    return found;
}
