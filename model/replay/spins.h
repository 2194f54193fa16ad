/* Spinning is waiting, but leaves no event, so the replay cannot know whom a thread waits for. The samples
 * tell how much shorter the critical path becomes, and the replay is asked with the spinning threads' time
 * shortened by that, whatever they run. */
#pragma once

#include "model/replay/forecast.h"

/* As forecast_ask(), which takes spinning for work. An interval may be longer on one side. */
struct estimate spins_ask(const struct forecast *forecast, const struct question *question,
                          struct answer *answers);
