/* Adding the best change, again and again, sees nothing where two threads must both become faster. So the
 * search starts from all changes, which surely have the gain, and takes away the least promising while the
 * rest still have it. It tries several ideas of what is promising, and keeps the shortest plan. */
#include "analysis/plan.h"

#include <math.h>

#define BUDGET_STEPS 3e8 /* replayed in all, after which plans are no longer trimmed: a few seconds */
#define NEARLY_ALL 0.9   /* of what can be had, where the goal is out of reach */
#define ORDERED_STEPS 12 /* so short a plan is ordered by trying each step in each place */

enum merit {
    MERIT_ALONE,   /* its own gain: right where the changes add up */
    MERIT_SAMPLES, /* right where threads wait for each other */
    MERIT_MISSED,  /* its own gain, and what all the others lose without it */
    MERITS,
};

struct option {
    const struct subject *subject;
    double merits[MERITS];
};

struct search {
    const struct forecaster *forecaster;
    unsigned point;
    double speedup, target;
    double budget; /* in questions */
};

/* The gain of each set of options. Free it. */
static struct estimate *gains_of(struct search *search, const GPtrArray *sets)
{
    g_autofree struct inquiry *inquiries = g_new(struct inquiry, sets->len);
    for (guint i = 0; i < sets->len; i++) {
        const GPtrArray *set = sets->pdata[i];
        struct faster *changes = g_new(struct faster, set->len);
        for (guint j = 0; j < set->len; j++)
            changes[j] = (struct faster){((const struct option *)set->pdata[j])->subject, search->speedup};
        inquiries[i] = (struct inquiry){.changes = changes, .count = set->len};
    }
    forecaster_ask(search->forecaster, inquiries, sets->len);
    struct estimate *gains = g_new0(struct estimate, sets->len + 1);
    for (guint i = 0; i < sets->len; i++) {
        gains[i] = inquiries[i].answers[search->point].gain;
        g_free(inquiries[i].answers);
        g_free((void *)inquiries[i].changes);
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

static struct estimate gain_of(struct search *search, GPtrArray *set)
{
    g_autoptr(GPtrArray) sets = sets_new();
    g_ptr_array_add(sets, g_ptr_array_ref(set));
    g_autofree struct estimate *gains = gains_of(search, sets);
    return gains[0];
}

static struct estimate *gains_without_each(struct search *search, GPtrArray *set)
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
    if (gain_of(search, rest).gain >= search->target) {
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
    return (first < second) - (first > second);
}

static GPtrArray *shortest_by(struct search *search, GPtrArray *all, enum merit merit)
{
    g_autoptr(GPtrArray) order = without(all, 0, 0);
    g_ptr_array_sort_with_data(order, by_merit, GUINT_TO_POINTER(merit));
    guint too_few = 0, enough = order->len;
    while (too_few + 1 < enough) {
        guint middle = (too_few + enough) / 2;
        g_autoptr(GPtrArray) set = first_of(order, middle);
        *(gain_of(search, set).gain >= search->target ? &enough : &too_few) = middle;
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
        g_autofree struct estimate *lacking = merit == MERIT_MISSED ? gains_without_each(search, all) : NULL;
        for (guint i = 0; lacking && i < all->len; i++) {
            struct option *option = all->pdata[i];
            option->merits[merit] = option->merits[MERIT_ALONE] + most - lacking[i].gain;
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
        g_autofree struct estimate *gains = gains_without_each(search, head);
        guint last = count - 1;
        for (guint i = count; i-- > 0;)
            last = gains[i].gain > gains[last].gain ? i : last;
        g_ptr_array_insert(set, (gint)count - 1, g_ptr_array_remove_index(set, last));
    }
}

static void list_steps(struct search *search, GPtrArray *set, GArray *steps)
{
    g_autoptr(GPtrArray) sets = sets_new();
    for (guint i = 0; i < set->len; i++)
        g_ptr_array_add(sets, first_of(set, i + 1));
    g_autofree struct estimate *gains = gains_of(search, sets);
    for (guint i = 0; i < set->len; i++)
        g_array_append_val(steps, ((struct plan_step){((struct option *)set->pdata[i])->subject, gains[i]}));
}

struct plan plan_find(const struct forecaster *forecaster, const struct profile_point *point, double goal,
                      double speedup)
{
    struct search search = {forecaster, point->index, speedup, goal,
                            BUDGET_STEPS / (double)(forecaster->steps + 50000)};
    struct plan plan = {.steps = g_array_new(false, false, sizeof(struct plan_step))};
    const GPtrArray *subjects = forecaster->subjects;
    g_autofree struct answer **alone = forecaster_ask_each(forecaster, subjects, speedup);
    g_autofree struct option *options = g_new(struct option, subjects->len);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (guint i = 0; i < subjects->len; i++) {
        const struct subject *subject = subjects->pdata[i];
        struct estimate gain = alone[i][point->index].gain;
        /* Rounded, so that gains which are as good as equal keep the order of their samples. */
        options[i] = (struct option){subject, {round(gain.gain * 100) / 100, subject->samples}};
        if (isfinite(gain.gain) && !(gain.high < 0) && !g_str_equal(subject->location->kind, "tree"))
            g_ptr_array_add(all, &options[i]);
        g_free(alone[i]);
    }
    plan.most = gain_of(&search, all);
    if (!all->len || !(plan.most.gain >= goal || plan.most.low > FORECAST_LEAST_GAIN))
        return plan;
    search.target = plan.most.gain >= goal ? goal : NEARLY_ALL * plan.most.gain;
    g_autoptr(GPtrArray) set = shortest(&search, all, plan.most.gain);
    order_steps(&search, set);
    list_steps(&search, set, plan.steps);
    plan.reached = g_array_index(plan.steps, struct plan_step, plan.steps->len - 1).gain.gain >= goal;
    return plan;
}
