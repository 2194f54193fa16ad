#!/usr/bin/env bash
# What was written against bcab83b keeps working: each of its commands, flags, socket methods and marks is used by
# name, and each JSON key that it gave is still given. Add to this test, but never adapt it.
source "$(dirname "$0")/harness.bash"
unset CAUSAL_METHOD # the promises hold for the default
need_bpf # but no quiet host
need_command socat
name=old-$$
cp "$WORKLOADS/promised" "$name"

# keys SOURCE: notes the keys of the JSON on standard input.
keys() { jq -r --arg source "$1" 'paths | select(last | strings) | "\($source) \(map(strings) | join("."))"' >>given; }
# listing SOURCE WORD...: the same, of a command.
listing() { causalctl "${@:2}" --format json | tee out | keys "$1"; }
# call METHOD PARAMETERS [MORE]: the same, of the replies.
call() {
    local reply replies
    printf '{"method":"%s","parameters":%s,"more":%s}\0' "$1" "$2" "${3:-false}" >request
    exec {replies}< <(exec socat -t 60 - "UNIX-CONNECT:$CAUSAL_SOCKET,shut-none" <request)
    while IFS= read -rd '' -u "$replies" reply; do
        echo "$reply"
        [[ $reply == *'"continues":true'* ]] || break
    done >out
    kill $! 2>/dev/null || true
    exec {replies}<&-
    keys "$1" <out
}

step "the daemon's flags"
causald --version >out
start_daemon --group 61000 --max-slowdown 100 --max-stored 50
listing doctor doctor

step "causal.h, top and points"
gcc -DCAUSAL_DISABLE -Werror -I"$SOURCE_DIR/include" "$SOURCE_DIR/tests/workloads/promised.c" -o disabled
! grep -q stapsdt disabled || fail "CAUSAL_DISABLE leaves marks"
background sleep 120
other=$pid
background "./$name" 120
wait_until grep -q "$name" "/proc/$pid/maps"
listing top top --comm "$name" --duration 300ms
listing points points --pid "$pid" --duration 200ms
expect_json '[.points[] | select(.rate_per_s > 0).point] | contains(["usdt:causal:progress", "usdt:causal:named",
    "usdt:causal_begin:request", "usdt:causal_end:request"])' out
for verb in top points 'experiment start' 'gpu events' 'gpu objects'; do
    # shellcheck disable=SC2086
    expect_error 1 "$name" causalctl $verb --unit "$name"
    # shellcheck disable=SC2086
    expect_error 1 "$name" causalctl $verb --cgroup "$name"
done

step "every option of an experiment"
options=(--progress usdt:causal:progress --progress syscall:getppid --mode function --only candidate --scope '*'
    --latency 'usdt:causal_begin:request,usdt:causal_end:request' --include-source '*.c' --exclude-source vendor
    --include-function '*' --exclude-function nothing --exclude-thread logger --speedups '20,50' --max-slowdown 80
    --until-sure)
profile_until 'has_trials profile' causalctl experiment start --method trials --pid "$pid" --with "$other" "${options[@]}" \
    --duration 1m --wait --output profile
id=$(head -n 1 out)
listing report report "$id" --all --mix-builds --source-dir .
expect_json '.runs[0].options | del(.duration_ns) | contains({mode: "function", only: ["candidate"], scope: ["*"],
    progress: ["usdt:causal:progress", "syscall:getppid"], latency_begin: ["usdt:causal_begin:request"],
    latency_end: ["usdt:causal_end:request"], include_source: ["*.c"], exclude_source: ["vendor"],
    include_function: ["*"], exclude_function: ["nothing"], exclude_thread: ["logger"], speedups: [20, 50],
    max_slowdown_pct: 80, until_sure: true, end_to_end: false, gpu_debug: false})' out
granted=$(jq -c '.runs[0].options' out)
listing diff diff profile profile --changed candidate --all
causalctl diff profile profile --output difference
causalctl report profile --output report.html
listing list experiment list
listing status experiment status "$id"
id=$(causalctl experiment start --pid "$pid" --mode line 2>err)
listing stop experiment stop "$id"
causalctl experiment remove "$id" >out

step "the socket's methods"
target="\"targets\":[{\"kind\":\"comm\",\"name\":\"$name\"}]"
call org.varlink.service.GetInfo '{}'
call io.causald.Start "{$target,\"options\":$granted,\"stop_with_client\":false}"
id=$(jq -er .parameters.id out)
call io.causald.List '{}'
for method in Status Stop OpenProfile Remove; do
    call io.causald.$method "{\"id\":\"$id\"}"
    expect_json 'has("error") | not' out
done
call io.causald.Status "{\"id\":\"$id\"}"
expect_json '.error == "io.causald.NotFound"' out
for kind in top points doctor gpu-events; do
    call io.causald.Run "{\"kind\":\"$kind\",$target,\"options\":{\"duration_ns\":300000000}}" true
    expect_json 'has("error") | not' <(tail -n 1 out)
done
finish "$pid"

step "run"
profile_until 'has_trials profile' causalctl run "${options[@]}" --with "$other" --duration 1m -o profile -- "./$name" 120
profile_for 2 'reports ".runs[0].options.end_to_end" profile' \
    causalctl run --end-to-end --duration LENGTHs --output profile -- "./$name" 0.01

step "GPU commands"
gpu=$BUILD_DIR/tests/gpu
[[ -x $gpu/gpu-calls ]] || skip "the GPU test programs are not built"
listing objects gpu objects "$gpu/gfx90a.hsaco"
listing disasm gpu disasm "$gpu/gfx90a.hsaco" --arch gfx90a --kernel damp
touch go
LD_LIBRARY_PATH=$gpu background "$gpu/gpu-calls" cuda
wait_until grep -q libcuda "/proc/$pid/maps"
listing events gpu events --pid "$pid" --duration 1s
for verb in run 'experiment start' 'gpu events'; do
    # shellcheck disable=SC2086
    causalctl $verb --gpu-debug --help >out
    expect_match --gpu-debug out
done

step "no key is missing"
LC_ALL=C sort -u given | LC_ALL=C comm -13 - "$SOURCE_DIR/tests/fixtures/bcab83b/keys" >out
[[ ! -s out ]] || fail "keys are missing"
