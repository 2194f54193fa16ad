/* `causalctl points`: counts the points on offer in turns, to find their rates. Cheap ones get long windows,
 * and dear ones short windows, within a budget. */
#include "base/order.h"
#include "daemon/worker/jobs/jobs.h"
#include "daemon/worker/progress/offers.h"
#include "daemon/worker/progress/rates.h"
#include "daemon/worker/progress/triggers.h"
#include "daemon/worker/target/load.h"
#include "model/estimate.h"

#include <math.h>

#define STEP_NS (50 * NS_PER_MS)
#define SAMPLING_STEPS 10
#define MAX_USDTS 80
#define MAX_FUNCTIONS 24
#define CHEAP_SHARE 0.01 /* of the time: no more is paid in a long window, */
#define MOST_SHARE 0.02  /* or in all windows together */
#define LONG_NS (40 * NS_PER_MS)
#define PLACING_PARTS 20     /* a long window lasts so many times as long as placing its probes, at least */
#define SHORT_COST_NS 750000 /* what a short window is meant to cost */
#define SHORT_MOST_LOAD 0.4  /* points share one while their probes add no more to the target's CPU time */
#define FIRST_STEP_NS (NS_PER_MS / 2)
#define LONGEST_STEP_NS (4 * NS_PER_MS)

static const char *const syscalls[] = {"syscall:accept4", "syscall:read",      "syscall:write",
                                       "syscall:writev",  "syscall:recvfrom",  "syscall:sendto",
                                       "syscall:sendmsg", "syscall:sendfile",  "syscall:pwrite64",
                                       "syscall:fsync",   "syscall:fdatasync", NULL};

struct candidate {
    const struct trigger *trigger;
    struct rate rate;
    double pass_ns; /* what its probe costs, */
    double load;    /* and how much that added to the target's CPU time when it was last passed */
    bool hot;       /* it takes the cheapest probe that it may */
    int64_t turn;   /* its last */
    struct rate_estimate estimate;
    int rank;
};

struct census {
    struct session *session;
    struct triggers triggers;
    GArray *clock;
    struct candidate candidates[COUNTERS_MAX];
    guint count;
    int64_t turns;
    double quiet_ns, quiet_cpu_ns; /* of the windows that cost little */
};

#define CANDIDATES_FOR_EACH(census, item)                                                                    \
    for (struct candidate *item = (census)->candidates; /* NOLINT: a declarator */                           \
         (item) < (census)->candidates + (census)->count; (item)++)

static void on_record(void *samples, const struct record *record)
{
    if (record->type == RECORD_SAMPLE)
        g_bytes_unref(samples_add(samples, (const struct sample_record *)record));
}

static void add_all(struct triggers *triggers, const char *const *points, size_t limit)
{
    struct error ignored;
    for (size_t i = 0; points[i] && i < limit; i++)
        triggers_add(triggers, points[i], (struct counter_rule){COUNTER_THROUGHPUT, 0}, &ignored);
}

static double syscalls_ns(const struct tracer *tracer)
{
    double sum_ns = 0;
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
        sum_ns += (double)tracer->tracks[cpu].syscalls_ns;
    return sum_ns;
}

static double cost_ns(const struct tracer *tracer)
{
    return (double)tracer_counts(tracer).probes_ns + syscalls_ns(tracer);
}

/* The passes of each counter, and what the target did meanwhile. */
struct window {
    struct rate_window all;
    double syscalls_ns, passes[COUNTERS_MAX];
};

static void window_read(const struct census *census, struct window *window)
{
    const struct tracer *tracer = census->session->tracer;
    window->all.cpu_ns = (double)cpu_clock_read(census->clock) - window->all.cpu_ns;
    window->all.length_ns = (double)now_ns() - window->all.length_ns;
    window->all.cost_ns = cost_ns(tracer) - window->all.cost_ns;
    window->syscalls_ns = syscalls_ns(tracer) - window->syscalls_ns;
    for (guint i = 0; i < census->count; i++)
        window->passes[i] = (double)triggers_read(&census->triggers, i).count - window->passes[i];
}

/* Its length must not depend on what happens in it, so it ends early only to spare the target. */
static struct window count(struct census *census, int64_t length_ns, double most_ns)
{
    const struct tracer *tracer = census->session->tracer;
    struct window window = {0};
    window_read(census, &window);
    int64_t end_ns = now_ns() + length_ns;
    for (int64_t step_ns = FIRST_STEP_NS; now_ns() < end_ns &&
                                          cost_ns(tracer) - window.all.cost_ns < most_ns &&
                                          session_wait(census->session, MIN(now_ns() + step_ns, end_ns));)
        step_ns = MIN(2 * step_ns, LONGEST_STEP_NS);
    window_read(census, &window);
    return window;
}

static bool is_syscall(const struct candidate *candidate)
{
    return candidate->trigger->kind->hook;
}

enum way {
    BY_SYSCALL_HOOK,
    BY_BREAKPOINT,
    BY_TRAP,
    BY_CHEAP_TRAP
};

static enum way way_of(const struct census *census, const struct candidate *candidate)
{
    const struct trigger *trigger = candidate->trigger;
    if (is_syscall(candidate))
        return BY_SYSCALL_HOOK;
    if (!census->session->tracer->breakpoints || trigger->guarded || trigger->places > BREAKPOINTS_MAX)
        return BY_TRAP;
    return candidate->hot ? BY_CHEAP_TRAP : BY_BREAKPOINT;
}

/* The one whose turn is longest ago. Cheap system calls need none, since they are counted in every window. */
static struct candidate *next(struct census *census, bool dear, const bool *but)
{
    struct candidate *found = NULL;
    CANDIDATES_FOR_EACH(census, candidate)
    {
        const struct trigger *trigger = candidate->trigger;
        /* A function that was inlined at many places is not worth a trap. */
        bool countable = trigger->placed && (trigger->kind->marked || trigger->places <= BREAKPOINTS_MAX);
        if (countable && candidate->rate.dear == dear && (dear || !is_syscall(candidate)) &&
            !(but && but[trigger->counter]) && (!found || candidate->turn < found->turn))
            found = candidate;
    }
    return found;
}

/* Probes the one whose turn it is, with as many others as fit. Returns their load. */
static double choose(struct census *census, bool dear, bool *chosen)
{
    bool seen[COUNTERS_MAX] = {false};
    struct candidate *one = next(census, dear, NULL);
    enum way way = one ? way_of(census, one) : BY_BREAKPOINT;
    /* A trap that is back before its former self has gone would count twice. */
    bool blocked = way >= BY_TRAP && prober_backlog(census->session->prober);
    double load = 0;
    for (unsigned places = 0; one && !blocked; one = next(census, dear, seen)) {
        seen[one->trigger->counter] = true;
        if (way_of(census, one) != way ||
            (way == BY_BREAKPOINT && places + one->trigger->places > BREAKPOINTS_MAX) ||
            (dear && places && load + one->load > SHORT_MOST_LOAD))
            continue;
        places += one->trigger->places;
        load = way == BY_SYSCALL_HOOK ? one->load : load + one->load;
        chosen[one->trigger->counter] = true;
    }
    /* System calls share one hook, so they are all cheap or all dear. */
    CANDIDATES_FOR_EACH(census, candidate)
    chosen[candidate->trigger->counter] |= is_syscall(candidate) && !candidate->rate.dear;
    if (!dear || load > 0)
        triggers_choose(&census->triggers, chosen, way == BY_CHEAP_TRAP);
    return load;
}

/* What each counter cost in the window. */
static void share_cost(struct census *census, const struct window *window, double *costs_ns)
{
    double passes = 0;
    for (guint i = 0; i < census->count; i++)
        passes += is_syscall(&census->candidates[i]) ? 0 : window->passes[i];
    for (guint i = 0; i < census->count; i++)
        costs_ns[i] = is_syscall(&census->candidates[i])
                          ? window->syscalls_ns
                          : (window->all.cost_ns - window->syscalls_ns) * window->passes[i] / MAX(passes, 1);
}

/* Returns whether it now takes a cheaper probe, which will tell far more than its windows so far. */
static bool note_cost(struct candidate *one, struct rate_window window, double cost_ns)
{
    if (cost_ns <= 0)
        return false;
    one->load = cost_ns / MAX(window.cpu_ns - window.cost_ns, ESTIMATE_COST_DOUBT * window.cost_ns);
    one->pass_ns = cost_ns / MAX(window.passes, 1);
    if (one->hot || one->trigger->stepped || is_syscall(one) || one->load <= TRIGGERS_HOT_SHARE)
        return false;
    *one = (struct candidate){one->trigger, {.dear = true}, .load = one->load, .hot = true};
    return true;
}

static double busy_cpus(const struct census *census)
{
    return census->quiet_cpu_ns / (census->quiet_ns + 1);
}

static void count_cheap(struct census *census)
{
    bool chosen[COUNTERS_MAX] = {false};
    int64_t start_ns = now_ns(), length_ns = MIN(LONG_NS, census->session->job->options.duration_ns / 20);
    choose(census, false, chosen);
    length_ns = MAX(length_ns, MIN(PLACING_PARTS * (now_ns() - start_ns), 5 * length_ns));
    double most_ns = CHEAP_SHARE * (double)MAX(length_ns, LONG_NS) * MAX(busy_cpus(census), 1),
           dearest_ns = 0, costs_ns[COUNTERS_MAX];
    struct window window = count(census, length_ns, most_ns);
    share_cost(census, &window, costs_ns);
    for (guint i = 0; i < census->count; i++)
        dearest_ns = MAX(dearest_ns, costs_ns[i]);
    bool quiet = window.all.cost_ns < most_ns;
    census->turns++;
    census->quiet_ns += quiet * window.all.length_ns;
    census->quiet_cpu_ns += quiet * (window.all.cpu_ns - window.all.cost_ns);
    for (guint i = 0; i < census->count; i++) {
        struct candidate *one = &census->candidates[i];
        window.all.passes = window.passes[i];
        if (chosen[i] && quiet) {
            rate_add(&one->rate, window.all);
            one->turn = census->turns;
        } else if (chosen[i] && 4 * costs_ns[i] >= dearest_ns) {
            *one = (struct candidate){one->trigger, .rate = {.dear = true}};
            note_cost(one, window.all, costs_ns[i]);
        }
    }
}

static void count_dear(struct census *census)
{
    bool chosen[COUNTERS_MAX] = {false};
    costs_update_probes(census->session->costs);
    double load = choose(census, true, chosen), costs_ns[COUNTERS_MAX];
    if (load <= 0)
        return;
    struct window window =
        count(census, (int64_t)MIN(SHORT_COST_NS * (1 + 1 / load), LONG_NS), 3 * SHORT_COST_NS);
    share_cost(census, &window, costs_ns);
    census->turns++;
    for (guint i = 0; i < census->count; i++) {
        struct candidate *one = &census->candidates[i];
        window.all.passes = window.passes[i];
        if (!chosen[i] || !one->rate.dear || note_cost(one, window.all, costs_ns[i]))
            continue;
        rate_add(&one->rate, window.all);
        one->turn = census->turns;
    }
}

static bool all_had_a_turn(struct census *census)
{
    const struct candidate *cheap = next(census, false, NULL), *dear = next(census, true, NULL);
    return (!cheap || cheap->turn) && (!dear || dear->turn) && census->quiet_ns > 0;
}

static void count_all(struct census *census)
{
    struct session *session = census->session;
    TARGETS_FOR_EACH(&session->targets, process)
        cpu_clock_add(census->clock, process->pid);
    int64_t start_ns = now_ns();
    while (session->ending == END_NONE &&
           (now_ns() - start_ns < session->job->options.duration_ns || !all_had_a_turn(census))) {
        count_cheap(census);
        if (cost_ns(session->tracer) < MOST_SHARE * MAX(busy_cpus(census), 1) * (double)(now_ns() - start_ns))
            count_dear(census);
    }
    triggers_pause(&census->triggers, true);
}

enum rank {
    RANK_MARK,
    RANK_USABLE,
    RANK_TOO_HOT,
    RANK_NOT_PASSED
};

/* Of those that can serve, the most frequent give the quickest answers. Of the others, the rarest harm least.
 */
static int by_use(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int rarer = ORDER(b->estimate.rate, a->estimate.rate);
    return a->rank - b->rank ?: (a->rank == RANK_TOO_HOT ? -rarer : rarer) ?: (int)a->trigger->counter - (int)b->trigger->counter;
}

static bool is_mark(const struct trigger *trigger)
{
    return trigger->kind->marked && g_str_has_prefix(trigger->lookup.spec.provider, "causal");
}

static bool is_too_hot(const struct candidate *one)
{
    return !is_syscall(one) && one->estimate.rate * one->pass_ns > TRIGGERS_HOT_SHARE * NS_PER_S;
}

static json_t *listing(struct census *census)
{
    CANDIDATES_FOR_EACH(census, one)
    {
        one->estimate = rate_estimate(&one->rate, busy_cpus(census));
        one->rank = one->estimate.rate == 0 ? RANK_NOT_PASSED
                    : is_too_hot(one)       ? RANK_TOO_HOT
                    : is_mark(one->trigger) ? RANK_MARK
                                            : RANK_USABLE;
    }
    qsort(census->candidates, census->count, sizeof(census->candidates[0]), by_use);
    json_t *points = json_array();
    CANDIDATES_FOR_EACH(census, one)
    {
        const struct trigger *trigger = one->trigger;
        if (trigger->lookup.found && (one->rank != RANK_NOT_PASSED || trigger->kind->marked))
            json_array_append_new(
                points, json_pack("{so ss sf sf so sb}", "point", json_text(trigger->lookup.text), "kind",
                                  is_mark(trigger) ? "mark" : trigger->kind->name, "rate_per_s",
                                  one->estimate.rate, "low_per_s", one->estimate.low, "high_per_s",
                                  isfinite(one->estimate.high) ? json_real(one->estimate.high) : json_null(),
                                  "too_hot", one->rank == RANK_TOO_HOT));
    }
    return points;
}

static int survey(struct census *census, struct samples *samples, struct error *error)
{
    struct session *session = census->session;
    struct triggers *triggers = &census->triggers;
    effort_yield(&session->effort, session->tracer, true);
    for (int step = 0; step < SAMPLING_STEPS && session_wait(session, now_ns() + STEP_NS); step++)
        sites_describe(&samples->sites);
    g_auto(GStrv) usdts = offers_usdts(session), functions = offers_functions(samples, MAX_FUNCTIONS);
    const char *lacking = load_lacking(session);
    tracer_detach(session->tracer, HOOKS_STACKS);
    add_all(triggers, (const char *const *)usdts, MAX_USDTS);
    add_all(triggers, (const char *const *)functions, MAX_FUNCTIONS);
    add_all(triggers, syscalls, SYSCALL_POINTS_MAX);
    triggers_choose(triggers, (bool[COUNTERS_MAX]){false}, false);
    for (; census->count < triggers->list->len; census->count++)
        census->candidates[census->count].trigger = triggers->list->pdata[census->count];
    effort_yield(&session->effort, session->tracer, false);

    int result = tracer_attach(session->tracer, HOOKS_SWITCHES, error); /* which notices debuggers */
    if (result < 0)
        return result;
    count_all(census);
    if (session->ending == END_MAP_REFUSED)
        return session_check(session, error);
    if (session->ending == END_TARGET_GONE)
        return error_set(
            error, -ESRCH,
            "the target ended before its points were counted; try one that runs for some seconds");
    struct outages outages = prober_outages(session->prober);
    if (outages.count)
        return error_set(error, -EBUSY, "%s; detach the tracer", outages.reason.text);
    if (triggers->refusal.text[0])
        job_warn(session->job, "probe-refused", triggers->refusal.text);
    json_t *points = listing(census);
    job_emit(session->job, json_pack("{ss so ss*}", "type", "points", "points", points, "why_none",
                                     json_array_size(points) ? NULL : lacking));
    return 0;
}

int points_run(struct job *job, struct error *error)
{
    struct samples samples;
    struct session session = {.job = job, .owner = &samples, .on_record = on_record};
    g_autoptr(GArray) clock = g_array_new(false, false, sizeof(int));
    struct census census = {.session = &session, .clock = clock};
    samples_init(&samples, &session);
    triggers_init(&census.triggers, &session);
    int result = session_open(&session, HOOKS_LIFECYCLE | HOOKS_STACKS, error);
    if (result == 0)
        result = survey(&census, &samples, error);
    triggers_clear(&census.triggers);
    samples_clear(&samples);
    session_close(&session);
    return result;
}
