#!/usr/bin/env bash
# The code-object decoder, held against LLVM's tools and Debian's rocRAND.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_command llvm-objdump
rocrand=/usr/lib/x86_64-linux-gnu/librocrand.so.1
[[ -e $rocrand ]] || skip "librocrand1 is not installed"
objects=$BUILD_DIR/tests/gpu

# comgr has another LLVM than the tools, and their spelling of "no offset" differs.
respell() { sed -E '/ s_load_/s/, null$/, 0x0/'; }

for arch in gfx90a gfx1030; do
    step "$arch: instructions are llvm-objdump's, and lines llvm-addr2line's"
    causalctl gpu disasm "$objects/$arch.hsaco" --format json | jq -c '.instructions[]?' >ours
    (($(wc -l <ours) > 40)) || fail "too few instructions"
    jq -r '"\(.address) \(.instruction)"' ours | respell | sort >instructions
    llvm-objdump -d --mcpu="$arch" "$objects/$arch.hsaco" |
        sed -nE 's|^\s+(.*[^ ]) *// ([0-9A-F]+):.*|\2 \1|p' |
        while read -r address text; do echo "$((16#$address)) $text"; done | respell | sort >theirs
    comm -23 instructions theirs | diff - /dev/null
    comm -13 instructions theirs | sed -E '/ s_(nop 0|code_end)$/d' | diff - /dev/null
    jq -r .address ours | xargs printf '0x%x\n' | llvm-addr2line -e "$objects/$arch.hsaco" |
        sed 's/ (discriminator.*//; s/.*:[0?]$/null:null/' | diff - <(jq -r '"\(.file):\(.line)"' ours)
done

step "one function, by its demangled name"
expect_status 0 causalctl gpu disasm "$objects/gfx90a.hsaco" --kernel damp
expect_match '^; .*kernels.cl:12$' out
[[ $(grep ':$' out) == damp: ]] || fail "other functions are shown"
expect_error 1 'no kernel nothing' causalctl gpu disasm "$objects/gfx90a.hsaco" --kernel nothing
expect_error 1 'no code for gfx803, only for gfx90a' causalctl gpu disasm "$objects/gfx90a.hsaco" --arch gfx803

step "an architecture that comgr does not know keeps its symbols and lines"
cp "$objects/gfx90a.hsaco" future.hsaco
printf '\xfe' | dd of=future.hsaco bs=1 seek=48 conv=notrunc status=none
expect_status 0 causalctl gpu disasm future.hsaco
expect_match 'cannot decode unknown-0xfe' err
expect_match 'kernels.cl:12$' out

step "a host binary's fat binary, and a URI into it"
causalctl gpu objects "$rocrand" --format json >listing
grep -aoP 'hipv4-amdgcn-amd-amdhsa--\Kgfx[0-9a-f]+' "$rocrand" | sort | diff - <(jq -r '.objects[].arch' listing | sort)
# So many kernels have the builds of Debian 12 and 13.
expect_json '.objects | all(.has_lines) and (map(.kernels | length) | unique | . == [80] or . == [204])' listing
ln -s "$rocrand" 'roc rand'
uri=file://$PWD/roc%20rand$(jq -r '.objects[] | select(.arch == "gfx906") | "#offset=\(.offset)&size=\(.size)"' listing)
causalctl gpu disasm "$uri" | grep -E '^ +[0-9a-f]+:' >by_uri
causalctl gpu disasm "$rocrand" --arch gfx906 | grep -E '^ +[0-9a-f]+:' | cmp - by_uri
(($(wc -l <by_uri) > 40000)) || fail "too few instructions"
! grep -m1 '\.long' by_uri || fail "an instruction was not decoded"

step "bad input is named"
head -c 3000 "$objects/gfx90a.hsaco" >cut.hsaco
head -c 20000000 "$rocrand" >cut.so
echo text >text
: >empty
mkfifo fifo
expect_error 1 'cut.hsaco: it is truncated' causalctl gpu disasm cut.hsaco
expect_error 1 'cut.so: it is truncated' causalctl gpu objects cut.so
expect_error 1 'text: it is no code object' causalctl gpu objects text
expect_error 1 'empty is empty' causalctl gpu objects empty
expect_error 1 'fifo: it is not a regular file' causalctl gpu objects fifo
expect_error 1 'missing: No such file' causalctl gpu objects missing
expect_error 1 'no .hip_fatbin section' causalctl gpu objects /bin/true
expect_error 1 'outside the file' causalctl gpu objects "file://$PWD/text#offset=100"
expect_error 2 'FILE or a target' causalctl gpu objects
