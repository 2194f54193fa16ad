/* Passes the library's events on to the worker, and samples waves.
 *
 * Events are processed here and at once, since the runtime waits for some of them. They are sent only
 * afterwards, so that a worker that does not read keeps no wave stopped. */
#pragma once

#include "daemon/gpu/debugger/session.h"

/* Handles all pending events. Each wave that has stopped is resumed. */
void relay_events(struct session *session);

/* Has the library reread the loader's list. */
void relay_refresh(struct session *session);

/* The worker has processed a list update: the library now flushes the queues. */
void relay_flush(struct session *session);

/* Stops each wave, reads its program counter and resumes it, in one suspension of the queues. */
void relay_sample(struct session *session);
