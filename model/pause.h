/* What both methods leave out as a pause: a long gap in which nothing of the target ran, while it was stopped
 * or frozen, or while a CPU that it held took no sample. A stall in a call, or work without progress, is the
 * program's own. */
#pragma once

/* Hundreds of samples are missing from a gap this long, so whatever held a CPU through it stood still. */
#define PAUSE_MIN_NS 250000000
