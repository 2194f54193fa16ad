#!/usr/bin/env bash
# Runs as root in the guest, on a kernel of the user's choice. Either a forecast works, or we name what the kernel lacks.
source "$(dirname "$0")/../e2e/harness.bash"
unset CAUSAL_SOCKET CAUSAL_METHOD
trap 'status=$?; ((status == 0)) || cat out err' EXIT

step "the doctor, on Linux $(uname -r)"
dpkg --install /opt/causald_*.deb >out
forecast=(causalctl run --method forecast --only candidate -- "$WORKLOADS/restless" steady 30)
if causalctl doctor | tee doctor; then
    expect_status 0 "${forecast[@]}"
    expect_match candidate err
else
    lacks=$(grep -oP '^FAIL +bpf +\Kthis kernel.s BPF lacks.*' doctor)
    for verb in top points 'experiment start --wait'; do
        background sleep 600
        # shellcheck disable=SC2086,SC2154
        expect_error 1 "$lacks" causalctl $verb --pid "$pid"
    done
    expect_error 1 "$lacks" "${forecast[@]}"
fi
cat err
echo PASSED
