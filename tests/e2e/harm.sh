#!/usr/bin/env bash
# The default method holds no running target that works for another process.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
unset CAUSAL_METHOD

step "a target that answers another process is recorded and not held"
mkfifo requests
background sh -c 'while echo; do sleep 0.01; done >requests'
background sh -c 'while read -r line; do :; done <requests'
expect_status 0 causalctl experiment start --pid "$pid" --progress syscall:read --duration 1s --wait -o profile
expect_match 'no trials ran, since the target wakes a process outside it' profile
jq -s . profile | expect_json 'all(.[]; .type != "trial") and (last | .held_ns == 0 and .own_pct > 0)'
