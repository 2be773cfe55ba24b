# PAPI is loaded at run time, so only its headers and its whereabouts are needed here.
pkg_check_modules(PAPI REQUIRED papi>=6.0)
set(PAPI_DIRECTORY "${PAPI_LIBDIR}")
if(CMAKE_SYSROOT)
  string(REPLACE "${CMAKE_SYSROOT}" "" PAPI_DIRECTORY "${PAPI_DIRECTORY}")
endif()
string(REGEX MATCH "^[0-9]+\\.[0-9]+" PAPI_RELEASE "${PAPI_VERSION}")
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h HINTS ${PAPI_INCLUDE_DIRS})
if(NOT PFM_INCLUDE_DIR)
  message(FATAL_ERROR "libpfm4's headers are missing (Debian: libpfm4-dev, Fedora: libpfm-devel)")
endif()
find_package(Threads REQUIRED)

add_library(threadstat_guard STATIC guard/descriptors.c guard/filter.c guard/gate.c
  guard/numbers.c guard/output.c guard/workspace.c)
target_link_libraries(threadstat_guard PUBLIC threadstat_base)

add_library(threadstat_counters STATIC counters/components.c counters/counter_set.c
  counters/imports.c counters/kernel.c counters/machine.c counters/os.c counters/papi_io.c
  counters/papi_library.c counters/papi_names.c counters/papi_set.c counters/perf_names.c
  counters/plan.c counters/proc.c counters/reading.c counters/resolve.c counters/schedule.c
  counters/user_read.c)
target_include_directories(threadstat_counters SYSTEM PUBLIC ${PAPI_INCLUDE_DIRS} ${PFM_INCLUDE_DIR})
target_compile_definitions(threadstat_counters PRIVATE
  PAPI_DIRECTORY="${PAPI_DIRECTORY}" PAPI_SONAME="libpapi.so.${PAPI_RELEASE}")
target_link_libraries(threadstat_counters
  PUBLIC threadstat_config threadstat_guard Threads::Threads ${CMAKE_DL_LIBS})

add_library(threadstat_record STATIC record/file.c record/grid.c record/line.c record/notes.c
  record/region_table.c record/role.c record/table.c record/tally.c record/units.c)
target_link_libraries(threadstat_record PUBLIC threadstat_counters)

add_library(threadstat_shim MODULE accounts.c ending.c execs.c forks.c messages.c modules.c
  process.c run.c sample_signal.c sampler.c samples.c sandbox.c signals.c summary.c thread_line.c
  thread_pool.c threads.c warnings.c
  hooks/descriptor_hooks.c hooks/exec_hooks.c hooks/open_hooks.c hooks/privilege_hooks.c
  hooks/process_hooks.c hooks/real.c hooks/signal_hooks.c hooks/syscall_hooks.c
  hooks/thread_hooks.c)
target_sources(threadstat_shim PRIVATE api/api.c api/events.c api/rates.c api/set_pool.c api/sets.c
  regions/coarse.c regions/ledger.c regions/lines.c regions/named.c regions/openmp.c regions/pace.c
  regions/phases.c regions/probe.c regions/region.c regions/sites.c regions/symbols.c
  openmp/gomp.c openmp/gomp_runtime.c openmp/ompt.c openmp/stubs.c hooks/gomp_hooks.c)
set_source_files_properties(api/api.c PROPERTIES COMPILE_OPTIONS -fno-semantic-interposition)
target_link_libraries(threadstat_shim PRIVATE threadstat_record)
# Bound at load, since lazy binding needs kilobytes of stack and is unsafe in a signal handler.
target_link_options(threadstat_shim PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map LINKER:--exclude-libs,ALL
  LINKER:-z,now LINKER:-z,relro LINKER:-z,nodelete LINKER:-z,defs LINKER:--gc-sections)
# Every child process loads the shim. These drop imports that C never needs, and halve its mappings.
target_link_options(threadstat_shim PRIVATE -nostartfiles ${FEW_MAPPINGS})
# By this name, a program that links the shim shares the preloaded copy and is not counted twice.
target_link_options(threadstat_shim PRIVATE LINKER:-soname,libthreadstat.so)
set_target_properties(threadstat_shim PROPERTIES
  OUTPUT_NAME threadstat
  LIBRARY_OUTPUT_DIRECTORY ${THREADSTAT_BUILD_LIBDIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
include(openmp/stubs.cmake)
install(TARGETS threadstat_shim LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES include/threadstat.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
