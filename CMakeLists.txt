cmake_minimum_required(VERSION 3.25)
project(causald VERSION 0.1.0 LANGUAGES C CXX)

include(GNUInstallDirs)
include(CTest)
find_package(PkgConfig REQUIRED)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/Modules.cmake)

add_subdirectory(lib)
add_subdirectory(bpf)
add_subdirectory(daemon)
add_subdirectory(cli)
add_subdirectory(examples)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
