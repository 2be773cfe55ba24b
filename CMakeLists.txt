cmake_minimum_required(VERSION 3.16)
project(threadstat VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Per-thread performance counters for unmodified Linux programs")

option(THREADSTAT_BUILD_TOOLS "Build the threadstat command" ON)
option(BUILD_TESTING "Build the tests and benchmarks" ON)
option(THREADSTAT_WERROR "Treat warnings as errors" OFF)
set(THREADSTAT_SANITIZE "" CACHE STRING "Sanitizers for the unit tests, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE THREADSTAT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wpointer-arith
  -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -ffunction-sections -fdata-sections)
if(THREADSTAT_WERROR)
  add_compile_options(-Werror)
endif()
if(THREADSTAT_SANITIZE)
  add_compile_options(-fsanitize=${THREADSTAT_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${THREADSTAT_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

# gold knows no such option.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,noseparate-code)
check_c_source_compiles("int main(void) { return 0; }" CAN_JOIN_SEGMENTS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(CAN_JOIN_SEGMENTS)
  set(FEW_MAPPINGS LINKER:-z,noseparate-code)
endif()

# The build tree has the layout of an installed one, so the command finds the shim in one way.
set(THREADSTAT_BUILD_BINDIR ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(THREADSTAT_BUILD_LIBDIR ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})

add_subdirectory(base)
add_subdirectory(config)
add_subdirectory(counters)
add_subdirectory(record)
add_subdirectory(preload)
if(THREADSTAT_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
add_subdirectory(packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
