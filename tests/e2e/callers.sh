#!/usr/bin/env bash
# Samples and sleeps find their callers past recursion, assembly, signals and Go's system stack.
source "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf
need_command go
export CAUSAL_METHOD=forecast

step "native code"
background "$BUILD_DIR/tests/workloads/callers"
profile_for 2 'has_samples profile 300' causalctl experiment start --pid "$pid" --wait --duration LENGTHs -o profile
kill "$pid"
stacks profile >out
for pair in work:'via_(recursion|signal)' by_register:via_register by_expression:via_expression by_nothing:via_untabled \
    on_signal:via_signal descend:'via_(recursion|sleep)' by_mistake:'unknown callers'; do
    expect_within "^${pair%:*}$" "${pair#*:}" 90
done
jq -s 'INDEX(.[] | select(.type == "frame"); .id) as $frames
    | [.[] | select(.type == "path" and .call) | [$frames[.frames[] | tostring].function]]' profile >out
expect_json 'any(index("nap") and index("via_sleep") and last == "_start")' out

step "the samples without callers widen a tree, as far as the two together would gain"
causalctl whatif profile --faster tree:via_register=50 --format json >alone
causalctl whatif profile --faster tree:via_register=50 --faster by_mistake=50 --format json >both
expect_json ".results[0].high > $(jq '.results[0].gain' both)" alone

step "Go"
CGO_ENABLED=1 CC=gcc GOCACHE=$BUILD_DIR/go-cache go build -ldflags='-s -w' -o go "$SOURCE_DIR/tests/workloads/system_stack.go"
expect_go_callers ./go
