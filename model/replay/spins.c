#include "model/replay/spins.h"

#include "model/replay/outcome.h"
#include "model/replay/slack.h"
#include "model/spin.h"

#include <math.h>

struct spins {
    const struct recording *recording;
    const struct forecast *forecast;
    struct slack slack;
};

/* The part of a gain that may be lost to more spinning. */
static double at_risk(const struct slack *slack)
{
    return fmin(slack->spinning / SPIN_ANYTHING_SHARE, 1);
}

/* How far to believe that the threads go their own ways. A little doubt is only the noise of the samples. */
static double looseness(const struct slack *slack)
{
    return slack->misfit * slack->misfit * (3 - 2 * slack->misfit);
}

struct spins *spins_new(const struct forecast *forecast)
{
    const struct cast *cast = &forecast_stage(forecast)->cast;
    struct spins *spins = g_new(struct spins, 1);
    *spins = (struct spins){.forecast = forecast, .recording = cast->recording};
    if (cast->recording->spins->len)
        slack_init(&spins->slack, cast->recording, &cast->kinds);
    return spins;
}

struct spin_facts spins_facts(const struct spins *spins)
{
    const struct slack *slack = &spins->slack;
    return (struct spin_facts){slack->spinning,
                               fmax(fmax(slack->doubt, slack->code_tie) * at_risk(slack), looseness(slack))};
}

void spins_free(struct spins *spins)
{
    if (spins)
        slack_clear(&spins->slack);
    g_free(spins);
}

/* A crew that spins saves the gain, in work or in spinning. Any other saves what its own work does, but no
 * more than the gain if it is waited for: it would then wait in its turn. */
static double crew_saved(const struct crew *crew, double gain, double own, double stack_saved)
{
    if (crew->spins)
        return fmin(gain / (crew->working + crew->spinning), 1);
    return stack_saved * (own > gain ? 1 - crew->linked * (1 - gain / own) : 1);
}

static GArray *keep_pace(const struct slack *slack, const GArray *code, double gain, const double *own)
{
    g_autofree float *asked = g_new0(float, slack->stack_count);
    for (guint i = 0; i < code->len; i++)
        asked[g_array_index(code, struct faster_stack, i).stack] =
            g_array_index(code, struct faster_stack, i).saved;
    GArray *paced = g_array_new(false, false, sizeof(struct faster_stack));
    for (uint32_t stack = 0; stack < slack->stack_count; stack++) {
        const GArray *crews = slack->stacks[stack].crews;
        double saved = 0, all = 0;
        for (guint i = 0; crews && i < crews->len; i++) {
            const struct amount *amount = &g_array_index(crews, struct amount, i);
            const struct crew *crew = &slack->crews[amount->of];
            all += amount->time * crew->members;
            saved += amount->time * crew->members * crew_saved(crew, gain, own[amount->of], asked[stack]);
        }
        if (saved > 0 || (!crews && asked[stack] > 0))
            g_array_append_val(paced,
                               ((struct faster_stack){stack, crews ? (float)(saved / all) : asked[stack]}));
    }
    return paced;
}

/* The most that any reading of the spinning could gain: all of the code is on the critical path, as far as
 * the CPU time goes that it and the spinning take. */
static double utmost_gain(const struct slack *slack, const GArray *code, const double *own)
{
    double saved = 0, steepest = 0;
    for (uint32_t i = 0; i < slack->kind_count; i++)
        saved += own[i] * slack->crews[i].members;
    for (guint i = 0; i < code->len; i++)
        steepest = fmax(steepest, g_array_index(code, struct faster_stack, i).saved);
    return fmin(fmin(saved, steepest), saved / slack->running + slack->spinning);
}

/* Spinning that no running thread explains may be for a sleeper, or for a thread that lacks a CPU. */
static double unseen_gain(const struct spins *spins, const struct question *question)
{
    const struct slack *slack = &spins->slack;
    double shortened = 0, blind = slack->any_spins ? slack->blind + slack->disturbed : slack->spinning;
    for (size_t i = 0; i < question->wait_count; i++)
        shortened +=
            question->waits[i].saved * forecast_waits(spins->forecast)[question->waits[i].stack].waited_ns;
    if (question->unthrottled || (question->cpus && question->cpus != spins->recording->cpus))
        return fmax(blind, slack->doubt * slack->spinning);
    return fmin(shortened / (forecast_facts(spins->forecast)->replayed_ns + 1), blind);
}

struct openness {
    struct slack_gain gain;
    double utmost, unseen;
};

/* `apart` is the answer if the threads do not depend on each other after all. */
static void widen(struct estimate *estimate, struct estimate apart, const struct slack *slack,
                  const struct openness *open)
{
    const struct slack_gain *gain = &open->gain;
    double tie = gain->most > 0 ? 1 - gain->least / gain->most : 0;
    double belief = fmax(fmin(2 * looseness(slack), 1), fmin(tie, slack->tie));
    double down = fmax(100 * (gain->likely - gain->least), slack->doubt * at_risk(slack) * estimate->gain);
    double up = fmax(100 * (gain->most - gain->likely), slack->doubt * (100 * open->utmost - estimate->gain));
    up = fmax(up, belief * (apart.high - estimate->gain)) + 100 * open->unseen +
         slack->blind * fabs(estimate->gain);
    down += slack->any_spins ? slack->disturbed * fabs(estimate->gain) : 0;
    estimate->low = estimate->gain -
                    hypot(estimate->gain - estimate->low, fmax(down, belief * (estimate->gain - apart.low)));
    estimate->high = estimate->gain + hypot(estimate->high - estimate->gain, up);
    estimate->high = estimate->high > 100 ? 100 : estimate->high;
    estimate->gain += looseness(slack) * (apart.gain - estimate->gain);
}

struct estimate spins_ask(const struct spins *spins, const struct question *question, struct answer *answers)
{
    const struct slack *slack = &spins->slack;
    /* A faster spin loop only goes round more often. */
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct faster_stack));
    for (size_t i = 0; i < question->code_count; i++)
        if (!recording_spins_at(spins->recording, question->code[i].stack))
            g_array_append_val(code, question->code[i]);
    struct question plain = *question;
    plain.code = (const void *)code->data;
    plain.code_count = code->len;
    struct estimate cpu = forecast_ask(spins->forecast, &plain, answers);
    if (slack->spinning <= 0)
        return cpu;

    guint points = spins->recording->points->len;
    g_autofree struct answer *apart = g_memdup2(answers, points * sizeof(*answers));
    g_autofree double *own = g_new0(double, slack->kind_count);
    struct openness open = {slack_gain(slack, plain.code, plain.code_count, own), 0, 0};
    open.utmost = utmost_gain(slack, code, own);
    open.unseen = unseen_gain(spins, question);
    if (slack->any_spins) {
        g_autoptr(GArray) paced = keep_pace(slack, code, open.gain.likely, own);
        plain.code = (const void *)paced->data;
        plain.code_count = paced->len;
        cpu = forecast_ask(spins->forecast, &plain, answers);
    }
    for (guint i = 0; i < points; i++) {
        widen(&answers[i].gain, apart[i].gain, slack, &open);
        widen(&answers[i].p99, apart[i].p99, slack, &open);
    }
    return cpu;
}
