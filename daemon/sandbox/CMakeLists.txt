pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
causald_module(sandbox MODULES base LIBRARIES PkgConfig::SECCOMP)
