pkg_check_modules(GPU_DECODER REQUIRED IMPORTED_TARGET libelf libdw zlib libzstd)
causald_module(gpu_decoder MODULES elf_sections gpu_lib symbols_frames LIBRARIES PkgConfig::GPU_DECODER iberty)
causald_program(causald-gpu-decoder libexec/causald main.c gpu_decoder sandbox)
