/* Shorthand for the simulator's scripts. */
#pragma once

#include "tests/unit/forecast/simulator.h"

enum path {
    CANDIDATE = 1,
    OTHER,
    CHORE,
    THE_WAIT,
    IDLING,
    LOCKING,
    DOZING
};

// clang-format off
#define WORK(path, us) {OP_WORK, path, (us) * 1000L, 0, 0}
#define NAP(path, us) {OP_NAP, path, (us) * 1000L, 0, 0}
#define DISK(path, us) {OP_DISK, path, (us) * 1000L, 0, 0}
#define TICK(us) {OP_TICK, DOZING, (us) * 1000L, 0, 0}
#define ARRIVAL(us) {OP_ARRIVAL, DOZING, (us) * 1000L, 0, 0}
#define VSYNC(us) {OP_VSYNC, DOZING, (us) * 1000L, 0, 0}
#define THINK(us) {OP_THINK, DOZING, (us) * 1000L, 0, 0}
#define TAKE(queue) {OP_TAKE, IDLING, 0, queue, 0}
#define TAKE_WITHIN(queue, us) {OP_TAKE, IDLING, (us) * 1000L, queue, 0}
#define LOCK(queue) {OP_TAKE, LOCKING, 0, queue, 0}
#define GIVE(queue) {OP_GIVE, 0, 0, queue, 0}
#define BARRIER(threads) {OP_BARRIER, IDLING, 0, 3, threads}
#define SEND(queue) {OP_SEND, 0, 0, queue, 0}
#define SERVE(queue) {OP_SERVE, IDLING, 0, queue, 0}
#define REPLY {OP_REPLY, 0, 0, 0, 0}
#define AWAIT {OP_AWAIT, THE_WAIT, 0, 0, 0}
#define DONE {OP_PROGRESS, 0, 0, 0, 0}
#define BEGIN {OP_PROGRESS, 0, 0, 0, 1}
#define END {OP_PROGRESS, 0, 0, 0, 2}
#define SPAWN(role) {OP_SPAWN, 0, 0, 0, role}
#define EVERY(rounds) {OP_EVERY, 0, 0, 0, rounds}
#define TIMES(rounds) {OP_TIMES, 0, 0, 0, rounds}
#define EXIT {OP_EXIT, 0, 0, 0, 0}
#define THREADS(count, ...) {count, {__VA_ARGS__}, false, false}
#define PEERS(count, ...) {count, {__VA_ARGS__}, true, false}
#define REMOTE(count, ...) {count, {__VA_ARGS__}, true, true}
// clang-format on

#define FASTER(path, part) ((struct question){.code = &(struct faster_stack){path, part}, .code_count = 1})
#define SHORTER(path, part) ((struct question){.waits = &(struct faster_stack){path, part}, .wait_count = 1})
