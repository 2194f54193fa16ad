/* Finds who holds what a queue of tasks waits for. Go's mutex does not know that, nor does a channel. So each
 * reading is tested on the looks: its holders must be there whenever others wait, and never too many. */
#pragma once

#include "analysis/tasks.h"

/* Fills in the queue from `contended` on, and marks its holders' paths. */
void holders_find(struct tasks *tasks, struct task_queue *queue);
