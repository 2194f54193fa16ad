#!/usr/bin/env bash
# Node's functions get their own names and lines. tests/bench/node has the other versions and the gains.
source "$(dirname "$0")/harness.bash"
need_bpf
need_command "${NODE:=node}"
[[ $(uname -m) == x86_64 ]] || skip "Node's frames are read only on x86-64"
export CAUSAL_METHOD=forecast
PROGRAMS=$SOURCE_DIR/tests/workloads/node

# Makes ./stacks of ./profile: each has a count, and its frames that have a file, innermost first.
list_stacks() {
    jq -s 'INDEX(.[] | select(.type == "frame"); .id) as $frames |
        [.[] | select(.type == "stack") | {count, frames: [$frames[.frames[] | tostring] | select(.file)]}]' profile >stacks
}

is_writing() { (($(awk '/^syscw/ {print $2}' "/proc/$pid/io") > 20)); }

# record FILTER NODE_ARG...: until the filter is true of ./stacks.
record() {
    background "$NODE" "${@:2}"
    wait_until is_writing
    profile_for 2 "list_stacks && jq -e '$1' stacks" \
        causalctl experiment start --pid "$pid" --progress syscall:write --duration LENGTHs --wait -o profile
    ! is_gone "$pid" || fail "it has ended"
    finish "$pid"
}

line_of() { grep -n "mark: $1" "$PROGRAMS/tiers.mjs" | cut -d: -f1; }

if (($("$NODE" -p 'parseInt(process.versions.node)') < 20)); then
    step "an old Node is told so at once, and is named from its perf map"
    background "$NODE" "$PROGRAMS/tiers.mjs"
    wait_until is_writing
    causalctl experiment start --pid "$pid" --duration 2s --wait >out 2>err || true
    expect_match 'older than Node 20.*--perf-basic-prof' <(cat out err)
    finish "$pid"
    record 'any(.frames[0].function == "inlined")' --perf-basic-prof --no-turbo-inlining "$PROGRAMS/tiers.mjs"
    rm "/tmp/perf-$pid.map"
    exit
fi

step "functions, files and lines"
record "any([.frames[:2][] | .function, .line] == [\"inlined\", $(line_of inlined), \"größe\", $(line_of call)]) and
    any(.frames[0].function == \"matching\") and any(.frames[0].function == \"(anonymous at tiers.mjs:$(line_of nameless))\")" \
    ${FLAGS:+"$FLAGS"} "$PROGRAMS/tiers.mjs"
expect_report "first(.results[] | select(.location == \"inlined\")) | .file == \"$PROGRAMS/tiers.mjs\" and .line == $(line_of inlined) - 1" profile
expect_json 'all(.results[]; .location | test("Builtins_|v8::") | not)' report.json

step "through collections, deoptimisation and reloading, code keeps its name and the program its results"
record '[.[].frames[0].function // "" | select(startswith("work"))] | unique | length > 10' \
    --expose-gc --compact-on-every-full-gc ${FLAGS:+"$FLAGS"} "$PROGRAMS/changing.js"
# On a host that keeps the worker waiting, a script can be gone, and its memory used again, before it is read.
# shellcheck disable=SC2016
expect_json '[.[].frames | select(.[0].function // "" | test("^work[0-9]+$")) | (.[0].function[4:] | tonumber) as $n |
    .[0].file == "/made/script\($n).js" and (.[0].line == null or (.[0].line - $n % 7 | . >= 1 and . <= 5)) and
    all(.[1:][].function | select(test("^(work|call)[0-9]")); .[4:] == "\($n)")] | (map(select(.)) | length) > 0.9 * length' stacks
expect_match '"function":"garbage collection"' profile
