#!/usr/bin/env bash
# What event loops await. The stored profiles are of tests/bench/awaits, which measured the gains.
source "$(dirname "$0")/harness.bash"
export CAUSAL_METHOD=forecast
stored=$SOURCE_DIR/tests/fixtures/awaits

while read -r name leader real; do
    step "$name"
    expect_report "[.results | group_by(.progress)[][0]] |
        length > 0 and all(.location == \"$leader\" and (.ranked_by.gain - $real | fabs) < 8)" "$stored/$name.jsonl.gz"
done <<'END'
python-call-aiohttp-uvloop wait:get 36.6
python-call-job wait:get 43.7
python-timers wait:back_off 36.4
python-thread wait:look_up 44.1
node-both wait:back_off 34.8
node-timer-job wait:back_off 47.7
nginx-slow wait:ngx_linux_sendfile_chain 46.4
END

step "a loop that awaits has room, and so has a peer that does"
expect_json '.capacity.per_second > 2000' report.json

step "a queue behind a timer gains with it, and leaves the capacity open"
expect_report '(.results[0] | .location == "wait:back_off" and (.ranked_by.gain - 48.7 | fabs) < 8) and .capacity.low < 55' "$stored/python-lock.jsonl.gz"

step "on a busy loop, each endpoint keeps its own call or timer, and queues behind the code that blocks"
own() { echo "([.results[] | select(.progress == \"GET /$1\" and .location == \"wait:$2\").own_share] | add // 0)"; }
expect_report "$(own timer back_off) > 55 and $(own crunch back_off) == 0 and $(own crunch get) > 15 and $(own timers get) < 8" "$stored/mixed.jsonl.gz"
expect_json 'first(.results[] | select(.progress == "GET /quick")).location | startswith("crunch")' report.json

step "a damaged look is left out"
zcat "$stored/node-timer-job.jsonl.gz" | jq -c 'if .type == "timers" and .look == 3 then .timers = [[99999, 1, 5], "x"] else . end' >damaged
expect_report '.results[0].location == "wait:back_off"' damaged

need_bpf
[[ $(uname -m) == x86_64 ]] || skip "their frames are read only on x86-64"
head -c 1 /dev/zero >state

# record FILTER PROGRAM...: until the filter is true of the profile's paths, as lists of the script's functions.
record() {
    background "${@:2}" state 0 1 /timer >dots
    wait_until test -s dots
    # shellcheck disable=SC2016
    echo 'INDEX(.[] | select(.type == "frame"); .id) as $frames | [.[] | select(.type == "timers").timers[][0]] as $timers |
        map(select(.type == "path") | {timer: (.id | IN($timers[])), names: [$frames[.frames[] | tostring] | select(.in_scope).function]}) |' "$1" >filter
    profile_for 1 'jq -sef filter profile' causalctl experiment start --pid "$pid" --duration LENGTHs --wait -o profile
    finish "$pid"
}

step "asyncio's timers are recorded with who awaits them"
need_command "${PYTHON:=/usr/bin/python3}"
record 'any(.timer and .names == ["back_off", "page", "work"])' "$PYTHON" "$SOURCE_DIR/tests/truth/awaits.py"

step "so are Node's, and a function that goes on after an await has its callers"
need_command "${NODE:=node}"
(($("$NODE" -p 'parseInt(process.versions.node)') >= 20)) || skip "this Node is older than 20"
record 'any(.timer and .names == ["back_off", "page", "work"]) and any(.names == ["render", "page", "work"])' "$NODE" "$SOURCE_DIR/tests/truth/awaits.js"
