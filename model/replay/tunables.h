/* The constants of questions and their intervals, each with its reason. */
#pragma once

#define TAIL_MIN_REQUESTS 300 /* for a 99th percentile */

#define OPEN_TEST_SAVING 0.5 /* the load sets the throughput if with all code this much shorter */
#define OPEN_MOST_GAIN 0.02  /* it gains less than this */

/* Up to this many steps in all pooled recordings, every question gets a replay. Beyond it, a replay's own
 * chance is larger than a small change, so those are read off the slopes, which a few replays measure for
 * all. */
#define ALWAYS_REPLAYED_STEPS 40000
#define SLOPES_MOST 12
#define SLOPE_OWN_SHARE 0.1    /* of the CPU time: the steps from one place with this much get a slope */
#define SLOPE_SAVING 0.15      /* a slope is measured by making its steps this much shorter */
#define SLOPE_STEEP_SHARE 0.01 /* of the CPU time may be saved in steps that get shorter than that */
#define WAIT_MIN_SHARE 0.001   /* of a long recording: a smaller change to waits is lost in that chance */

/* The interval's allowance for what a replay leaves out, as parts of the gain and of the change. On other
 * CPUs, threads also contend and wake each other otherwise than recorded. */
#define FORECAST_REACH 0.05
#define CPUS_REACH 0.15
/* A service's replay decides all queueing anew, and cannot be as exact as one that keeps the recorded order.
 * It is not trusted if its mean latency is off by this factor. */
#define QUEUES_POOR 1.5
/* A CPU that never idles does the same work in less time than one that idles half of it: 10 to 30% less on a
 * virtual machine, which a recording hardly shows. A capacity's high end allows for this part of the idle
 * time. */
#define WARMER_REACH 0.5
#define SATURATING_CLIENTS 32 /* at least, and four for each CPU or thread of a pool */
#define LEAST_CPUS 0.05       /* what a host's scheduler leaves the requests, whatever else runs */
#define FIDELITY_POOR 0.1     /* a replay that is this far from its recording is not to be trusted */
