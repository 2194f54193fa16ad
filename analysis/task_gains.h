/* Corrects what the replays answer by the waits and queues of tasks, which they know nothing of. */
#pragma once

#include "analysis/tasks.h"

/* NULL if the forecaster has no tasks. Corrects its service's capacity. */
struct task_gains *task_gains_new(struct forecaster *forecaster);
void task_gains_free(struct task_gains *gains);

/* Does nothing without `gains`. */
void task_gains_answer(const struct task_gains *gains, struct inquiry *inquiry);
