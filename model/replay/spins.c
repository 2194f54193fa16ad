#include "model/replay/spins.h"

#include "model/spin.h"

#include <math.h>

struct gain_range {
    double likely, least, most;
};

typedef TABLE(struct faster_stack) faster_stacks;

/* The part of a gain that may be lost to more spinning. */
static double at_risk(const struct spinning *spinning)
{
    return fmin(spinning->share / SPIN_ANYTHING_SHARE, 1);
}

/* How far to believe that the threads go their own ways. A little doubt is only the noise of the samples. */
static double looseness(const struct spinning *spinning)
{
    return spinning->misfit * spinning->misfit * (3 - 2 * spinning->misfit);
}

double spins_doubt(const struct spinning *spinning)
{
    return fmax(fmax(spinning->doubt, spinning->code_tie) * at_risk(spinning), looseness(spinning));
}

static void amounts_add_to(const amounts *list, double factor, double *sums)
{
    table_foreach(amount, list)
        sums[amount->of] += factor * amount->time;
}

/* A kind keeps up as long as it has spinning to give up. That surely holds of what it spins while the faster
 * code runs, likely of all at the same sites, and at most of all and its sleep. `met` is by code. */
static struct gain_range ceiling_of(const struct spinning *spinning, const double *own, const double *met)
{
    auto_free struct gain_range *spare = zeroed(struct gain_range, spinning->kinds.count);
    for (uint32_t i = 0; i < spinning->sites.count; i++) {
        const struct spin_site *site = &spinning->sites.rows[i];
        spare[site->kind].least += met[i];
        spare[site->kind].likely += met[i] >= SPIN_SITE_SHARE * site->spinning ? site->spinning : 0;
    }
    struct gain_range ceiling = {1, 1, 1};
    for (uint32_t i = 0; i < spinning->kinds.count; i++) {
        const struct spin_kind *kind = &spinning->kinds.rows[i];
        if (!kind->spins)
            continue;
        double running = kind->working + kind->spinning;
        double likely =
            spare[i].likely >= SPIN_SITE_SHARE * kind->spinning ? spare[i].likely : kind->spinning;
        double sure =
            fmax(spare[i].least - 2 * sqrt(spare[i].least / (kind->members * spinning->snapshot_count)), 0);
        ceiling.least = fmin(ceiling.least, (own[i] + sure) / running);
        ceiling.likely = fmin(ceiling.likely, (own[i] + likely) / running);
        ceiling.most =
            fmin(ceiling.most, fmax(own[i] + 1 - kind->working, (own[i] + kind->spinning) / running));
    }
    return ceiling;
}

/* No stack may spin. Fills in, by kind, the time that its own work saves. */
static struct gain_range path_gain(const struct spinning *spinning, const struct faster_stack *code,
                                   size_t count, double *own)
{
    double paths[SPIN_FITS] = {0};
    auto_free double *met = zeroed(double, spinning->sites.count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct spin_stack *use = &spinning->stacks.rows[code[i].stack];
        for (size_t j = 0; j < SPIN_FITS; j++)
            paths[j] += code[i].saved * use->critical[j];
        amounts_add_to(&use->kinds, code[i].saved, own);
        amounts_add_to(&use->sites, code[i].saved > 0, met);
    }
    struct gain_range ceiling = ceiling_of(spinning, own, met), gain = {0, 1, 0};
    for (size_t i = 0; i < SPIN_FITS; i++) {
        gain.likely += fmin(paths[i], ceiling.likely) / SPIN_FITS;
        gain.least = fmin(gain.least, fmin(paths[i], ceiling.least));
        gain.most = fmax(gain.most, fmin(paths[i], ceiling.most));
    }
    return gain;
}

/* A kind that spins saves the gain, in work or in spinning. Any other saves what its own work does, but no
 * more than the gain if it is waited for: it would then wait in its turn. */
static double kind_saved(const struct spin_kind *kind, double gain, double own, double stack_saved)
{
    if (kind->spins)
        return fmin(gain / (kind->working + kind->spinning), 1);
    return stack_saved * (own > gain ? 1 - kind->linked * (1 - gain / own) : 1);
}

static faster_stacks keep_pace(const struct spinning *spinning, const faster_stacks *code, double gain,
                               const double *own)
{
    auto_free float *asked = zeroed(float, spinning->stacks.count);
    table_foreach(faster, code)
        asked[faster->stack] = faster->saved;
    faster_stacks paced = {0};
    for (uint32_t stack = 0; stack < spinning->stacks.count; stack++) {
        double saved = 0, all = 0;
        table_foreach(amount, &spinning->stacks.rows[stack].kinds) {
            const struct spin_kind *kind = &spinning->kinds.rows[amount->of];
            all += amount->time * kind->members;
            saved += amount->time * kind->members * kind_saved(kind, gain, own[amount->of], asked[stack]);
        }
        if (saved > 0 || (!all && asked[stack] > 0))
            table_add(&paced, stack, all ? (float)(saved / all) : asked[stack]);
    }
    return paced;
}

/* The most that any reading of the spinning could gain: all of the code is on the critical path, as far as
 * the CPU time goes that it and the spinning take. */
static double utmost_gain(const struct spinning *spinning, const faster_stacks *code, const double *own)
{
    double saved = 0, steepest = 0;
    for (uint32_t i = 0; i < spinning->kinds.count; i++)
        saved += own[i] * spinning->kinds.rows[i].members;
    table_foreach(faster, code)
        steepest = fmax(steepest, faster->saved);
    return fmin(fmin(saved, steepest), saved / spinning->running + spinning->share);
}

/* Spinning that no running thread explains may be for a sleeper, or for a thread that lacks a CPU. */
static double unseen_gain(const struct script *script, const struct question *question)
{
    const struct spinning *spinning = &script->spinning;
    double shortened = 0,
           blind = spinning->any_spins ? spinning->blind + spinning->disturbed : spinning->share;
    for (size_t i = 0; i < question->wait_count; i++)
        shortened += question->waits[i].saved * script->stacks.rows[question->waits[i].stack].waited_ns;
    if (question->unthrottled || (question->cpus && question->cpus != script->cpus))
        return fmax(blind, spinning->doubt * spinning->share);
    return fmin(shortened / (script->facts.replayed_ns + 1), blind);
}

struct openness {
    struct gain_range gain;
    double utmost, unseen;
};

/* `apart` is the answer if the threads do not depend on each other after all. */
static void widen(struct estimate *estimate, struct estimate apart, const struct spinning *spinning,
                  const struct openness *open)
{
    const struct gain_range *gain = &open->gain;
    double tie = gain->most > 0 ? 1 - gain->least / gain->most : 0;
    double belief = fmax(fmin(2 * looseness(spinning), 1), fmin(tie, spinning->tie));
    double down =
        fmax(100 * (gain->likely - gain->least), spinning->doubt * at_risk(spinning) * estimate->gain);
    double up =
        fmax(100 * (gain->most - gain->likely), spinning->doubt * (100 * open->utmost - estimate->gain));
    up = fmax(up, belief * (apart.high - estimate->gain)) + 100 * open->unseen +
         spinning->blind * fabs(estimate->gain);
    down += spinning->any_spins ? spinning->disturbed * fabs(estimate->gain) : 0;
    estimate->low = estimate->gain -
                    hypot(estimate->gain - estimate->low, fmax(down, belief * (estimate->gain - apart.low)));
    estimate->high = estimate->gain + hypot(estimate->high - estimate->gain, up);
    estimate->high = estimate->high > 100 ? 100 : estimate->high;
    estimate->gain += looseness(spinning) * (apart.gain - estimate->gain);
}

struct estimate spins_ask(const struct forecast *forecast, const struct question *question,
                          struct answer *answers)
{
    const struct script *script = forecast_script(forecast);
    const struct spinning *spinning = &script->spinning;
    /* A faster spin loop only goes round more often. */
    auto_free faster_stacks code = {0};
    for (size_t i = 0; i < question->code_count; i++)
        if (!script->stacks.rows[question->code[i].stack].spins)
            table_add(&code, question->code[i].stack, question->code[i].saved);
    struct question plain = *question;
    plain.code = code.rows;
    plain.code_count = code.count;
    struct estimate cpu = forecast_ask(forecast, &plain, answers);
    if (spinning->share <= 0)
        return cpu;

    struct answer apart[RECORDING_MAX_COUNTERS];
    memcpy(apart, answers, script->points.count * sizeof(*answers));
    auto_free double *own = zeroed(double, spinning->kinds.count);
    struct openness open = {path_gain(spinning, code.rows, code.count, own), 0,
                            unseen_gain(script, question)};
    open.utmost = utmost_gain(spinning, &code, own);
    if (spinning->any_spins) {
        auto_free faster_stacks paced = keep_pace(spinning, &code, open.gain.likely, own);
        plain.code = paced.rows;
        plain.code_count = paced.count;
        cpu = forecast_ask(forecast, &plain, answers);
    }
    for (uint32_t i = 0; i < script->points.count; i++) {
        widen(&answers[i].gain, apart[i].gain, spinning, &open);
        widen(&answers[i].p99, apart[i].p99, spinning, &open);
    }
    return cpu;
}
