find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
causald_module(profile MODULES base forecast LIBRARIES ZLIB::ZLIB PkgConfig::ZSTD)
