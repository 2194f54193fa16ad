# The same programs as each toolchain and packager leaves them, in this folder of the build tree.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB_RECURSE sources *.c *.h *.cc *.rs *.go *.S)

# sample(NAME COMMAND ... [COMMAND ...] [DEPENDS sample...])
function(sample name)
    add_custom_command(OUTPUT ${name} ${ARGN} DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/include/causal.h VERBATIM)
    set(samples ${samples} ${name} PARENT_SCOPE)
endfunction()

set(flags -O2 -g -Wall -Wextra ${WERROR} -I${PROJECT_SOURCE_DIR}/include)
set(c ${flags} ${here}/sample.c ${here}/other/sample.c)
set(collect -ffunction-sections -Wl,--gc-sections)

sample(gcc COMMAND gcc ${c} -gdwarf-5 -o gcc)
sample(unoptimised COMMAND gcc ${c} -O0 -o unoptimised)
sample(dwarf4-no-pie COMMAND gcc ${c} -gdwarf-4 -fno-pie -no-pie -o dwarf4-no-pie)
sample(compressed COMMAND gcc ${c} -gz=zlib -o compressed)
sample(gnu-compressed COMMAND objcopy --compress-debug-sections=zlib-gnu gcc gnu-compressed DEPENDS gcc)
sample(gold COMMAND gcc ${c} ${collect} -DGOLD -fuse-ld=gold -o gold)
sample(lld COMMAND clang ${c} ${collect} -fuse-ld=lld -o lld)
sample(lto COMMAND gcc ${c} -flto -o lto)
sample(static COMMAND gcc ${c} ${collect} -static -o static)
sample(musl COMMAND musl-gcc ${c} -o musl)
sample(debug-frame COMMAND gcc ${c} -fno-asynchronous-unwind-tables -o debug-frame)
foreach(variant "split5;gcc;5" "split4;gcc;4" "split-clang;clang;5")
    list(POP_FRONT variant name compiler version)
    set(split ${compiler} ${flags} -gsplit-dwarf -gdwarf-${version} -c)
    sample(${name} COMMAND ${split} ${here}/sample.c -o ${name}-1.o
                   COMMAND ${split} ${here}/other/sample.c -o ${name}-2.o
                   COMMAND ${compiler} ${name}-1.o ${name}-2.o -o ${name})
endforeach()
sample(dwz COMMAND cp gcc dwz COMMAND cp compressed dwz-peer COMMAND objcopy --decompress-debug-sections dwz-peer
           COMMAND dwz --multifile dwz-shared --relative dwz dwz-peer DEPENDS gcc compressed)
sample(stripped COMMAND gcc ${c} -Wl,--export-dynamic -o stripped.whole COMMAND strip stripped.whole -o stripped)
foreach(variant "debuglink;sha1" "debuglink-crc;none")
    list(POP_FRONT variant name id)
    sample(${name} COMMAND gcc ${c} -O1 -Wl,--build-id=${id} -o ${name}
                   COMMAND objcopy --only-keep-debug ${name} ${name}.debug
                   COMMAND objcopy --strip-all --add-gnu-debuglink=${name}.debug ${name})
endforeach()

set(zstd objcopy --compress-debug-sections=zstd)
sample(zstd COMMAND ${zstd} gcc zstd DEPENDS gcc)
sample(zstd-debug-frame COMMAND ${zstd} debug-frame zstd-debug-frame DEPENDS debug-frame)
sample(zstd-debuglink COMMAND ${zstd} --only-keep-debug gcc zstd-debuglink.debug
                      COMMAND objcopy --strip-all --add-gnu-debuglink=zstd-debuglink.debug gcc zstd-debuglink DEPENDS gcc)
sample(zstd-dwz COMMAND cp gcc zstd-dwz COMMAND cp gcc zstd-dwz-peer
                COMMAND dwz --multifile zstd-dwz-shared --relative zstd-dwz zstd-dwz-peer
                COMMAND ${zstd} zstd-dwz COMMAND ${zstd} zstd-dwz-shared DEPENDS gcc)
set(split gcc ${flags} -gsplit-dwarf -c)
sample(zstd-split COMMAND ${split} ${here}/sample.c -o zstd-split-1.o COMMAND ${zstd} zstd-split-1.dwo
                  COMMAND ${split} ${here}/other/sample.c -o zstd-split-2.o COMMAND ${zstd} zstd-split-2.dwo
                  COMMAND gcc zstd-split-1.o zstd-split-2.o -o zstd-split COMMAND ${zstd} zstd-split)
sample(minidebug COMMAND objcopy --only-keep-debug gcc minidebug.symbols COMMAND strip --strip-debug minidebug.symbols
                 COMMAND xz --force minidebug.symbols
                 COMMAND objcopy --strip-all --add-section .gnu_debugdata=minidebug.symbols.xz gcc minidebug DEPENDS gcc)

sample(g++ COMMAND g++ ${flags} ${here}/sample.cc -o g++)
sample(clang++ COMMAND clang++ ${flags} ${here}/sample.cc -o clang++)
sample(rust COMMAND rustc --edition 2021 -O -g ${here}/sample.rs -o rust)
set(go ${CMAKE_COMMAND} -E env GOCACHE=${PROJECT_BINARY_DIR}/go-cache CGO_ENABLED=0 go build)
sample(go COMMAND ${go} -o go ${here}/sample.go)
sample(go-stripped COMMAND ${go} "-ldflags=-s -w" -o go-stripped ${here}/sample.go)
sample(go-pie COMMAND ${go} -buildmode=pie -trimpath "-ldflags=-s -w" -o go-pie ${here}/sample.go)
set(cgo ${CMAKE_COMMAND} -E env GOCACHE=${PROJECT_BINARY_DIR}/go-cache CGO_ENABLED=1 CC=gcc go build)
sample(cgo COMMAND ${cgo} -o cgo ${here}/sample.go ${here}/cgo.go)
sample(cgo-stripped COMMAND strip cgo -o cgo-stripped DEPENDS cgo)
sample(cgo-pie COMMAND ${cgo} -buildmode=pie -trimpath "-ldflags=-s -w -extldflags=-fuse-ld=lld" -o cgo-pie
                       ${here}/sample.go ${here}/cgo.go)

sample(shapes COMMAND gcc -shared -nostdlib ${here}/shapes.S -o shapes)
sample(spins COMMAND gcc -shared -nostdlib ${here}/spins.S -o spins)
sample(libtbb.so.0 COMMAND cp spins libtbb.so.0 DEPENDS spins)
# Its debug file has the same build id, but is of another build.
sample(stale COMMAND gcc ${c} -O0 -Wl,--build-id=0x57a1e000 -o stale.debug
             COMMAND gcc ${c} -Wl,--build-id=0x57a1e000 -o stale
             COMMAND objcopy --strip-all --add-gnu-debuglink=stale.debug stale)

add_custom_target(symbol-samples DEPENDS ${samples})
