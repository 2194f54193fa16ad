#!/usr/bin/env bash
# Python's frames in a second interpreter, and its releases.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
need_command "${PYTHON:=/usr/bin/python3}"
[[ $(uname -m) == x86_64 ]] || skip "Python's frames are read only on x86-64"
PROGRAMS=$SOURCE_DIR/tests/workloads/python

# record PROFILE
record() {
    causalctl experiment start --pid "$pid" --method forecast --duration 1500ms --wait -o "$1" >out
    finish "$pid"
}

step "a second interpreter, also while it sleeps"
background "$PYTHON" "$PROGRAMS/interpreters.py" thread >said
wait_until grep -q ready said
record profile
expect_report 'any(.results[]; .location == "inside") and any(.results[]; .location == "wait:nap")' profile

step "a release that changes only a constant of an imported file is another build, in any folder"
mkdir 1 2
echo 'import cart; print("ready", flush=True); cart.price()' | tee 1/shop.py >2/shop.py
for release in 1 2; do
    printf 'def price():\n    while True: sum(range(%d000))\n' "$release" >"$release/cart.py"
    background "$PYTHON" "$release/shop.py" >"$release/said"
    wait_until grep -q ready "$release/said"
    record "$release/profile"
done
expect_error 1 'different builds of cart.py' causalctl report 1/profile 2/profile
