/* Spinning is waiting, but leaves no event, so the replay cannot know whom a thread waits for. The samples
 * tell how much shorter the critical path becomes, and the replay is asked with the spinning threads' time
 * shortened by that, whatever they run. */
#pragma once

#include "model/replay/forecast.h"

struct spins;

struct spin_facts {
    double share; /* of the CPU time */
    double doubt; /* from 0 to 1: how much of a gain that leaves open */
};

/* The forecast must outlive it. */
struct spins *spins_new(const struct forecast *forecast);
void spins_free(struct spins *spins);

struct spin_facts spins_facts(const struct spins *spins);

/* As forecast_ask(), which takes spinning for work. An interval may be longer on one side. */
struct estimate spins_ask(const struct spins *spins, const struct question *question, struct answer *answers);
