#!/usr/bin/env bash
# Programs as each toolchain builds them and each loader loads them: samples land on the right line.
source "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf
export CAUSAL_METHOD=forecast
for tool in clang go musl-gcc rustc; do need_command $tool; done
jemalloc=$(gcc -print-file-name=libjemalloc.so.2)
[[ -e $jemalloc ]] || skip "libjemalloc2 is not installed"
sources=$SOURCE_DIR/tests/workloads
hot=hotspot.c:$(line_of hotspot.c hot) memset=hotspot.c:$(line_of hotspot.c memset)

step "build"
c=(-O2 -g -w -fomit-frame-pointer "$sources/hotspot.c")
gcc "${c[@]}" -gdwarf-5 -gvariable-location-views -ginline-points -o dwarf5
gcc "${c[@]}" -gdwarf-4 -gz -fno-pie -no-pie -o compressed
gcc "${c[@]}" -flto -o lto
gcc "${c[@]}" -static -DSTATIC -o static
gcc "${c[@]}" -shared -fPIC -o plugin.so
clang "${c[@]}" -fuse-ld=lld -o clang
g++ -fpermissive "${c[@]}" -o c++
musl-gcc "${c[@]}" -o musl
cp dwarf5 jemalloc
objcopy --only-keep-debug lto separate.debug
objcopy --strip-all --add-gnu-debuglink=separate.debug lto separate
gcc "${c[@]}" -s -o stripped
rustc -O -g "$sources/hotspot.rs" -o rust
GOCACHE=$BUILD_DIR/go-cache go build -o go "$sources/hotspot.go"

step "lines, with libc's time given to its caller"
# shellcheck disable=SC2016
profile_for 4 'has_samples profile 3000' causalctl run --mode line --progress work_done -o profile -- bash -c '
    for name in dwarf5 compressed lto static clang c++ musl separate stripped rust go; do "./$name" $1 & done
    LD_PRELOAD=$0 ./jemalloc $1; wait' "$jemalloc" LENGTH
shares profile >out
for name in dwarf5 compressed lto clang c++ separate jemalloc; do
    expect_json ".[\"$name\"] | .[\"$hot\"] > 30 and .[\"$memset\"] > 3" out
done
expect_json ".static[\"$hot\"] > 30 and .musl[\"$hot\"] > 30" out
expect_json ".rust[\"hotspot.rs:$(line_of hotspot.rs hot)\"] > 80" out
expect_json ".go[\"hotspot.go:$(line_of hotspot.go hot)\"] > 80" out
expect_json '.stripped | keys | any(startswith("stripped+0x"))' out
expect_report 'any(.warnings[]; .code == "no-debug-info" and (.message | test("stripped")))' profile

step "a library opened later, by a deleted program in another mount namespace"
mkdir private
background unshare --mount sh -c 'mount -t tmpfs none private && cp separate* plugin.so private &&
    exec private/separate 120 private/plugin.so'
wait_until grep -q private/separate "/proc/$pid/maps"
rm "/proc/$pid/root$SCRATCH/private/separate"
profile_for 2 'has_samples profile 300' causalctl experiment start --pid "$pid" --progress work_done \
    --scope 'plugin.*' --duration LENGTHs --wait -o profile
finish "$pid"
shares profile | expect_json 'keys == ["plugin.so"] and (.["plugin.so"] | .mix > 30 and .clear > 3)'

step "what cannot be found is named, with its remedy"
background ./stripped 60
wait_until grep -q stripped "/proc/$pid/maps"
start=(causalctl experiment start --pid "$pid" --wait)
expect_status 1 "${start[@]}" --progress "$hot"
expect_match 'stripped has no line table' err
expect_status 1 "${start[@]}" --progress work_done
expect_match "no function 'work_done'.*is stripped" err
