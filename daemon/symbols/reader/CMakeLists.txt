pkg_check_modules(READER REQUIRED IMPORTED_TARGET libdw libelf capstone liblzma zlib)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd libelf)
find_library(IBERTY iberty REQUIRED)

# Apart, because it needs nothing else and is fuzzed.
causald_module(symbols_frames SOURCES cfi.c golang.c ranges.c)

# The worker filters managed code with it.
causald_module(symbols_filter SOURCES filter.c)

# The GPU's decoder and the languages' reader use it too. zstd.c is linked even where only libdw calls it.
causald_module(elf_sections SOURCES sections.c zstd.c LIBRARIES PkgConfig::ZSTD)
target_link_options(elf_sections INTERFACE LINKER:--undefined=elf_compress)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(main|sections|zstd|cfi|golang|ranges|filter)\\.c$")
causald_module(symbols_reader SOURCES ${sources} MODULES elf_sections symbols_filter symbols_frames symbols_protocol
               LIBRARIES PkgConfig::READER ${IBERTY})
causald_program(causald-symbols libexec/causald main.c symbols_reader)
