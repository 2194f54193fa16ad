# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154
# For experiments on the programs of tests/gpu, after harness.bash.
gpu=$BUILD_DIR/tests/gpu

start() { id=$(causalctl experiment start --pid "$pid" --progress work_done --speedups 50 --duration 5m "$@" 2>err); }
reported() { sleep 0.3 && reports "$1" "$id"; }
# gain LOCATION LOW HIGH: a trial adds at least a quarter of the delay that LOW takes. Otherwise the bounds are for expect_figure.
gain() {
    local row="first(.results[] | select(.location | test(\"^$1$\")))"
    wait_until reported "$row.points[0].trials >= $ENOUGH"
    jq -s . "state/$id.jsonl" | expect_json "[.[] | select(.type == \"location\" and (.name | test(\"^$1$\"))).id] as [\$id] |
        any(.[]; .type == \"trial\" and .location == \$id and 100 * .delay_ns / .real_ns > $2 / 4)"
    expect_figure "$row.points[0].gain | . > $2 and . < $3" "$id"
}
stop() { causalctl experiment stop "$id" >out; }
