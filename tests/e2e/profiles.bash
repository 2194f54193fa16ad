# shellcheck shell=bash
# Looking into raw profiles, for tests of where samples land.

# line_of FILE WORD: the line of a workload's source that has @WORD.
line_of() { grep -n "@$2\b" "$SOURCE_DIR/tests/workloads/$1" | cut -d: -f1; }

# shares PROFILE: {BINARY: {LOCATION: its percentage of the samples in that binary's locations}}
shares() {
    jq -s 'def by_id($type): INDEX(.[] | select(.type == $type); .id);
        by_id("module") as $modules | by_id("location") as $locations
        | [.[] | select(.type == "samples") | .locations[] | $locations[.[0] | tostring] + {count: .[1]}]
        | group_by(.module)
        | map((map(.count) | add) as $all | {
            key: ($modules[.[0].module | tostring].path | sub(".*/"; "")),
            value: (group_by(.name) | map({key: .[0].name, value: (100 * (map(.count) | add) / $all)}) | from_entries)})
        | from_entries' "$1"
}

# expect_gain PROFILE POINT LOW HIGH: of the first result for that point, at its first speedup.
expect_gain() {
    local gain="first(.results[] | select(.progress | test(\"$2\"))).points[0].gain"
    expect_report "$gain | type == \"number\"" "$1"
    expect_figure "$gain | . > $3 and . < $4" "$1"
}

# stacks PROFILE: [{count, names: the functions, innermost first}]
stacks() {
    jq -s 'INDEX(.[] | select(.type == "frame"); .id) as $frames
        | [.[] | select(.type == "stack") | {count, names: [$frames[.frames[] | tostring].function]}]' "$1"
}

has_samples() { stacks "$1" | jq -e "map(.count) | add >= $2"; }

# expect_within INNER OUTER PERCENT: of the stacks in `out` that have the first, so many have the second too.
expect_within() {
    expect_json "map(select(any(.names[]; test(\"$1\"))))
        | (map(select(any(.names[]; test(\"$2\"))).count) | add) >= $3 / 100 * (map(.count) | add)" out
}

# expect_go_callers PROGRAM, which is built from system_stack.go.
# shellcheck disable=SC2154 # background sets $pid
expect_go_callers() {
    background "$1"
    profile_for 2 'has_samples profile 300' \
        causalctl experiment start --pid "$pid" --method forecast "${BRISK[@]}" --wait --duration LENGTHs -o profile
    kill "$pid"
    stacks profile >out
    expect_within '^runtime.(callers|Callers)' main.viaCallers 90
    expect_within '^time.now' '^main[.]' 90
    expect_within asmcgocall main.viaC 80
    expect_within gosched_m main.viaYield 50
    expect_within gcDrain 'gcBgMarkWorker$|main[.]' 90
    expect_report 'any(.results[]; .location == "runtime.gcBgMarkWorker")' profile
}
