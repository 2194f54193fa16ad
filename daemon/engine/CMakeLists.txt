pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
causald_module(engine MODULES base gpu job ledger planner symbols targets tracer LIBRARIES PkgConfig::SECCOMP)
