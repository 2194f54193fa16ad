pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
causald_module(kernel MODULES base gate trials LIBRARIES pthread PkgConfig::SECCOMP)
# No other module can include the skeleton.
target_link_libraries(kernel PRIVATE skeleton)
target_link_libraries(kernel_checked PRIVATE skeleton)
