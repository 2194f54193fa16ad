/* Decides when the work of a slice counts as done.
 *
 * A *maker* makes progress. A thread that the work drives, such as the other side of a queue, must keep up
 * too. These *pace* their team. A *background* thread goes by the clock or by other business: the rare wait
 * for it keeps its length, since a faster program would meet it no later in the day. */
#include "model/graph/scene.h"
#include "model/replay/forecast.h"
#include "model/replay/tunables.h"

#include <math.h>

struct part {
    bool maker, background, paces;
    double naps, incoming, outgoing;
    double napped_ns, timed_ns, waited_ns;
    double needed_ns; /* makers slept this long until it woke them */
    uint32_t leader;  /* toward the strand that stands for its team */
};

struct troupe {
    double cpu_ns, strands, ties, needed_ns;
    bool makes;
};

struct casting {
    struct scene *scene;
    const struct cast *cast;
    struct part *parts;     /* by strand */
    struct troupe *troupes; /* by kind */
    double progress;        /* of all makers */
    double beat;            /* the number of rounds */
};

static double strand_progress(const struct casting *casting, uint32_t index,
                              const struct recorded_point *point)
{
    const struct strand_facts *strand = &casting->scene->strands[index];
    uint32_t counter = point->counter + point->latency;
    if (point->uncounted)
        return strand->candidate && casting->troupes[strand->kind].makes ? strand->cpu_ns : 0;
    if (casting->scene->slice.probed)
        return strand->progress[counter];
    return strand->cpu_ns * casting->cast->progress[strand->kind * RECORDING_MAX_COUNTERS + counter];
}

static void find_makers(struct casting *casting)
{
    const struct scene *scene = casting->scene;
    const GArray *points = casting->cast->recording->points;
    double cpu_ns = 0, progress = 0;
    for (uint32_t i = 0; i < scene->script.strand_count; i++) {
        struct troupe *troupe = &casting->troupes[scene->strands[i].kind];
        troupe->cpu_ns += scene->strands[i].cpu_ns;
        troupe->strands++;
        cpu_ns += scene->strands[i].candidate ? scene->strands[i].cpu_ns : 0;
    }
    for (uint32_t i = 0; i < scene->script.strand_count; i++) {
        struct troupe *troupe = &casting->troupes[scene->strands[i].kind];
        troupe->makes = troupe->cpu_ns >= MAKER_SHARE * cpu_ns;
        bool works = scene->strands[i].cpu_ns >= MAKER_SHARE * troupe->cpu_ns / troupe->strands;
        for (guint j = 0; j < points->len; j++) {
            const struct recorded_point *point = &g_array_index(points, struct recorded_point, j);
            double made =
                works || (scene->slice.probed && !point->uncounted) ? strand_progress(casting, i, point) : 0;
            casting->parts[i].maker |= made > 0;
            progress += made;
        }
    }
    casting->beat = casting->progress = progress;
}

static void count_ties(struct casting *casting)
{
    const struct scene *scene = casting->scene;
    for (uint32_t i = 0; i < scene->script.strand_count; i++) {
        casting->parts[i] = (struct part){
            .maker = casting->parts[i].maker, .background = casting->parts[i].background, .leader = i};
        struct troupe *troupe = &casting->troupes[scene->strands[i].kind];
        troupe->ties = troupe->needed_ns = 0;
    }
    for (uint32_t i = 0; i < scene->script.step_count; i++) {
        struct step *step = &scene->script.steps[i];
        const struct step_facts *facts = &scene->facts[i];
        struct part *part = &casting->parts[facts->strand];
        uint32_t source = step->action == STEP_WAIT ? scene->facts[step->link].strand : facts->strand;
        if (step->action == STEP_WAIT && casting->parts[source].background && !facts->birth) {
            step->action = facts->slept_ns > 0 ? STEP_NAP : STEP_PLAIN;
            step->delay_ns = facts->slept_ns;
        }
        if (step->action == STEP_NAP) {
            part->naps++;
            part->napped_ns += step->delay_ns;
            part->timed_ns += facts->end == ENDED_BY_TIMER ? step->delay_ns : 0;
        } else if (step->action == STEP_WAIT) {
            part->incoming++;
            part->waited_ns += facts->slept_ns;
            casting->parts[source].outgoing++;
            casting->troupes[scene->strands[facts->strand].kind].ties++;
            casting->troupes[scene->strands[source].kind].ties++;
            casting->troupes[scene->strands[source].kind].needed_ns += part->maker ? facts->slept_ns : 0;
        }
    }
}

static bool is_rare(const struct casting *casting, uint32_t strand)
{
    const struct part *part = &casting->parts[strand];
    const struct strand_facts *facts = &casting->scene->strands[strand];
    bool by_clock = facts->candidate &&
                    part->timed_ns > CLOCK_SHARE * (part->napped_ns + part->waited_ns + facts->cpu_ns);
    const struct troupe *troupe = &casting->troupes[facts->kind];
    /* Where rounds meet, one side waits for the other. If neither does, they only brush, as at a lock, and
     * its hand-overs count no rounds even if the work has no others. */
    bool brushes = by_clock && part->waited_ns + troupe->needed_ns < BRUSH_SHARE * part->timed_ns;
    return troupe->ties * (by_clock ? CLOCK_RARE_TIES : RARE_TIES) <
               (brushes ? casting->progress : casting->beat) ||
           part->incoming + part->outgoing < FEW_TIES;
}

/* Returns whether it found any that were not known. */
static bool find_background(struct casting *casting)
{
    const struct scene *scene = casting->scene;
    double most_ties = 0, length_ns = (double)(scene->slice.end_ns - scene->slice.start_ns);
    for (uint32_t i = 0; i < scene->script.strand_count; i++)
        most_ties =
            fmax(most_ties, casting->parts[i].maker ? casting->troupes[scene->strands[i].kind].ties : 0);
    casting->beat = fmin(casting->beat, most_ties);
    bool found = false;
    for (uint32_t i = 0; i < scene->script.strand_count; i++) {
        struct part *part = &casting->parts[i];
        const struct strand_facts *strand = &scene->strands[i];
        bool own_business = !strand->candidate || part->napped_ns > strand->cpu_ns + part->waited_ns;
        bool background = !part->maker && own_business && is_rare(casting, i) &&
                          casting->troupes[strand->kind].needed_ns < NEEDED_SHARE * length_ns;
        found |= background && !part->background && part->outgoing;
        part->background |= background;
    }
    return found;
}

static uint32_t leader_of(struct part *parts, uint32_t strand)
{
    while (parts[strand].leader != strand)
        strand = parts[strand].leader = parts[parts[strand].leader].leader;
    return strand;
}

static void form_teams(struct casting *casting)
{
    struct scene *scene = casting->scene;
    struct script *script = &scene->script;
    struct part *parts = casting->parts;
    for (uint32_t i = 0; i < script->step_count; i++) {
        uint32_t strand = scene->facts[i].strand;
        /* Threads that were only started by the same one, and go on, are independent. */
        if (script->steps[i].action == STEP_WAIT && !parts[strand].background &&
            !(scene->facts[i].birth && scene->strands[strand].alive))
            parts[leader_of(parts, strand)].leader =
                leader_of(parts, scene->facts[script->steps[i].link].strand);
    }
    for (uint32_t i = 0; i < script->strand_count; i++)
        if (leader_of(parts, i) == i)
            script->strands[i].team = script->team_count++;

    const GArray *points = casting->cast->recording->points;
    script->teams = g_new0(struct team, script->team_count);
    scene->weights = g_new0(double, (size_t)script->team_count * points->len);
    double length_ns = (double)(scene->slice.end_ns - scene->slice.start_ns);
    for (uint32_t i = 0; i < script->strand_count; i++) {
        struct strand *strand = &script->strands[i];
        struct part *part = &parts[i];
        bool driven = part->incoming > 0 && 2 * part->incoming >= part->naps && !is_rare(casting, i);
        bool in_job = casting->cast->recording->whole && scene->strands[i].candidate;
        part->paces = part->maker || ((driven || in_job) && !part->background);
        scene->strands[i].background = part->background;
        strand->team = script->strands[leader_of(parts, i)].team;
        strand->lasts = part->paces && scene->strands[i].alive;
        script->teams[strand->team].lasting += strand->lasts;
        /* Whatever of its time it did not sleep. */
        double runnable_ns = 0;
        for (uint32_t step = scene->strands[i].first_step; strand->lasts && step != NO_STEP;
             step = script->steps[step].next)
            runnable_ns += (script->steps[step].next == NO_STEP ? (double)scene->facts[step].at_ns : 0) -
                           scene->facts[step].slept_ns;
        script->teams[strand->team].runnable += (float)(fmax(runnable_ns, 0) / (length_ns + 1));
        for (guint j = 0; part->maker && j < points->len; j++)
            scene->weights[strand->team * points->len + j] +=
                strand_progress(casting, i, &g_array_index(points, struct recorded_point, j));
    }
}

static int by_team_and_piece(const void *left, const void *right)
{
    const struct milestone *a = left, *b = right;
    return a->team != b->team ? (a->team > b->team) - (a->team < b->team)
                              : (a->piece > b->piece) - (a->piece < b->piece);
}

static void mark(struct scene *scene, GHashTable *known, uint32_t step)
{
    const struct step_facts *facts = &scene->facts[step];
    struct milestone milestone = {scene->script.strands[facts->strand].team, scene_piece(scene, facts->at_ns),
                                  0, 0};
    void *key = pair_key(milestone.team, milestone.piece);
    guint row = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
    if (!row) {
        milestone.cell = scene->script.cell_count++;
        row = g_array_append_val(scene->milestones, milestone)->len;
        g_hash_table_insert(known, key, GUINT_TO_POINTER(row));
    }
    struct milestone *shared = &g_array_index(scene->milestones, struct milestone, row - 1);
    shared->recorded_ns = fmax(shared->recorded_ns, (double)facts->at_ns);
    scene->script.steps[step].cell = shared->cell;
}

/* The last step of each pacing strand in each piece writes to its team's cell, so the latest stays there. */
static void set_milestones(struct casting *casting)
{
    struct scene *scene = casting->scene;
    const struct step *steps = scene->script.steps;
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    scene->milestones = g_array_new(false, false, sizeof(struct milestone));
    for (uint32_t i = 0; i < scene->script.step_count; i++) {
        uint32_t next = steps[i].next;
        if (casting->parts[scene->facts[i].strand].paces && steps[i].cell == NO_CELL &&
            (next == NO_STEP ||
             scene_piece(scene, scene->facts[next].at_ns) != scene_piece(scene, scene->facts[i].at_ns)))
            mark(scene, known, i);
    }
    g_array_sort(scene->milestones, by_team_and_piece);
}

void teams_find(struct scene *scene, const struct cast *cast)
{
    struct part *parts = g_new0(struct part, scene->script.strand_count);
    struct troupe *troupes = g_new0(struct troupe, cast->kinds.count);
    struct casting casting = {scene, cast, parts, troupes, 0, 0};
    find_makers(&casting);
    count_ties(&casting);
    for (int round = 0; round < BACKGROUND_ROUNDS && find_background(&casting); round++)
        count_ties(&casting);
    form_teams(&casting);
    set_milestones(&casting);
    g_free(parts);
    g_free(troupes);
}
