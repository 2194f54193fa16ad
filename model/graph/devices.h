/* A GPU is a strand that needs no CPU. It waits for each launch, and then naps for as long as the kernel ran.
 * Its steps are made when a thread has waited for it, since only that tells how long they took. */
#pragma once

#include "model/graph/builder.h"

/* The events are those that syncs_simplify() leaves. */
void device_gets_work(struct builder *builder, struct actor *launcher, const struct event *launch);
void device_was_idle(struct builder *builder, const struct event *awaited);

/* Returns the step that the sleeper has waited for. */
uint32_t device_finishes(struct builder *builder, struct actor *sleeper, const struct event *awaited);
