#!/usr/bin/env bash
# Makes the package, and has inside.sh try it on Debian 12's own kernel and systemd, in QEMU with no network.
# With the argument `further`, it takes twice as long and checks more. Given a file, kernel.sh tries that kernel instead.
kernel=
[[ ${1:-further} == further ]] || kernel=$(realpath -e "$1") || exit 2
source "$(dirname "$0")/../e2e/harness.bash"
[[ $(uname -m) == x86_64 ]] || skip "this guest is x86-64; see ./dev arm64"
((EUID == 0)) || skip "making the guest's disk needs root"
grep -q '^VERSION_CODENAME=bookworm' /etc/os-release || skip "the guest is Debian 12, and needs a package built there"
for tool in qemu-system-x86_64 mmdebstrap lintian; do need_command "$tool"; done
image=$BUILD_DIR/tests/guest/image

step "the package"
cpack --config "$BUILD_DIR/CPackConfig.cmake" -B . >out
lintian --fail-on error causald_*.deb 2>err

step "the image"
"$SOURCE_DIR/tests/guest/make-image" "$image" "$PWD"/causald_*.deb

step "the guest"
mkdir -p payload/tests/{e2e,guest} payload/build/tests/workloads
cp causald_*.deb payload
cp "$SOURCE_DIR/tests/e2e/harness.bash" payload/tests/e2e
cp "$SOURCE_DIR"/tests/guest/{inside.sh,further.bash,kernel.sh} payload/tests/guest
[[ ${1:-} == further ]] || touch payload/quick
# Stripped, so that the service must find its debug file.
objcopy --only-keep-debug "$WORKLOADS/restless" payload/build/tests/workloads/restless.debug
objcopy --strip-all --add-gnu-debuglink payload/build/tests/workloads/restless.debug "$WORKLOADS/restless" \
    payload/build/tests/workloads/restless
tar -cf payload.tar --mode=a+rX -C payload .

# The script writes to the second serial port. Emulation works wherever the tests run, also in a VM.
# With a thread for each CPU, QEMU 7.2 can go on running a trap that the kernel has since patched away, as it does
# when a tracepoint is switched on. The guest then hangs. A plain processor is far cheaper to emulate than one with ERMS and AVX.
inside=inside.sh
[[ -z $kernel ]] || inside=kernel.sh
script="tar -xf /dev/nvme0n2 -C /opt && bash /opt/tests/guest/$inside"
timeout --foreground 1200 qemu-system-x86_64 -accel tcg,thread=single -cpu qemu64 -smp 2 -m 1G -nodefaults -display none -no-reboot \
    -drive "file=$image/disk,format=raw,if=none,id=root,snapshot=on" -device nvme,serial=guest \
    -drive file=payload.tar,format=raw,if=none,id=payload \
    -device nvme-ns,drive=root,nsid=1 -device nvme-ns,drive=payload,nsid=2 \
    -serial file:daemon.log -serial stdio -kernel "${kernel:-$image/kernel}" \
    -append "root=/dev/nvme0n1 rw rootwait init=/lib/systemd/systemd console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0 \
        systemd.getty_auto=no systemd.run_success_action=reboot-immediate systemd.run_failure_action=reboot-immediate \
        systemd.run=\"/bin/sh -c '$script >/dev/ttyS1 2>&1'\"" </dev/null | tee verdict
grep -q '^PASSED' verdict
