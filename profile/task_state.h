/* How a look found a goroutine or a virtual thread that was on no thread. The values are stored. */
#pragma once

enum task_state {
    TASK_MOVED = 'm',  /* it waits, and has run since the last look */
    TASK_STILL = 's',  /* it has not */
    TASK_UNSEEN = 'u', /* it waits, and the last look did not read it */
    TASK_READY = 'r',  /* it only lacks a thread */
};

/* Of too many tasks, so many looks in a row read the same ones, which shows whether those move. */
#define TASK_LOOKS_PER_DRAW 6
