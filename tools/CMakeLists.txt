pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
# libdw and ncurses are loaded at run time, when they are first needed; only their headers are used.
pkg_check_modules(LIBDW REQUIRED libdw)
pkg_check_modules(NCURSES REQUIRED ncursesw)
find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "uthash.h was not found; install uthash-dev, or set THREADSTAT_BUILD_TOOLS=OFF")
endif()
# Only its demanglers are linked, whose licences allow that in any program.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_INCLUDE_DIR OR NOT IBERTY_LIBRARY)
  message(FATAL_ERROR "libiberty was not found (Debian: libiberty-dev, Fedora: binutils-devel)")
endif()

foreach(kind css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/page.${kind})
  file(READ html/page.${kind} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" page_${kind} "${bytes}")
endforeach()
configure_file(html/assets.c.in assets.c @ONLY)

find_file(PAPI_PRESETS_HEADER papiStdEventDefs.h HINTS ${PAPI_INCLUDE_DIRS} ${PAPI_INCLUDEDIR})
file(STRINGS ${PAPI_PRESETS_HEADER} presets REGEX "^#define PAPI_[A-Z0-9_]+[ \t]+\\(PAPI_[A-Z0-9_]+_idx")
list(FILTER presets EXCLUDE REGEX "PAPI_END")
string(REGEX MATCHALL "define PAPI_[A-Z0-9_]+" presets "${presets}")
list(TRANSFORM presets REPLACE "define (.+)" "\"\\1\"")
list(JOIN presets "," presets)
set_property(SOURCE run/event_check.c PROPERTY COMPILE_DEFINITIONS "PAPI_PRESET_NAMES=${presets}")

# Everything but main is a library, for the unit tests and fuzz targets. Each subdirectory holds
# one subject.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(threadstat_tools STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
target_link_libraries(threadstat_tools PUBLIC threadstat_record threadstat_config m ${CMAKE_DL_LIBS})
target_link_libraries(threadstat_tools PRIVATE PkgConfig::YAJL ${IBERTY_LIBRARY})
target_include_directories(threadstat_tools SYSTEM PRIVATE ${LIBDW_INCLUDE_DIRS} ${NCURSES_INCLUDE_DIRS}
  ${UTHASH_INCLUDE_DIR} ${IBERTY_INCLUDE_DIR})
file(RELATIVE_PATH libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(threadstat_tools PRIVATE THREADSTAT_LIBDIR_FROM_BINDIR="${libdir}")

add_executable(threadstat_command main.c)
target_link_libraries(threadstat_command PRIVATE threadstat_tools)
target_link_options(threadstat_command PRIVATE LINKER:--as-needed LINKER:--gc-sections
  ${FEW_MAPPINGS})
set_target_properties(threadstat_command PROPERTIES
  OUTPUT_NAME threadstat RUNTIME_OUTPUT_DIRECTORY ${THREADSTAT_BUILD_BINDIR})
install(TARGETS threadstat_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
