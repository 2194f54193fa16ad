#!/usr/bin/env bash
# Forecasts of real processes: their figures, peers, batch jobs, and that they run beside trials.
source "$(dirname "$0")/harness.bash"
need_bpf
unset CAUSAL_METHOD

# at_half LOCATION: a filter for its forecast at 50%.
at_half() { echo "first(.results[] | select(.location == \"$1\")).points | map(select(.speedup == 50))[0]"; }

# The child does 2,000 units of each 5,000. Its parent is only a peer.
step "one of two processes that take turns"
background_on_one_cpu "$WORKLOADS/truth" two-processes run 100
wait_until pgrep -P "$pid"
lengthen_until "reports '$(at_half other_work) | .high - .low < 8' profile" \
    causalctl experiment start --pid "$(pgrep -P "$pid")" --method forecast --duration LENGTHs --wait -o profile
expect_report "$(at_half other_work) | .gain > 15 and .gain < 24" profile
expect_report '.results[0] | .progress == "work" and .method == "forecast" and all(.points[]; .trials == 0)' profile
jq -s '[.[] | select(.type == "threads").threads[]]' profile | expect_json 'any(.[]; . == [.[0], false, "truth"]) and any(.[]; .[1])'
jq -s . profile | expect_json 'all(.[]; .type != "trial") and any(.[]; .function == "other_work") and all(.[]; .function != "candidate")'
finish "$pid"

step "a batch job needs one run, and is recorded from its start"
expect_status 0 causalctl run -o profile -- "$WORKLOADS/overhead" locks run 0.5
expect_report '.results[0].progress == "work" and .results[0].verdict == "gain"' profile
jq -s . profile | expect_json 'any(.[]; .type == "recorded" and .whole)'

step "by default, trials follow; a forecast alone runs beside them"
# shellcheck disable=SC2119
start_daemon
lengthen_until "reports '.results[0].method == \"both\"' profile" \
    causalctl run "${QUICK[@]}" --duration LENGTHs -o profile -- "$WORKLOADS/restless" steady 100
background "$WORKLOADS/restless" steady 100
id=$(causalctl experiment start --pid "$pid" "${QUICK[@]}" --method trials --duration 10m 2>err)
held=$pid
background "$WORKLOADS/pool" housekeeper run 100
lengthen_until "reports '.results[0].verdict == \"gain\"' profile" \
    causalctl experiment start --pid "$pid" --progress work_done --only tree:journalist --method forecast --duration LENGTHs --wait -o profile
expect_report '.results[0] | .location == "tree:journalist" and .location_kind == "tree"' profile
has_state "$id" running >out
finish "$held"
