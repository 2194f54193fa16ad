#!/usr/bin/env bash
# Targets that execute another program.
source "$(dirname "$0")/harness.bash"
need_bpf
export CAUSAL_METHOD=forecast

step "a command that is given its CPUs by another"
causalctl run -o profile -- taskset -c "$(allowed_cpus | sed -n 1p)" timeout --preserve-status 0.7 sh -c 'trap exit TERM; while :; do :; done' >out 2>err || true
expect_json 'select(.type == "recorded").cpus == 1' profile

# attach DURATION: starts recording $pid, and sets $client.
attach() {
    causalctl experiment start --pid "$pid" --duration "$1" --wait -o profile >out 2>err &
    client=$!
    wait_until grep -q recording err
}

step "a wrapper is followed into its program, without a word"
mkfifo go
background bash -c 'read -r <go; exec md5sum /dev/zero'
attach 2s
echo >go
wait "$client"
finish "$pid"
rm err
expect_report 'any(.results[]; .module // "" | endswith("md5sum")) and all(.warnings[]; .code | IN("mixed-builds", "target-ended") | not)' profile

step "a program that has been at work is not averaged with the next"
background bash -c 'trap "exec md5sum /dev/zero" USR1; while :; do :; done'
attach 30s
cpu_ticks() { cut -d ' ' -f 14 "/proc/$pid/stat"; }
has_worked() { (($(cpu_ticks) > before + 70)); }
before=$(cpu_ticks)
wait_until has_worked
kill -USR1 "$pid"
wait "$client"
expect_report 'any(.warnings[]; .code == "target-ended") and all(.warnings[]; .code != "mixed-builds")' profile
causalctl report profile --format folded >stacks
expect_no_match 'md5sum[+]' stacks
