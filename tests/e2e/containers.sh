#!/usr/bin/env bash
# causald beside a container, and within one. No engine runs: namespaces, cgroups and files stand in for its work.
# shellcheck disable=SC2016
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
CAUSAL_METHOD=forecast
share_programs

step "inside a pid namespace, whose PID 1 is the service"
own_pids=(unshare --pid --fork --mount-proc --kill-child)
background "${own_pids[@]}" "$WORKLOADS/restless" steady 200
namespace=$pid
wait_until pgrep -P "$pid" -x restless
inside=(nsenter --target "$(pgrep -P "$pid")" --pid --mount --wd="$SCRATCH")
"${inside[@]}" causalctl top --duration 300ms --format json |
    expect_json 'any(.processes[]; .pid == 1 and .name == "restless") and all(.processes[]; .name | test("^(restless|causal)"))'
profile_for 3 'has_trials profile' \
    "${inside[@]}" causalctl experiment start --pid 1 "${QUICK[@]}" --method trials --duration LENGTHs --wait -o profile
jq -s . profile | expect_json 'any(.[]; .type == "trial" and .delay_ns > 0)'

step "a debugger from outside the namespace gets the probes out of its way"
need_command gdb
service=$(pgrep -P "$pid")
is_probed() { grep -qs causald-brake "/proc/$service/root/proc/"[0-9]*/task/*/comm && sleep 0.5; }
background "${inside[@]}" causalctl experiment start --pid 1 "${QUICK[@]}" --method trials --duration 2m --wait 2>traced
experiment=$pid
wait_until is_probed
gdb -q -nx -batch -p "$service" -ex 'shell timeout 30 sh -c "until grep -q outside.causald traced; do sleep 0.02; done"' \
    -ex 'break work_done' -ex continue -ex detach >gdb.log 2>&1
expect_match 'hit Breakpoint' gdb.log
expect_match "from outside causald's pid namespace" traced
finish "$experiment"
! is_gone "$service" || fail "the service died"
finish "$namespace"

step "a pod, by its name, from a daemon with the rights and mounts of the DaemonSet"
make_cgroup
id=$(sha256sum <<<"$SCRATCH" | cut -c 1-64)
pod=$cgroup/kubepods-pod$(tr - _ </proc/sys/kernel/random/uuid).slice
mkdir -p "$pod/cri-containerd-$id.scope" "$cgroup/causald" image volumes/{log,run,state,watches}
ln -s /var/log/pods/absent "volumes/log/shop_prod_server-$id.log"

# in_image CGROUP SETUP COMMAND...: runs it as an engine would, with a root of its own that the shell's SETUP fills.
cat >in_image <<'SCRIPT'
#!/bin/sh -e
echo $$ >"$1/cgroup.procs"
shift
exec unshare --mount --net --ipc --uts --cgroup sh -ec '
    mount -t tmpfs -o mode=755 none image
    mkdir -p image/usr image/proc image/sys image/dev image/opt
    cp -P /bin /sbin /lib /lib64 image 2>/dev/null || true
    mount --bind -o ro /usr image/usr
    mount -t proc none image/proc
    mount -t sysfs -o ro none image/sys
    mknod -m 666 image/dev/null c 1 3
    eval "$0"
    mount -o remount,ro image
    cd image
    pivot_root . .
    umount --lazy .
    exec "$@"' "$@"
SCRIPT
chmod +x in_image
background "${own_pids[@]}" ./in_image "$pod/cri-containerd-$id.scope" 'cp workloads/restless image/opt/server' \
    setpriv --reuid 4321 --regid 4321 --clear-groups /opt/server steady 200
wait_until pgrep -P "$pid" -x server

rights=$(sed -n 's/^ *- \([A-Z_]*\)\( #.*\)\?$/,+\L\1/p' "$SOURCE_DIR/packaging/kubernetes/causald.yaml" | tr -d '\n')
volumes="volume() { mkdir -p image\$2 && mount --bind -o \$3 \$1 image\$2; }
    cp -r bin libexec image/opt
    volume $cgroup /sys/fs/cgroup ro
    volume volumes/log /var/log/containers ro
    volume volumes/watches /etc/causald/watch.d ro
    volume volumes/run /run/causald rw
    volume volumes/state /var/lib/causald rw"
background ./in_image "$cgroup/causald" "$volumes" \
    setpriv --no-new-privs --inh-caps=-all --bounding-set="-all$rights" /opt/bin/causald --metrics-dir /run/causald 2>daemon.log
CAUSAL_SOCKET=$SCRATCH/volumes/run/io.causald
wait_until causalctl experiment list
daemon=$pid
expect_status 0 causalctl doctor
profile_for 2 'reports .results[0] profile' \
    causalctl experiment start --pod prod/shop --progress work_done --only candidate --duration LENGTHs --wait -o profile
expect_report '.results[0].location == "candidate"' profile
causalctl top --container shop/server --duration 300ms --format json | expect_json '[.processes[].name] == ["server"]'
expect_error 1 "no container 'shop' is known" causalctl top --container shop

step "a missing right is named"
expect_status 1 env CAUSAL_SOCKET="$SCRATCH/none" setpriv --inh-caps=-all --bounding-set=-setuid \
    causalctl run --progress work_done --duration 2s -- "$WORKLOADS/restless" steady 3
expect_match 'grant CAP_SETUID' err

step "a rootless container's name is read by the client"
mkdir -p share/containers/storage/overlay-containers
echo "[{\"id\":\"$id\",\"names\":[\"mine\"]}]" >share/containers/storage/overlay-containers/containers.json
env -u SUDO_USER XDG_CONFIG_HOME="$SCRATCH/config" XDG_DATA_HOME="$SCRATCH/share" \
    causalctl top --container mine --duration 300ms --format json | expect_json '[.processes[].name] == ["server"]'

step "a watch on pods, from a file laid out as a ConfigMap's"
mkdir volumes/watches/..data
printf '[Watch]\nPod=prod/sh*\nDuration=1s\nEvery=2s\n' >volumes/watches/..data/shops.conf
ln -s ..data/shops.conf volumes/watches
kill -HUP "$daemon"
wait_until grep '^causald_gain_ratio{.*"shops".*"prod/shop".*location="\(candidate\|compute\)"' volumes/run/causald.prom
