/* Runs scripted threads that only ever wait by spinning, each on its own CPU, and samples them as the
 * recorder would. Running the changed scripts gives the true gain. */
#pragma once

#include "model/graph/graph.h"
#include "model/replay/shares.h"

enum path {
    CANDIDATE = 1,
    OTHER,
    THIRD,
    SPIN,
    SPIN_ELSEWHERE,
    PATHS,
};

enum act {
    ACT_REPEAT,
    ACT_WORK,    /* at `path`, for about `us` */
    ACT_POLL,    /* spins at `path` until the next multiple of `us` */
    ACT_TAKE,    /* spins at `path` for a token from `queue` */
    ACT_GIVE,    /* a token to `queue` */
    ACT_BARRIER, /* spins at `path` for all threads that have one */
    ACT_DONE,
};

struct act_row {
    enum act act;
    enum path path;
    int us, queue;
};

struct spinner {
    int threads;
    struct act_row script[8];
};

struct spin_program {
    struct spinner roles[3];
    int tokens[2];
    int skew_us; /* each CPU's sample comes up to this much late */
};

// clang-format off
#define WORK(path, us) {ACT_WORK, path, us, 0}
#define POLL(us) {ACT_POLL, SPIN, us, 0}
#define TAKE(queue) {ACT_TAKE, SPIN, 0, queue}
#define GIVE(queue) {ACT_GIVE, 0, 0, queue}
#define BARRIER(path) {ACT_BARRIER, path, 0, 0}
#define DONE {ACT_DONE, 0, 0, 0}
// clang-format on

struct recording *spinner_record(const struct spin_program *program);

/* In percent. */
double spinner_gain(const struct spin_program *program, struct faster_stack faster);
