#include "model/trials/pacer.h"

struct spending {
    int64_t delay_ns, end_ns;
};

struct standing {
    int64_t lost_ns, start_ns, end_ns;
    double second_pct; /* of the second that ends with it */
};

void pacer_init(struct pacer *pacer, double budget_pct)
{
    *pacer = (struct pacer){.budget_pct = budget_pct,
                            .window_ns = PACER_WINDOW_NS,
                            .spent = g_array_new(false, false, sizeof(struct spending)),
                            .stood = g_array_new(false, false, sizeof(struct standing))};
}

void pacer_clear(struct pacer *pacer)
{
    g_clear_pointer(&pacer->spent, g_array_unref);
    g_clear_pointer(&pacer->stood, g_array_unref);
}

static bool unbounded(const struct pacer *pacer, unsigned speedup_pct)
{
    return pacer->budget_pct >= 100 || speedup_pct == 0;
}

static int64_t budget_ns(const struct pacer *pacer)
{
    return (int64_t)(MAX(pacer->budget_pct - pacer->standing_pct, 0) / 100 * (double)pacer->window_ns);
}

int64_t pacer_longest_ns(const struct pacer *pacer, unsigned speedup_pct)
{
    return unbounded(pacer, speedup_pct) ? INT64_MAX : budget_ns(pacer) * 100 / speedup_pct;
}

int64_t pacer_start_ns(const struct pacer *pacer, unsigned speedup_pct, int64_t length_ns, int64_t now)
{
    if (unbounded(pacer, speedup_pct))
        return now;
    int64_t left_ns = budget_ns(pacer) - length_ns * speedup_pct / 100;
    for (guint i = pacer->spent->len; i-- > 0;) {
        const struct spending *spending = &g_array_index(pacer->spent, struct spending, i);
        left_ns -= spending->delay_ns;
        if (left_ns < 0)
            return MAX(now, spending->end_ns + pacer->window_ns);
    }
    return now;
}

int64_t pacer_allowed_ns(const struct pacer *pacer, unsigned speedup_pct, int64_t now)
{
    if (unbounded(pacer, speedup_pct))
        return INT64_MAX;
    int64_t left_ns = budget_ns(pacer);
    for (guint i = 0; i < pacer->spent->len; i++) {
        const struct spending *spending = &g_array_index(pacer->spent, struct spending, i);
        if (spending->end_ns + pacer->window_ns > now)
            left_ns -= spending->delay_ns;
    }
    return MAX(left_ns, 0) * 100 / speedup_pct;
}

void pacer_spend(struct pacer *pacer, int64_t delay_ns, int64_t end_ns)
{
    while (pacer->spent->len &&
           g_array_index(pacer->spent, struct spending, 0).end_ns + pacer->window_ns <= end_ns)
        g_array_remove_index(pacer->spent, 0);
    struct spending spending = {.delay_ns = delay_ns, .end_ns = end_ns};
    g_array_append_val(pacer->spent, spending);
}

void pacer_stand(struct pacer *pacer, int64_t lost_ns, int64_t start_ns, int64_t end_ns)
{
    while (pacer->stood->len &&
           g_array_index(pacer->stood, struct standing, 0).end_ns + pacer->window_ns <= end_ns)
        g_array_remove_index(pacer->stood, 0);
    struct standing latest = {.lost_ns = lost_ns, .start_ns = start_ns, .end_ns = end_ns};
    double dearest_pct = 0;
    for (guint i = 0; i < pacer->stood->len; i++) {
        const struct standing *earlier = &g_array_index(pacer->stood, struct standing, i);
        dearest_pct = MAX(dearest_pct, earlier->second_pct);
        if (earlier->end_ns + NS_PER_S > end_ns) {
            lost_ns += earlier->lost_ns;
            start_ns = MIN(start_ns, earlier->start_ns);
        }
    }
    latest.second_pct = 100 * (double)lost_ns / (double)MAX(end_ns - start_ns, NS_PER_S);
    g_array_append_val(pacer->stood, latest);
    /* Until a whole second is known, trials reckon with the rate so far, but only what was lost overdraws. */
    pacer->standing_pct = MAX(dearest_pct, 100 * (double)lost_ns / (double)(end_ns - start_ns));
    pacer->overdrawn |=
        pacer->budget_pct < 100 &&
        (pacer->budget_pct - latest.second_pct) / 100 * (double)pacer->window_ns < PACER_MIN_ROOM_NS;
}

void pacer_work(struct pacer *pacer, int64_t lost_ns, int64_t end_ns)
{
    pacer_spend(pacer, lost_ns, end_ns);
    if (end_ns - pacer->work_since_ns >= pacer->window_ns) {
        pacer->work_since_ns = end_ns;
        pacer->work_ns = 0;
    }
    pacer->work_ns += lost_ns;
    pacer->overdrawn |= pacer->budget_pct < 100 && pacer->work_ns > budget_ns(pacer);
}
