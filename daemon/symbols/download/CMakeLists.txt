pkg_check_modules(DEBUGINFOD REQUIRED IMPORTED_TARGET libdebuginfod)
causald_program(causald-download libexec/causald main.c sandbox PkgConfig::DEBUGINFOD)
