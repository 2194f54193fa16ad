#!/usr/bin/env bash
# The socket as a Varlink service: its description, and the names of its errors.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
need_command socat
# shellcheck disable=SC2119
start_daemon

# call METHOD PARAMETERS [MORE]: prints the last reply.
call() {
    printf '{"method":"%s","parameters":%s,"more":%s}\0' "$1" "$2" "${3:-false}" |
        socat -t 60 - "UNIX-CONNECT:$CAUSAL_SOCKET" | tr '\0' '\n' | tail -n 1
}

step "each interface is described"
for interface in $(call org.varlink.service.GetInfo '{}' | jq -er '.parameters.interfaces[]'); do
    call org.varlink.service.GetInterfaceDescription "{\"interface\":\"$interface\"}" | jq -er .parameters.description >"$interface"
    expect_match "^interface $interface\$" "$interface"
    ! command -v varlinkctl >/dev/null || varlinkctl validate-idl "$interface" >out
done
call org.varlink.service.GetInterfaceDescription '{"interface":"io.other"}' |
    expect_json '.error == "org.varlink.service.InterfaceNotFound" and .parameters.interface == "io.other"'
call io.causald.Explode '{}' | expect_json '.parameters.method == "io.causald.Explode"'

step "the description has every method and error that the daemon has, and no other"
described() { sed -n "s/^$1 \\([A-Za-z]*\\).*/\\1/p" io.causald | sort; }
diff <(described method) <(sed -n 's/^ *{WIRE_INTERFACE "\.\([A-Za-z]*\)", .*/\1/p' "$SOURCE_DIR/daemon/control/methods.c" | sort)
diff <(described error) <(grep -oP '(\{-E\w+, |return )"\K\w+' "$SOURCE_DIR/daemon/control/replies.c" | sort -u)
background "$WORKLOADS/restless" steady 100
id=$(causalctl experiment start --pid "$pid" --method forecast "${BRISK[@]}" --duration 10m 2>err)
for key in $(call io.causald.Status "{\"id\":\"$id\"}" | jq -er '.parameters | keys[]'); do expect_match " $key: " io.causald; done

# fails_as ERROR METHOD PARAMETERS [MORE]
fails_as() {
    call "io.causald.$2" "{$3}" "${4:-}" | expect_json ".error == \"io.causald.$1\" and .parameters.cause == \"$1\""
}

step "an error is named after its cause"
fails_as NotFound Status '"id":"00000000"'
fails_as Busy Remove "\"id\":\"$id\""
fails_as Unsupported Run '"kind":"dance"' true
fails_as NotRunning Run '"kind":"top","targets":[{"kind":"comm","name":"no such name"}]' true
cp "$WORKLOADS/restless" "./target$$"
background "./target$$" steady 100
fails_as NotFound Start "\"targets\":[{\"kind\":\"comm\",\"name\":\"target$$\"}],\"options\":{\"progress\":[\"syscall:dance\"]}"

step "the record of a job whose worker was killed has the cause too"
kill -KILL "$(pgrep -P "$daemon")"
wait_until has_state "$id" interrupted
causalctl experiment status "$id" --format json | expect_json '.cause == "WorkerDied" and (.reason | test("memory"))'
