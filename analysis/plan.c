/* Adding the best change, again and again, sees nothing where two threads must both become faster. So the
 * search starts from all changes, which surely have the gain, and takes away the least promising while the
 * rest still have it. It tries several ideas of what is promising, and keeps the shortest plan. */
#include "analysis/plan.h"

#include "analysis/loads.h"

#include <math.h>

#define BUDGET_STEPS 3e8 /* replayed in all, after which plans are no longer trimmed: a few seconds */
#define NEARLY_ALL 0.9   /* of what can be had, where the goal is out of reach */
#define ORDERED_STEPS 12 /* so short a plan is ordered by trying each step in each place */
#define OVERLOADED                                                                                           \
    (-1e5)                 /* the score of a load that does not fit, to which the gain in capacity is added  \
                            */
#define SERVICE_OPTIONS 40 /* locations that are considered for a service */

enum merit {
    MERIT_ALONE,   /* its own gain: right where the changes add up */
    MERIT_SAMPLES, /* right where threads wait for each other */
    MERIT_MISSED,  /* its own gain, and what all the others lose without it */
    MERITS,
};

struct option {
    const struct subject *subject; /* or NULL, and then a pool grows */
    const struct service_pool *pool;
    unsigned threads;
    double merits[MERITS];
};

struct search {
    const struct forecaster *forecaster;
    const struct goal *goal;
    double target; /* a score */
    double budget; /* in questions */
};

static bool is_for_room(const struct goal *goal)
{
    return !goal->gain && !goal->p99_ns;
}

/* A 99th percentile scores by how far each endpoint lies above it, so that helping any of them counts. */
static struct plan_step judge(const struct search *search, const struct inquiry *inquiry)
{
    const struct goal *goal = search->goal;
    const struct service *service = search->forecaster->service;
    struct estimate gain = inquiry->answers[goal->point->index].gain;
    struct plan_step step = {.gain = gain, .p99_ns = NAN, .headroom = inquiry->headroom, .score = gain.gain};
    if (!service)
        return step;
    double above = 0;
    array_foreach(const struct endpoint, endpoint, service->endpoints) {
        if (!goal->point->capacity && goal->point != endpoint->point)
            continue;
        double p99_ns = loads_latency(endpoint, inquiry).p99_ns;
        step.p99_ns = fmax(step.p99_ns, p99_ns);
        above += fmax(100 * log(p99_ns / goal->p99_ns), 0);
    }
    if (is_for_room(goal))
        step.score = 100 * log(inquiry->headroom.low / (goal->load * service->per_second));
    else if (inquiry->overloaded && (goal->p99_ns || goal->point->endpoint))
        step.score = OVERLOADED + inquiry->answers[service->point->index].gain.gain;
    else if (!goal->gain)
        step.score = -above;
    return step;
}

static struct inquiry inquiry_for(const struct goal *goal, const GPtrArray *set)
{
    struct faster *changes = g_new(struct faster, set->len);
    struct resizing *pools = g_new(struct resizing, set->len);
    struct inquiry inquiry = {.changes = changes, .pools = pools, .load = goal->load};
    ptr_array_foreach(const struct option, option, set)
        if (option->subject)
            changes[inquiry.count++] = (struct faster){option->subject, goal->speedup};
        else
            pools[inquiry.pool_count++] = (struct resizing){option->pool->name, option->threads};
    return inquiry;
}

/* What each set of options brings. Free it. */
static struct plan_step *gains_of(struct search *search, const GPtrArray *sets)
{
    g_autofree struct inquiry *inquiries = g_new(struct inquiry, sets->len);
    for (guint i = 0; i < sets->len; i++)
        inquiries[i] = inquiry_for(search->goal, sets->pdata[i]);
    forecaster_ask(search->forecaster, inquiries, sets->len);
    struct plan_step *gains = g_new0(struct plan_step, sets->len + 1);
    for (guint i = 0; i < sets->len; i++) {
        gains[i] = judge(search, &inquiries[i]);
        g_free(inquiries[i].answers);
        g_free((void *)inquiries[i].changes);
        g_free((void *)inquiries[i].pools);
    }
    search->budget -= sets->len;
    return gains;
}

static GPtrArray *sets_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

static GPtrArray *without(GPtrArray *set, guint first, guint count)
{
    GPtrArray *rest = g_ptr_array_copy(set, NULL, NULL);
    return count ? g_ptr_array_remove_range(rest, first, count) : rest;
}

static GPtrArray *first_of(GPtrArray *set, guint count)
{
    return without(set, count, set->len - count);
}

static struct plan_step gain_of(struct search *search, GPtrArray *set)
{
    g_autoptr(GPtrArray) sets = sets_new();
    g_ptr_array_add(sets, g_ptr_array_ref(set));
    g_autofree struct plan_step *gains = gains_of(search, sets);
    return gains[0];
}

static struct plan_step *gains_without_each(struct search *search, GPtrArray *set)
{
    g_autoptr(GPtrArray) sets = sets_new();
    for (guint i = 0; i < set->len; i++)
        g_ptr_array_add(sets, without(set, i, 1));
    return gains_of(search, sets);
}

/* Takes away as much of a stretch as the target allows, the last first. */
static void trim(struct search *search, GPtrArray *set, guint first, guint count)
{
    if (!count || search->budget <= 0)
        return;
    g_autoptr(GPtrArray) rest = without(set, first, count);
    if (gain_of(search, rest).score >= search->target) {
        g_ptr_array_remove_range(set, first, count);
    } else if (count > 1) {
        trim(search, set, first + count / 2, count - count / 2);
        trim(search, set, first, count / 2);
    }
}

static int by_merit(const void *left, const void *right, void *merit)
{
    const struct option *a = *(struct option *const *)left, *b = *(struct option *const *)right;
    double first = a->merits[GPOINTER_TO_UINT(merit)], second = b->merits[GPOINTER_TO_UINT(merit)];
    return ORDER(second, first);
}

static GPtrArray *shortest_by(struct search *search, GPtrArray *all, enum merit merit)
{
    g_autoptr(GPtrArray) order = without(all, 0, 0);
    g_ptr_array_sort_with_data(order, by_merit, GUINT_TO_POINTER(merit));
    guint too_few = 0, enough = order->len;
    while (too_few + 1 < enough) {
        guint middle = (too_few + enough) / 2;
        g_autoptr(GPtrArray) set = first_of(order, middle);
        *(gain_of(search, set).score >= search->target ? &enough : &too_few) = middle;
    }
    GPtrArray *set = first_of(order, enough);
    trim(search, set, 0, set->len - 1);
    return set;
}

static GPtrArray *shortest(struct search *search, GPtrArray *all, double most)
{
    GPtrArray *best = shortest_by(search, all, MERIT_ALONE);
    for (enum merit merit = MERIT_SAMPLES; merit < MERITS && best->len > 1; merit++) {
        if (merit == MERIT_MISSED && search->budget < 2.0 * all->len)
            break;
        g_autofree struct plan_step *lacking = merit == MERIT_MISSED ? gains_without_each(search, all) : NULL;
        for (guint i = 0; lacking && i < all->len; i++) {
            struct option *option = all->pdata[i];
            option->merits[merit] = option->merits[MERIT_ALONE] + most - lacking[i].score;
        }
        GPtrArray *other = shortest_by(search, all, merit);
        bool shorter = other->len < best->len;
        g_ptr_array_unref(shorter ? best : other);
        best = shorter ? other : best;
    }
    return best;
}

/* Last comes the step that the others miss least. */
static void order_steps(struct search *search, GPtrArray *set)
{
    for (guint count = set->len <= ORDERED_STEPS ? set->len : 0; count > 1; count--) {
        g_autoptr(GPtrArray) head = first_of(set, count);
        g_autofree struct plan_step *gains = gains_without_each(search, head);
        guint last = count - 1;
        for (guint i = count; i-- > 0;)
            last = gains[i].score > gains[last].score ? i : last;
        g_ptr_array_insert(set, (gint)count - 1, g_ptr_array_remove_index(set, last));
    }
}

/* Each pool keeps only as many of its new threads as the target needs. */
static void spare_threads(struct search *search, GPtrArray *set)
{
    ptr_array_foreach(struct option, option, set)
        for (unsigned too_few = option->pool ? option->pool->threads : 0; too_few + 1 < option->threads;) {
            unsigned enough = option->threads;
            option->threads = (too_few + enough) / 2;
            if (gain_of(search, set).score < search->target) {
                too_few = option->threads;
                option->threads = enough;
            }
        }
}

static void list_steps(struct search *search, GPtrArray *set, struct plan *plan)
{
    g_autoptr(GPtrArray) sets = sets_new();
    for (guint i = 0; i < set->len; i++)
        g_ptr_array_add(sets, first_of(set, i + 1));
    g_autofree struct plan_step *gains = gains_of(search, sets);
    for (guint i = 0; i < set->len; i++) {
        const struct option *option = set->pdata[i];
        plan->last = gains[i];
        plan->last.subject = option->subject;
        plan->last.pool = option->pool;
        plan->last.threads = option->threads;
        g_array_append_val(plan->steps, plan->last);
    }
}

static void add_option(GPtrArray *options, struct option option)
{
    g_ptr_array_add(options, g_memdup2(&option, sizeof(option)));
}

/* Those of a service are ranked by the best that they bring to the goal's endpoints, or to its capacity. */
static GPtrArray *locations_on_offer(const struct forecaster *forecaster, const struct goal *goal)
{
    const GPtrArray *subjects = forecaster->subjects;
    g_autofree struct answer **alone = forecaster_ask_each(forecaster, subjects, goal->speedup);
    GPtrArray *options = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < subjects->len; i++) {
        const struct subject *subject = subjects->pdata[i];
        struct estimate gain = alone[i][goal->point->index].gain;
        double merit = gain.gain;
        ptr_array_foreach(const struct profile_point, point, forecaster->profile->points.rows) {
            const struct answer *answer = &alone[i][point->index];
            if (point->capacity && goal->load)
                merit = fmax(merit, answer->gain.gain);
            if (goal->p99_ns && point->endpoint && (goal->point->capacity || point == goal->point))
                merit = fmax(merit, fmax(answer->gain.gain, answer->p99.gain));
        }
        /* Rounded, so that gains which are as good as equal keep the order of their samples. */
        if (isfinite(gain.gain) && !(gain.high < 0 && merit <= 0) && !subject->overlaps &&
            !g_str_equal(subject->location->kind, "tree") &&
            (!forecaster->job || subject_is_process(subject)))
            add_option(options,
                       (struct option){subject, .merits = {round(merit * 100) / 100, subject->samples}});
        g_free(alone[i]);
    }
    return options;
}

/* A service's questions take whole replays, so it gets few options, and each is judged by the goal itself. */
static void offer_for_service(struct search *search, GPtrArray *options)
{
    g_ptr_array_sort_with_data(options, by_merit, GUINT_TO_POINTER(MERIT_ALONE));
    g_ptr_array_set_size(options, (gint)MIN(options->len, SERVICE_OPTIONS));
    array_foreach(const struct service_pool, pool, search->forecaster->service->pools)
        if (search->goal->threads)
            add_option(options, (struct option){.pool = pool, .threads = 2 * pool->threads});
    g_autoptr(GPtrArray) sets = sets_new();
    ptr_array_foreach(struct option, option, options) {
        g_ptr_array_add(sets, g_ptr_array_new());
        g_ptr_array_add(sets->pdata[sets->len - 1], option);
    }
    g_autofree struct plan_step *alone = gains_of(search, sets);
    for (guint i = 0; i < options->len; i++)
        ((struct option *)options->pdata[i])->merits[MERIT_ALONE] = round(alone[i].score * 100) / 100;
}

/* Most of the way from no change to all. A load that fits only with changes has no score to start from. */
static double nearly(double none, double most)
{
    double from = none < OVERLOADED / 2 && most > OVERLOADED / 2 ? most - 100 : none;
    return from + NEARLY_ALL * (most - from);
}

struct plan plan_search(const struct forecaster *forecaster, const struct goal *goal)
{
    struct search search = {forecaster, goal, goal->gain, BUDGET_STEPS / (double)(forecaster->steps + 50000)};
    g_autoptr(GPtrArray) options = locations_on_offer(forecaster, goal);
    if (goal->point->capacity || goal->point->endpoint)
        offer_for_service(&search, options);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    struct plan_step none = gain_of(&search, all);
    g_ptr_array_extend(all, options, NULL, NULL);
    struct plan_step most = gain_of(&search, all);
    struct plan plan = {*goal, g_array_new(false, false, sizeof(struct plan_step)), none.score >= goal->gain,
                        none, most};
    bool helps = goal->gain && !goal->load ? most.gain.low > FORECAST_LEAST_GAIN
                                           : most.score > none.score + FORECAST_LEAST_GAIN;
    if (plan.reached || !all->len || !(most.score >= goal->gain || helps))
        return plan;
    search.target = most.score >= goal->gain ? goal->gain : nearly(none.score, most.score);
    g_autoptr(GPtrArray) set = shortest(&search, all, most.score);
    spare_threads(&search, set);
    order_steps(&search, set);
    list_steps(&search, set, &plan);
    plan.reached = plan.last.score >= goal->gain;
    return plan;
}

struct plan plan_find(const struct forecaster *forecaster, const struct profile_point *point, double goal,
                      double speedup)
{
    return plan_search(forecaster, &(struct goal){point, goal, .speedup = speedup});
}
