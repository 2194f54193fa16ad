#!/usr/bin/env bash
# Tries the arm64 package of $BUILD_DIR on Debian 12's own kernel and systemd, in QEMU with no network: first
# with inside.sh, then with the x86-64 guest's. `./dev arm64` runs this.
source "$(dirname "$0")/../../e2e/harness.bash"
((EUID == 0)) || skip "making the guest's disk needs root"
here=$SOURCE_DIR/tests/guest/arm64 image=$BUILD_DIR/image
package=$(echo "$BUILD_DIR"/causald_*_arm64.deb)

step "the image"
"$here/make-image" "$image" "$package"

step "the programs"
GOCACHE=$BUILD_DIR/go-cache "$here/programs" payload/build/tests/workloads
cp "$package" payload
(cd "$SOURCE_DIR" && cp -r --parents tests/{e2e/*.bash,guest,workloads} "$SCRATCH/payload")
tar -cf payload.tar --mode=a+rX -C payload .

step "the guest"
script='tar -xf /dev/nvme0n2 -C /opt && bash /opt/tests/guest/arm64/inside.sh && bash /opt/tests/guest/inside.sh'
qemu-system-aarch64 -accel tcg -machine virt -cpu max,pauth-impdef=on,sve=off -smp 2 -m 1500M \
    -nodefaults -display none -no-reboot -serial stdio -kernel "${KERNEL:-$image/kernel}" \
    -drive "file=$image/disk,format=raw,if=none,id=root,snapshot=on" -device nvme,serial=guest \
    -drive file=payload.tar,format=raw,if=none,id=payload \
    -device nvme-ns,drive=root,nsid=1 -device nvme-ns,drive=payload,nsid=2 \
    -append "root=/dev/nvme0n1 rw rootwait init=/lib/systemd/systemd console=ttyAMA0 quiet panic=-1 mitigations=off cryptomgr.notests \
        systemd.getty_auto=no systemd.run_success_action=reboot-immediate systemd.run_failure_action=reboot-immediate \
        systemd.run=\"/bin/sh -c '($script) >/dev/console 2>&1'\"" </dev/null | tee verdict
grep -q '^PASSED' verdict
