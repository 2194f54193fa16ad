pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
file(GLOB sources CONFIGURE_DEPENDS *.c watch/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
causald_module(control SOURCES ${sources} MODULES base job LIBRARIES PkgConfig::SYSTEMD)
causald_program(causald bin main.c control)

# A compiler cache does not see what the assembler includes, so the digests go on the command line.
set(digests)
foreach(description io.causald.varlink org.varlink.service.varlink)
    file(SHA1 ${CMAKE_CURRENT_SOURCE_DIR}/${description} digest)
    string(APPEND digests ${digest})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${description})
endforeach()
set_source_files_properties(description.c PROPERTIES
    COMPILE_DEFINITIONS "DESCRIPTION_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\";DESCRIPTION_DIGEST=\"${digests}\"")
