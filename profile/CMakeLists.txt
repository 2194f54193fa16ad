find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Apart, because the model takes a recording and needs nothing of files.
causald_module(recording SOURCES recording.c)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/recording\\.c$")
causald_module(profile SOURCES ${sources} MODULES base recording LIBRARIES ZLIB::ZLIB PkgConfig::ZSTD)
