#!/usr/bin/env bash
# What `cmake --install` puts under a prefix, and that it works with the checkout gone.
source "$(dirname "$0")/harness.bash"
for tool in systemd-analyze pkg-config zsh; do need_command "$tool"; done
prefix=$SCRATCH/prefix
cmake --install "$BUILD_DIR" --prefix "$prefix" >/dev/null
PATH=$prefix/bin:$PATH

step "the units are clean and hardened"
units=$prefix/lib/systemd/system
expect_status 0 systemd-analyze verify --man=no "$units"/causald.{service,socket}
! grep causald out err || fail "systemd finds fault with the units"
expect_status 0 systemd-analyze security --offline=true --threshold=45 "$units/causald.service"
tail -n 1 out

step "causal.h is found through pkg-config"
read -ra flags < <(PKG_CONFIG_PATH=$prefix/share/pkgconfig pkg-config --cflags causal)
cc -O2 -pthread "${flags[@]}" "$SOURCE_DIR/examples/sitegen.c" -o sitegen

step "the manual pages name every option of the daemon and of experiments"
documents() {
    zcat "$prefix/share/man/$1" >page
    options=$("${@:2}" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' | grep -v '^--help') ||
        fail "no options in the help of: ${*:2}"
    for option in $options; do
        expect_match "$option\\\\f" page
    done
}
documents man8/causald.8.gz causald
documents man1/causalctl.1.gz causalctl run
documents man1/causalctl.1.gz causalctl experiment start

step "completion in bash"
# shellcheck source=../../packaging/completions/causalctl.bash
source "$prefix/share/bash-completion/completions/causalctl"
completes() {
    COMP_WORDS=(causalctl "${@:2}") COMP_CWORD=$(($# - 1))
    _causalctl || true
    [[ ${COMPREPLY[*]} == "$1" ]] || fail "'${*:2}' completes to '${COMPREPLY[*]}'"
}
completes experiment exp
completes 'start status stop' experiment st
completes --until-sure experiment start --unt
completes 'function line' run --mode ''
completes json experiment list --format j
cp "$SOURCE_DIR/tests/fixtures/made-up-store.jsonl.gz" store
completes 'POST\ /checkout' report store --endpoint P

step "completion in zsh"
timeout 20 zsh -f -s "$prefix/share/zsh/vendor-completions" >out <<'SCRIPT'
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -uD; causalctl() { [[ \$* == *--wait ]] && echo GOT \$* || command causalctl \$@ }"
zpty -w shell $'causalctl report store --endpoint P\t --wait'
zpty -w shell $'causalctl exp\tstar\t--unt\t--mode=li\t --wait; exit'
zpty -r shell
SCRIPT
expect_match 'GOT experiment start --until-sure --mode=line --wait' out
expect_match 'GOT report store --endpoint POST /checkout --wait' out

step "the main job runs without the checkout"
need_bpf
# shellcheck disable=SC2016
profile_until 'has_trials profile' \
    unshare --mount sh -c 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"' - \
    "$BUILD_DIR" "$SOURCE_DIR" causalctl run --only parse_markdown --speedups 50 -o profile -- ./sitegen
expect_match parse_markdown err
