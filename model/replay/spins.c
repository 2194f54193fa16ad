#include "model/replay/spins.h"

#include "model/spin.h"

#include <math.h>

/* What a change saves, in parts of the time. A kind that spins keeps up until it has no time to spare. */
struct spin_gain {
    double path;   /* on the critical path */
    double least;  /* it spares what it spins while the changed code is awaited */
    double likely; /* all its spinning in the same places */
    double most;   /* all its spinning and sleep, and a kind's threads take over each other's work */
    double utmost; /* besides, all of the code is on the path */
};

/* `saved` is by stack. Fills in, by kind, the time that its own work saves. */
static struct spin_gain gain_of(const struct spinning *spinning, const float *saved, double *own)
{
    auto_free double *spare = zeroed(double, spinning->kinds.count);
    auto_free bool *sites = zeroed(bool, spinning->uses.count + 1);
    double path = 0, shared = 0, awaited = 0, cpu = 0, steepest = 0;
    table_foreach(use, &spinning->uses) {
        const struct spin_kind *kind = &spinning->kinds.rows[use->kind];
        double part = saved[use->stack];
        if (part <= 0)
            continue;
        path += part * use->critical;
        shared += part * fmax(use->critical, kind->shared * use->time / (kind->running - kind->spinning));
        awaited += use->awaited;
        sites[use->site] = true;
        own[use->kind] += part * use->time;
        cpu += part * use->time;
        steepest = fmax(steepest, part);
    }
    table_foreach(use, &spinning->uses)
        spare[use->kind] += use->spins && sites[use->code + 1] ? use->time : 0;
    struct spin_gain gain = {path, fmax(path - steepest * (spinning->doubt + spinning->blind), 0), path,
                             shared, fmin(cpu, steepest)};
    if (!spinning->any_spins)
        gain.utmost = fmin(gain.utmost, cpu / spinning->running + spinning->share);
    for (uint32_t i = 0; i < spinning->kinds.count; i++) {
        const struct spin_kind *kind = &spinning->kinds.rows[i];
        if (!kind->spins)
            continue;
        double at_sites = spare[i] > 0 ? spare[i] : kind->spinning;
        gain.least = fmin(gain.least, (own[i] + fmin(at_sites, awaited * kind->running)) / kind->running);
        gain.likely = fmin(gain.likely, (own[i] + at_sites) / kind->running);
        gain.utmost = fmin(gain.utmost, (own[i] + kind->spinning) / kind->running + kind->asleep);
    }
    gain.most = fmin(gain.most, gain.utmost);
    return gain;
}

/* A kind that spins saves the gain, in work or in spinning. Any other saves what its own work does, but on
 * the critical path it keeps the spinners' pace: it would else wait in its turn. */
static void keep_pace(const struct script *script, const struct spin_gain *gain, const double *own,
                      float *saved)
{
    auto_free double *time = zeroed(double, script->stacks.count);
    auto_free double *less = zeroed(double, script->stacks.count);
    double kept = gain->path > 0 ? gain->likely / gain->path : 1;
    table_foreach(use, &script->spinning.uses) {
        const struct spin_kind *kind = &script->spinning.kinds.rows[use->kind];
        double asked = saved[use->stack], critical = fminf(use->critical, use->time);
        double paced = kept * (kind->asleep * asked + (1 - kind->asleep) * own[use->kind] / kind->running);
        time[use->stack] += use->time;
        less[use->stack] +=
            kind->spins ? use->time * gain->likely : critical * paced + (use->time - critical) * asked;
    }
    for (uint32_t i = 0; i < script->stacks.count; i++)
        saved[i] = time[i] > 0 ? (float)(less[i] / time[i]) : saved[i];
}

static struct estimate ask(const struct forecast *forecast, struct question question, const float *saved,
                           struct answer *answers)
{
    auto_free TABLE(struct faster_stack) code = {0};
    for (uint32_t i = 0; i < forecast_script(forecast)->stacks.count; i++)
        if (saved[i] > 0)
            table_add(&code, i, saved[i]);
    question.code = code.rows;
    question.code_count = code.count;
    return forecast_ask(forecast, &question, answers);
}

/* Spinning that no running thread explains may be for a sleeper, or for a thread that lacks a CPU. */
static double unseen_gain(const struct script *script, const struct question *question)
{
    if (question->unthrottled || (question->cpus && question->cpus != script->cpus))
        return fmax(script->spinning.blind, script->spinning.doubt * script->spinning.share);
    double shortened_ns = 0;
    for (size_t i = 0; i < question->wait_count; i++)
        shortened_ns += question->waits[i].saved * script->stacks.rows[question->waits[i].stack].waited_ns;
    return fmin(shortened_ns / (script->facts.replayed_ns + 1), script->spinning.blind);
}

/* `plain` takes spinning for work. From the doubt that is warned of on, the interval covers every reading. */
static void widen(struct estimate *estimate, struct estimate plain, const struct spinning *spinning,
                  const struct spin_gain *spun, double unseen)
{
    double doubt = spinning->doubt / SPIN_DOUBT_WARNED, open = fmin(doubt * doubt, 1), gain = estimate->gain;
    double down = fmax(100 * (spun->likely - spun->least), open * gain);
    double up = fmax(100 * (spun->most - spun->likely), open * (fmax(100 * spun->utmost, plain.high) - gain));
    estimate->low = gain - hypot(gain - estimate->low, down);
    estimate->high = gain + hypot(estimate->high - gain, up + 100 * unseen);
    estimate->high = estimate->high > 100 ? 100 : estimate->high;
}

struct estimate spins_ask(const struct forecast *forecast, const struct question *question,
                          struct answer *answers)
{
    const struct script *script = forecast_script(forecast);
    const struct spinning *spinning = &script->spinning;
    bool whole_processes = question->code_count > 0; /* which spin for less time too */
    for (size_t i = 0; i < question->code_count; i++)
        whole_processes &= script->stacks.rows[question->code[i].stack].process;
    if (spinning->share <= 0 || whole_processes)
        return forecast_ask(forecast, question, answers);
    /* A faster spin loop only goes round more often. */
    auto_free float *saved = zeroed(float, script->stacks.count);
    for (const struct faster_stack *code = question->code; code < question->code + question->code_count;
         code++)
        saved[code->stack] = script->stacks.rows[code->stack].spins ? 0 : code->saved;
    struct estimate cpu = ask(forecast, *question, saved, answers);
    struct answer plain[RECORDING_MAX_COUNTERS];
    memcpy(plain, answers, script->points.count * sizeof(*answers));
    auto_free double *own = zeroed(double, spinning->kinds.count);
    struct spin_gain spun = gain_of(spinning, saved, own);
    if (spinning->any_spins) {
        keep_pace(script, &spun, own, saved);
        cpu = ask(forecast, *question, saved, answers);
    }
    double unseen = unseen_gain(script, question);
    for (uint32_t i = 0; i < script->points.count; i++) {
        widen(&answers[i].gain, plain[i].gain, spinning, &spun, unseen);
        widen(&answers[i].p99, plain[i].p99, spinning, &spun, unseen);
    }
    return cpu;
}
