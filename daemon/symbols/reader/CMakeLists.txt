pkg_check_modules(READER REQUIRED IMPORTED_TARGET libdw libelf capstone zlib)
find_library(IBERTY iberty REQUIRED)

# Apart, because it needs nothing else and is fuzzed.
causald_module(symbols_frames SOURCES cfi.c golang.c ranges.c)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(main|cfi|golang|ranges)\\.c$")
causald_module(symbols_reader SOURCES ${sources} MODULES symbols_frames symbols_protocol
               LIBRARIES PkgConfig::READER ${IBERTY})
causald_program(causald-symbols libexec/causald main.c symbols_reader)
