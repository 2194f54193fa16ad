#!/usr/bin/env bash
# Debian's PHP and Ruby get their own names and lines. tests/bench/scripts has the other versions and the gains.
source "$(dirname "$0")/harness.bash"
need_bpf
[[ $(uname -m) == x86_64 ]] || skip "their frames are read only on x86-64"
export CAUSAL_METHOD=forecast

# check INTERPRETER PROGRAM STACK: the last is a pattern for one that ends in `prepare`.
check() {
    local program=$SOURCE_DIR/tests/workloads/scripts/$2 line
    need_command "$1"
    step "$1"
    line=$(grep -n 'mark: prepare' "$program" | cut -d: -f1)
    background "$1" "$program" run 100
    wait_until pgrep -P "$pid"
    profile_for 1 "causalctl report profile --format folded >stacks && grep -q prepare stacks && grep -q audit stacks &&
        grep -q '\"function\":\"serve\"' profile" causalctl experiment start --pid "$pid" --duration LENGTHs --wait -o profile
    causalctl report profile --format folded >stacks
    expect_match "$3" stacks
    jq -s . profile | expect_json "any(.[]; .type == \"frame\" and .function == \"prepare\" and .line == $line and .file == \"$program\")"
    expect_no_match unsupported-runtime profile
    finish "$pid"
}

[[ ${PHP:=php} == none ]] || check "$PHP" truth.php '\{top level of truth.php\};\{closure at truth.php:[0-9]+\};array_map;prepare[ ;]'
[[ ${RUBY:=ruby} == none ]] || check "$RUBY" truth.rb 'block at truth.rb:30;(.*;)?block at truth.rb:32;prepare[ ;]'
