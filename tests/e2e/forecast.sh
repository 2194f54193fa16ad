#!/usr/bin/env bash
# Forecasts of real processes: peers, batch jobs, and that they run beside trials.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
unset CAUSAL_METHOD

# The parent is only a peer.
step "one of two processes that take turns"
background_on_one_cpu "$WORKLOADS/truth" two-processes run 100
wait_until pgrep -P "$pid"
profile_for 2 'reports .results[0] profile' \
    causalctl experiment start --pid "$(pgrep -P "$pid")" --method forecast --duration LENGTHs --wait -o profile
expect_report 'first(.results[] | select(.location == "other_work")) | .progress == "work" and .method == "forecast" and all(.points[]; .trials == 0)' profile
jq -s '[.[] | select(.type == "threads").threads[]]' profile | expect_json 'any(.[]; .[1:3] == [false, "truth"]) and any(.[]; .[1])'
jq -s . profile | expect_json 'all(.[]; .type != "trial") and any(.[]; .function == "other_work") and all(.[]; .function != "candidate")'
finish "$pid"

step "a batch job needs one run, and is recorded from its start"
truncate --size 100M zeros
expect_status 0 causalctl run -o profile -- sha256sum zeros
expect_report '.results[0].progress == "work" and .results[0].verdict == "gain"' profile
jq -s . profile | expect_json 'any(.[]; .type == "recorded" and .whole)'

step "by default, trials follow; a forecast alone runs beside them"
# shellcheck disable=SC2119
start_daemon
profile_for 4 'has_trials profile' \
    causalctl run "${QUICK[@]}" --duration LENGTHs -o profile -- "$WORKLOADS/restless" steady 100
expect_report '.results[0].method == "both"' profile
background "$WORKLOADS/restless" steady 100
id=$(causalctl experiment start --pid "$pid" "${QUICK[@]}" --method trials --duration 10m 2>err)
held=$pid
background "$WORKLOADS/pool" housekeeper run 100
profile_for 2 'reports .results[0] profile' \
    causalctl experiment start --pid "$pid" --progress work_done --only tree:journalist --method forecast "${BRISK[@]}" \
    --duration LENGTHs --wait -o profile
expect_report '.results[0] | .location == "tree:journalist" and .location_kind == "tree"' profile
has_state "$id" running >out
finish "$held"
