pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
causald_module(control MODULES base job LIBRARIES PkgConfig::SYSTEMD)
causald_program(causald bin main.c control)
