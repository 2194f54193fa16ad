/* Both methods pair a latency's BEGIN and END by their *key*, the first argument, where the keys fit. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* `lone` ENDs found no BEGIN, though it was due. Unless two requests in flight have `shared` a key, a few
 * may, since they may be longer than any that was seen whole. */
static inline bool keys_fit(double paired, double lone, bool shared)
{
    return lone <= (shared ? 0 : sqrt(paired));
}
