#!/usr/bin/env bash
# From Go 1.26 on, the function table does not say where the code starts. Debian's Go is older.
source "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf
export CAUSAL_METHOD=forecast
toolchain=$BUILD_DIR/new-go
if [[ ! -x $toolchain/bin/go ]]; then
    need_command micromamba
    micromamba create -y -q -p "$toolchain" -c conda-forge 'go-nocgo=1.26' >out 2>err || skip "Go 1.26 cannot be installed"
fi

step "build"
build() {
    CGO_ENABLED=1 CC=gcc GOTOOLCHAIN=local GOCACHE=$BUILD_DIR/go-cache "$toolchain/bin/go" build -o "$@" \
        "$SOURCE_DIR"/tests/workloads/{hotspot,cgo}.go
}
build external
build stripped -ldflags='-s -w'
build pie -buildmode=pie -ldflags='-s -w -extldflags=-fuse-ld=lld'
build internal -ldflags=-linkmode=internal

step "each is probed unharmed, and its samples land on the right line"
# shellcheck disable=SC2016
CAUSALD_NO_BREAKPOINTS=1 profile_for 2 'has_samples profile 1000' causalctl run --mode line --progress main.work_done -o profile -- bash -c '
    for name in external stripped pie internal; do "./$name" $0 >$name.sums & done; wait' LENGTH
shares profile >out
for name in external stripped pie internal; do
    expect_json ".${name}[\"hotspot.go:$(line_of hotspot.go hot)\"] > 80" out
    expect_match '^map\[[0-9]+:true\]$' $name.sums
done
expect_report 'all(.warnings[]; .code != "probe-refused")' profile

step "samples on the system stack belong to the goroutine"
CGO_ENABLED=1 CC=gcc GOTOOLCHAIN=local GOCACHE=$BUILD_DIR/go-cache "$toolchain/bin/go" build -o system_stack \
    -buildmode=pie -ldflags='-s -w' "$SOURCE_DIR/tests/workloads/system_stack.go"
expect_go_callers ./system_stack
