pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
# libdw is loaded at run time, when a name is first needed; only its headers are used here.
pkg_check_modules(LIBDW REQUIRED libdw)
find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "uthash.h was not found; install uthash-dev, or set THREADSTAT_BUILD_TOOLS=OFF")
endif()

# Everything but main is a library, for the unit tests and fuzz targets. Each subdirectory holds
# one subject.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(threadstat_tools STATIC cli.c ${sources})
target_link_libraries(threadstat_tools PUBLIC threadstat_record threadstat_config m ${CMAKE_DL_LIBS})
target_link_libraries(threadstat_tools PRIVATE PkgConfig::YAJL)
target_include_directories(threadstat_tools SYSTEM PRIVATE ${LIBDW_INCLUDE_DIRS} ${UTHASH_INCLUDE_DIR})
file(RELATIVE_PATH libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(threadstat_tools PRIVATE THREADSTAT_LIBDIR_FROM_BINDIR="${libdir}")

add_executable(threadstat_command main.c)
target_link_libraries(threadstat_command PRIVATE threadstat_tools)
target_link_options(threadstat_command PRIVATE LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(threadstat_command PROPERTIES
  OUTPUT_NAME threadstat RUNTIME_OUTPUT_DIRECTORY ${THREADSTAT_BUILD_BINDIR})
install(TARGETS threadstat_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
