#!/usr/bin/env bash
# Small, seeded runs of the safety benchmark, without its timings.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
"$SOURCE_DIR/tests/bench/safety" --build "$BUILD_DIR" --untimed --kills 4 --experiments 6 --idle 1
