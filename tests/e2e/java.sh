#!/usr/bin/env bash
# A running JVM gets its own names, and comes to no harm. $JAVA_HOME chooses another JDK than Debian's.
# tests/bench/java has the gains, the cost and Tomcat.
source "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf
PATH=${JAVA_HOME:+$JAVA_HOME/bin:}$PATH
need_command javac
[[ $(uname -m) == x86_64 ]] || skip "HotSpot's frames are read only on x86-64"
export CAUSAL_METHOD=forecast
javac -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData -d . "$SOURCE_DIR/tests/workloads/java/Shop.java"

# start MODE FLAG...
start() {
    rm -f closed said
    background java -XX:-UsePerfData "${@:2}" -cp . shop.Shop "$1" >said
    wait_until grep -q ready said
}

stop() {
    touch closed
    wait "$pid"
    expect_match unharmed said
}

# shellcheck disable=SC2094
has_enough() { causalctl report profile --format folded >folded && (($(samples shop.Shop) >= 200)); }

# record FILTER OPTION...: until the filter is true of the report. Leaves its stacks in ./folded.
record() {
    profile_for 2 "has_enough && reports '$1' profile" \
        causalctl experiment start --pid "$pid" --duration LENGTHs --wait -o profile "${@:2}"
}

has() { echo "any(.results[]; .location == \"$1\")"; }

# samples PATTERN: how many have a stack that matches.
samples() { awk -v pattern="$1" '$0 ~ pattern {sum += $NF} END {print sum + 0}' folded; }

step "compiled and inlined methods under interpreted ones; the JDK's time goes to its caller"
start steady -XX:+UseG1GC
record "$(has shop.Shop.price) and $(has shop.Shop.sortShelf)"
expect_report 'first(.results[] | select(.location == "shop.Shop.price")).file == "shop/Shop.java"' profile
expect_json 'all(.results[]; .location | test("JavaCalls|Quicksort|unknown") | not)' report.json
expect_match 'JavaMain;.*;shop.Shop.main;shop.Shop.steady;shop.Shop.basket;shop.Shop.price ' folded
expect_match ';shop.Shop.steady;shop.Shop.sortShelf;java.util.Arrays.sort;java.util.DualPivotQuicksort' folded
(($(samples 'JavaMain;.*;shop.Shop.main;') * 100 >= $(samples 'shop.Shop|java.util|unknown') * 95)) || fail "stacks are cut off"
stop

step "interpreted methods, by line"
start steady -Xint
record "$(has "Shop.java:$(line_of java/Shop.java price)") and $(has "Shop.java:$(line_of java/Shop.java sort)")" --mode line
stop

step "collections, deoptimisation, and classes that take each other's place"
start restless -XX:+UseSerialGC
record "$(has "garbage collection") and $(has "JIT compilation") and ([.results[] | select(.location | test(\"Plugin\"))] | length > 5)"
stop
expect_match 'unloaded [1-9]' said
# Stale names would get half of these wrong. A few are, since code between two points counts for an inlined method.
wrong=$(samples 'useEven;[^ ]*Plugin...[13579]|useOdd;[^ ]*Plugin...[02468]')
right=$(samples 'useEven;[^ ]*Plugin...[02468]|useOdd;[^ ]*Plugin...[13579]')
((right > 20 * wrong)) || fail "$wrong samples name another plugin, and $right their own"
