# The guard is a library, for the unit tests.
file(GLOB guard_sources CONFIGURE_DEPENDS guard/*.c)
add_library(threadstat_guard STATIC ${guard_sources})
target_link_libraries(threadstat_guard PUBLIC threadstat_base ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(REMOVE_ITEM sources ${guard_sources})
add_library(threadstat_shim MODULE feature_table.c ${sources})
set_source_files_properties(api/api.c PROPERTIES COMPILE_OPTIONS -fno-semantic-interposition)
target_link_libraries(threadstat_shim PRIVATE threadstat_record threadstat_guard)
# arm64's PLT has no unwinding information, and a profiler's signal may find a thread in our code.
target_compile_options(threadstat_shim PRIVATE -fno-plt)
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
# These run while the program's arguments and results are still in the vector registers.
set_source_files_properties(calls/crossing.c calls/trampoline.c
  PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
install(TARGETS threadstat_shim LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES include/threadstat.h include/threadstat.f90
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
