/* Whether the default method may hold a target that was running already. It never holds one that serves
 * others or is paced by them: they would feel it, and trials of such a target are wrong anyway. */
#pragma once

#include "daemon/worker/target/session.h"

/* In any span of this length, such a target loses at most OPTIONS_USUAL_SLOWDOWN_PCT. */
#define HOLDING_WINDOW_NS (2 * NS_PER_S)

/* Whether these rules apply. They do not if the user asked for trials, or launched the target. */
bool holding_is_limited(const struct session *session);

/* What speaks against holding the target by now, as a clause; or NULL. */
const char *holding_objection(const struct session *session);
