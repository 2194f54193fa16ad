/* The model's constants, each with its reason. tests/unit/model/rules.c tests the rules that use them. */
#pragma once

#define MICROSECONDS 1000LL
#define MILLISECONDS 1000000LL

/* Earning */

/* A share forgets within a trial, so that trials err independently. */
#define SHARE_MEMORY_PERIODS 64
/* With fewer samples a share is mostly chance. */
#define SHARE_KNOWN_PERIODS 4
/* In segments this old, a sample's difference from the share is half trusted. In much shorter ones it would
 * land in the wrong round. */
#define SHARE_HALF_TRUST_PERIODS 2
/* How far `paid` may overshoot without raising `global`. A brake lets go a little late, and without this
 * margin each stall would put all other threads in debt. */
#define SURPLUS_NS (100 * MICROSECONDS)

/* Sampling */

/* The period is as short as these shares of a CPU allow. A search needs more samples than a named location.
 */
#define SEARCH_SAMPLING_SHARE 0.025
#define NAMED_SAMPLING_SHARE 0.01
/* Sampling gets one of these parts of --max-slowdown at most, and leaves the rest to probes and trials. */
#define SAMPLING_BUDGET_PARTS 3
/* A shorter period disturbs the target's caches, and a longer one leaves a trial too few samples. */
#define PERIOD_MIN_NS (500.0 * MICROSECONDS)
#define PERIOD_MAX_NS (4.0 * MILLISECONDS)
/* From block to block, since a fixed period could keep step with the target's rounds. */
#define PERIOD_JITTER 0.1
/* A sample may come this part of a period late before the hypervisor is blamed: interrupts are masked at
 * times. */
#define SAMPLE_LATE_PARTS 4

/* Bystanders */

/* A thread is none if it has dealt with another within a trial's length, or within this many units of
 * progress, however slow those are. */
#define LATELY_MIN_NS (200 * MILLISECONDS)
#define LATELY_EVENTS 4

/* Brakes */

/* Summoning a brake takes about as long, so a smaller debt waits. */
#define BRAKE_MIN_DEBT_NS (20 * MICROSECONDS)
/* A stall of this length stops its CPU's sampling clock. A shorter one is not worth two system calls. */
#define BRAKE_PAUSES_SAMPLING_NS (50 * MICROSECONDS)
/* A brake that comes later than this was kept by something that is not the profiler's doing. */
#define BRAKE_ARRIVAL_NS (100 * MICROSECONDS)
/* Virtual clocks stay true while a debt waits, but past this the order of events is too far off. */
#define DEBT_TOLERATED_NS (10 * MILLISECONDS)

/* Limits on harm */

/* An outsider that queues behind a brake waits for the patience and one more stall, which is under 5 ms.
 * It then has a time slice to itself. */
#define BRAKE_MAX_STALL_NS (2 * MILLISECONDS)
#define OUTSIDER_PATIENCE_NS (2 * MILLISECONDS)
#define OUTSIDER_BACKOFF_NS (4 * MILLISECONDS)
/* Well under the 95% at which the kernel throttles real-time threads. */
#define STALL_CAP_PCT 80
/* Lets one long round's debt be served in one go. */
#define STALL_CAP_BURST_NS (20 * MILLISECONDS)
/* The span over which --max-slowdown is promised. */
#define PACER_WINDOW_NS (10000 * MILLISECONDS)
/* A shorter trial holds too few samples. */
#define PACER_MIN_ROOM_NS (16 * MILLISECONDS)

/* Probes on calls */

/* Of the target's CPU time. Wake edges stand in for the probes on calls that sleep, so those may cost little.
 * Nothing stands in for those on spin locks. */
#define BUDGET_SHARE 0.005
#define BUDGET_SPIN_SHARE 0.05
/* Allowed besides, so that even a family that must go leaves a first picture in the table of waits. */
#define BUDGET_ALLOWANCE_NS (30 * MILLISECONDS)
/* Below this --max-slowdown the shares and the allowance shrink in proportion, to leave room for trials. */
#define BUDGET_WHOLE_FROM_PCT 20
/* Bounds the memory for a target with a lock in each object. Further objects share one row for each site. */
#define LEDGER_MAX_WAITS 4096

/* Stolen time */

/* A smaller share of a trial's CPU time is within the noise between trials. */
#define THEFT_HARMLESS_SHARE 0.04
/* A steady theft is part of the machine. Only one this many times the lower quartile is a burst. */
#define THEFT_TIMES_THE_USUAL 3
/* In trials: some ten seconds, so that a burst does not become the usual. */
#define THEFT_MEMORY 64

/* Trials */

/* Both ends of a trial are progress events. With fewer between them, one slow round decides it. */
#define TRIAL_MIN_EVENTS 5
/* The first of these parts of a trial does not count: shares are learnt in it, and queues settle. */
#define WARM_UP_PARTS 5
/* A trial that waits for its events is given up after this long, so that others get their turn. */
#define TRIAL_LIMIT_NS (10000 * MILLISECONDS)
/* A void trial is tried again, since a block with a gap is worth less. A lasting cause must not hold it up.
 */
#define TRIAL_TRIES 3
/* A baseline and six trials: few enough that the machine's speed holds throughout. */
#define PLAN_MAX_TRIALS 7
/* A shorter trial has too few samples. In a longer one the machine drifts from its baseline. */
#define PLAN_SHORTEST_NS (80 * MILLISECONDS)
#define PLAN_LONGEST_NS (200 * MILLISECONDS)
/* Between those, trials are sized so that each candidate gets this many, for a tight interval. */
#define ROUNDS_WANTED 15
/* The time that they are sized for, since a long duration is often only a limit. */
#define PLAN_HORIZON_NS (60000 * MILLISECONDS)

/* The search */

/* Locations are first tried, and ranked, near this speedup: it stands out of the noise, and is still
 * feasible. */
#define SEARCH_SPEEDUP_PCT 50
/* Below what trials can resolve, so a location that cannot bring more is not tried. */
#define NEGLIGIBLE_GAIN_PCT 0.5
/* An interval from fewer trials is too often narrow by chance to end an experiment on. */
#define TRIALS_TO_BE_SURE 8
/* In CPUs. A location this busy gets that many trials before it is given up, since missing it costs most. */
#define HOT_BUSY 0.2
/* Whole curves are dear, so only this many are refined. */
#define PLAN_LEADERS 3
/* Ranking a long experiment is slow, so it waits until this part of the trials is new. */
#define RANK_AFTER_ONE_IN 256

/* Estimates */

/* With fewer, Student's t makes an interval too wide to be of use. */
#define ESTIMATE_MIN_TRIALS 3
/* In points of speedup: how fast the weight of a trial at another speedup falls, since curves bend. */
#define NEARBY_SPEEDUP 20.0
/* How far the model's own errors reach, as a share of the delay. It was fitted on the scenarios of
 * tests/truth, so their scores do not confirm it; see docs/statistics.md. */
#define MODEL_REACH 0.05
/* A location's phase must be a smaller part of the run than this, or it is put down to chance. */
#define DISTINCT_PHASE 0.8
