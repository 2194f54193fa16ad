#!/usr/bin/env bash
# A minified bundle is named by its source map. tests/unit/node/source_map.c has the kinds of map.
source "$(dirname "$0")/harness.bash"
need_bpf
need_command node
[[ $(uname -m) == x86_64 ]] || skip "Node's frames are read only on x86-64"
(($(node -p 'parseInt(process.versions.node)') >= 20)) || exit 0 # node.sh has what an older one gives
export CAUSAL_METHOD=forecast
shop=$SOURCE_DIR/tests/workloads/node/shop

background node "$shop/bundle.js" >sums
wait_until test -s sums
profile_for 1 'grep -q "\"function\":\"totalPrice\".*\"line\":10," profile && grep -q digest.ts profile' \
    causalctl experiment start --pid "$pid" --duration LENGTHs --wait -o profile
finish "$pid"
expect_report "[.results[] | select(.location == \"totalPrice\" or .location == \"digest\") | [.file, .line]] | sort ==
    [[\"$shop/src/cart.ts\", 8], [\"$shop/src/digest.ts\", 1]]" profile
