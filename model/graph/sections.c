/* A lock leaves events only where it is contended: a waiter shows where it is taken, and whoever wakes that
 * waiter shows where it is given back. All turns with the same label are taken to hold it between those two
 * positions. Or else they hold it whenever they run, as with Python's GIL.
 *
 * Either reading is then tested on the recording: someone must be inside while others wait, and no two at
 * once. If both fail, the waits stay as long as they were. */
#include "model/graph/serving.h"

/* What the turns of one pool and label did at one lock. */
struct habit {
    doubles takes, gives;
};

struct contention {
    uint32_t stack; /* the root of the lock's */
    uint32_t name;  /* the one of those that waited longest */
    double waited_ns;
    bool shared; /* between processes */
};

struct finder {
    struct serving *serving;
    uint32_t *roots;              /* by stack */
    struct contention *contended; /* likewise */
    uint32_t **released;          /* by slice and step: the stack of the waiter that it woke, or 0 */
};

static bool is_landmark(const struct graph *graph, const struct served_slice *served, uint32_t step)
{
    uint32_t transfer = served->uses[step].transfer;
    return (transfer != NONE && transfer_at(served, transfer)->sent) ||
           (sleeps_by_itself(facts_at(served->slice, step)) && !sleeps_for_lock(graph, served->slice, step));
}

static void set_positions(const struct graph *graph, struct served_slice *served, const struct turn *turn)
{
    struct turn stretch = {.first = turn->first};
    double landmarks = 0, length_ns = 0;
    turn_foreach(step, served, turn)
    {
        length_ns += step_at(served->slice, step)->run_ns + 1;
        if (step != turn->last && !is_landmark(graph, served, step))
            continue;
        stretch.last = step;
        double so_far_ns = 0;
        turn_foreach(inner, served, &stretch)
        {
            so_far_ns += step_at(served->slice, inner)->run_ns + 1;
            served->uses[inner].position = (float)(landmarks + so_far_ns / length_ns);
        }
        stretch.first = step_at(served->slice, step)->next;
        landmarks++;
        length_ns = 0;
    }
}

/* Two stacks wait for the same lock if a thread that waited at one next wakes a waiter at the other. */
static void find_locks(struct finder *finder, struct served_slice *served, uint32_t *released)
{
    const struct graph *graph = finder->serving->graph;
    const struct graph_slice *slice = served->slice;
    for (uint32_t i = 0; i < slice->facts.count; i++) {
        const struct step_facts *facts = facts_at(slice, i);
        if (served->uses[i].turn == NONE || !sleeps_for_lock(graph, slice, i) || served->uses[i].batching)
            continue;
        finder->contended[facts->stack].waited_ns += step_at(slice, i)->slept_ns;
        if (facts->waker == NO_STEP)
            continue;
        released[facts->waker] = facts->stack;
        finder->contended[facts->stack].shared |= recorded_thread_of(graph, slice, i)->process !=
                                                  recorded_thread_of(graph, slice, facts->waker)->process;
    }
    table_foreach(turn, &served->turns) {
        uint32_t held = 0;
        set_positions(graph, served, turn);
        turn_foreach(step, served, turn)
        {
            if (held && released[step])
                finder->roots[root_of(finder->roots, held)] = root_of(finder->roots, released[step]);
            held = sleeps_for_lock(graph, slice, step) && !served->uses[step].batching
                       ? facts_at(slice, step)->stack
                   : released[step] ? 0
                                    : held;
        }
    }
}

static bool waits_for(struct finder *finder, const struct served_slice *served, uint32_t step, uint32_t root)
{
    return sleeps_for_lock(finder->serving->graph, served->slice, step) && !served->uses[step].batching &&
           root_of(finder->roots, facts_at(served->slice, step)->stack) == root;
}

static bool is_pool(const struct finder *finder, const struct contention *lock)
{
    return sleep_is(finder->serving->graph->recording, lock->name, SLEEP_POOLED);
}

/* A turn's hold on the lock at hand. */
struct section {
    struct served_slice *served;
    struct turn *turn;
    uint32_t habit, process;
    float take, give; /* NAN if unknown */
};

typedef TABLE(struct section) sections;

/* Returns the largest part of a habit's turns that had to wait. */
static double find_sections(struct finder *finder, const struct contention *lock, sections *all)
{
    const struct serving *serving = finder->serving;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    auto_free TABLE(struct habit) habits = {0};
    table_foreach(served, &serving->slices) {
        const uint32_t *released = finder->released[served - serving->slices.rows];
        table_foreach(turn, &served->turns) {
            struct habit *habit =
                pair_row(&habits, numbers, serving->pool_of[lane_of(served->slice, turn->first)->thread],
                         served->exchanges.rows[turn->owner].label);
            float take = NAN, give = NAN;
            turn_foreach(step, served, turn)
            {
                take = waits_for(finder, served, step, lock->stack) ? served->uses[step].position : take;
                give = released[step] && root_of(finder->roots, released[step]) == lock->stack
                           ? served->uses[step].position
                           : give;
            }
            if (!isnan(take))
                table_add(&habit->takes, take);
            if (!isnan(give))
                table_add(&habit->gives, give);
            table_add(all, served, turn, habit - habits.rows,
                      lock->shared ? 0
                                   : recorded_thread_of(serving->graph, served->slice, turn->first)->process,
                      take, give);
        }
    }
    auto_free double *turns = zeroed(double, habits.count);
    table_foreach(habit, &habits) {
        median_of(&habit->takes);
        median_of(&habit->gives);
    }
    double busy = 0;
    table_foreach(section, all) {
        const struct habit *habit = &habits.rows[section->habit];
        turns[section->habit]++;
        if (isnan(section->take) && habit->takes.count)
            section->take = (float)habit->takes.rows[habit->takes.count / 2];
        /* One who is let into a pool may at once wake the next, and has not left for that. */
        float late = habit->gives.count ? (float)habit->gives.rows[habit->gives.count * 7 / 8] : NAN;
        if (is_pool(finder, lock) && !(section->give >= floorf(late)))
            section->give = late;
        if (isnan(section->give) && habit->gives.count)
            section->give = (float)habit->gives.rows[habit->gives.count / 2];
    }
    table_foreach(habit, &habits) {
        busy = fmax(busy, habit->takes.count / (turns[habit - habits.rows] + 1));
        free(habit->takes.rows);
        free(habit->gives.rows);
    }
    return busy;
}

static double time_at(const struct served_slice *served, const struct turn *turn, float position)
{
    float from = 0;
    turn_foreach(step, served, turn)
    {
        float to = served->uses[step].position;
        if (to > position)
            return (double)asleep_at(served->slice, step) -
                   step_at(served->slice, step)->run_ns * (to - position) / (to - from);
        from = to;
    }
    return (double)asleep_at(served->slice, turn->last);
}

struct change_at {
    uint32_t process;
    double at_ns;
    int inside, waiting;
};

typedef TABLE(struct change_at) changes;

static void add_span(changes *all, const struct section *section, double from_ns, double to_ns, bool waits)
{
    double start_ns = (double)section->served->slice->start_ns;
    table_add(all, section->process, start_ns + from_ns, !waits, waits);
    table_add(all, section->process, start_ns + fmax(from_ns, to_ns), -!waits, -waits);
}

COMPARATOR(by_process_and_time, struct change_at, ORDER(a.process, b.process) ?: ORDER(a.at_ns, b.at_ns));

static bool is_inside(const struct section *section, bool always, GHashTable *pools,
                      const struct serving *serving)
{
    uint32_t pool = serving->pool_of[lane_of(section->served->slice, section->turn->first)->thread];
    return section->turn->lock == NONE &&
           (always ? g_hash_table_contains(pools, GUINT_TO_POINTER(pool)) : section->take < section->give);
}

/* How many are inside while others wait, on average. */
static int seats_of(const changes *timeline)
{
    double waited_ns = 1, inside_ns = 0;
    int inside = 0, waiting = 0;
    for (const struct change_at *change = timeline->rows; change + 1 < timeline->rows + timeline->count;
         change++) {
        inside += change->inside;
        waiting += change->waiting;
        waited_ns += (waiting > 0) * (change[1].at_ns - change->at_ns);
        inside_ns += (waiting > 0) * (change[1].at_ns - change->at_ns) * inside;
    }
    return (int)fmax(ceil(inside_ns / waited_ns - 0.25), 1);
}

/* The part of the waiting that a reading explains, less what contradicts it. With `seats`, several may be
 * inside. */
static double fit_of(struct finder *finder, const sections *all, uint32_t root, bool always,
                     GHashTable *pools, int *seats)
{
    auto_free changes timeline = {0};
    table_foreach(section, all) {
        const struct served_slice *served = section->served;
        bool inside = is_inside(section, always, pools, finder->serving);
        if (inside && !always)
            add_span(&timeline, section, time_at(served, section->turn, section->take),
                     time_at(served, section->turn, section->give), false);
        turn_foreach(step, served, section->turn)
        {
            double asleep_ns = (double)asleep_at(served->slice, step);
            if (inside && always)
                add_span(&timeline, section, asleep_ns - step_at(served->slice, step)->run_ns, asleep_ns,
                         false);
            if (waits_for(finder, served, step, root))
                add_span(&timeline, section, asleep_ns, asleep_ns + facts_at(served->slice, step)->woken_ns,
                         true);
        }
    }
    table_sort(&timeline, by_process_and_time);
    int most = seats ? *seats = seats_of(&timeline) : 1;
    double waited_ns = 1, explained_ns = 0;
    int inside = 0, waiting = 0;
    for (uint32_t i = 0; i + 1 < timeline.count; i++) {
        double span_ns = timeline.rows[i + 1].at_ns - timeline.rows[i].at_ns;
        inside += timeline.rows[i].inside;
        waiting += timeline.rows[i].waiting;
        waited_ns += (waiting > 0) * span_ns;
        explained_ns += ((waiting > 0 && 2 * inside > most) - (inside > most)) * span_ns;
    }
    return explained_ns / waited_ns;
}

static void read_lock(struct finder *finder, const struct contention *lock)
{
    struct serving *serving = finder->serving;
    struct visits *visits = &serving->graph->visits;
    auto_free sections all = {0};
    double busy = find_sections(finder, lock, &all);
    g_autoptr(GHashTable) pools = g_hash_table_new(NULL, NULL);
    table_foreach(section, &all)
        if (!isnan(section->take))
            g_hash_table_add(
                pools, GUINT_TO_POINTER(
                           serving->pool_of[lane_of(section->served->slice, section->turn->first)->thread]));
    int seats = 1;
    bool pooled = is_pool(finder, lock);
    double between = fit_of(finder, &all, lock->stack, false, pools, pooled ? &seats : NULL);
    double running = pooled ? 0 : fit_of(finder, &all, lock->stack, true, pools, NULL);
    if (fmax(between, running) <= 0.5) {
        visits->unknown_lock_busy = fmax(visits->unknown_lock_busy, busy);
        return;
    }
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    uint32_t first = visits->locks.count;
    bool always = running > between;
    table_foreach(section, &all) {
        struct turn *turn = section->turn;
        if (!is_inside(section, always, pools, serving))
            continue;
        turn->lock = first + pair_number(numbers, 0, section->process);
        if (turn->lock == visits->locks.count)
            table_add(&visits->locks, lock->name, lane_of(section->served->slice, turn->first)->thread,
                      seats);
        turn->take = always ? NAN : section->take;
        turn->give = always ? NAN : section->give;
        turn_foreach(step, section->served, turn) section->served->uses[step].locked =
            waits_for(finder, section->served, step, lock->stack);
    }
}

COMPARATOR(most_waited_first, struct contention, ORDER(b.waited_ns, a.waited_ns) ?: ORDER(a.stack, b.stack));

void sections_find(struct serving *serving)
{
    uint32_t stacks = serving->graph->recording->stacks->len;
    auto_free uint32_t *roots = roots_new(stacks);
    auto_free struct contention *contended = zeroed(struct contention, stacks);
    auto_free struct contention *locks = zeroed(struct contention, stacks);
    auto_free uint32_t **released = zeroed(uint32_t *, serving->slices.count);
    struct finder finder = {serving, roots, contended, released};
    for (uint32_t i = 0; i < serving->slices.count; i++) {
        released[i] = zeroed(uint32_t, serving->slices.rows[i].slice->facts.count);
        find_locks(&finder, &serving->slices.rows[i], released[i]);
    }
    for (uint32_t i = 0; i < stacks; i++) {
        struct contention *lock = &locks[root_of(roots, i)];
        uint32_t name = contended[i].waited_ns > contended[lock->name].waited_ns ? i : lock->name;
        *lock = (struct contention){root_of(roots, i), name, lock->waited_ns + contended[i].waited_ns,
                                    lock->shared || contended[i].shared};
    }
    qsort(locks, stacks, sizeof(*locks), most_waited_first);
    for (uint32_t i = 0; i < MIN(stacks, LOCKS_READ) && locks[i].waited_ns > 0; i++)
        read_lock(&finder, &locks[i]);
    for (uint32_t i = 0; i < serving->slices.count; i++)
        free(released[i]);
}
