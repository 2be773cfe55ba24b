# Everything but main is a library, for the unit tests and fuzz targets. Each subdirectory holds
# one subject.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(threadstat_tools STATIC cli.c ${sources})
target_link_libraries(threadstat_tools PUBLIC threadstat_record threadstat_config m ${CMAKE_DL_LIBS})

add_executable(threadstat_command main.c)
target_link_libraries(threadstat_command PRIVATE threadstat_tools)
target_link_options(threadstat_command PRIVATE LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(threadstat_command PROPERTIES
  OUTPUT_NAME threadstat RUNTIME_OUTPUT_DIRECTORY ${THREADSTAT_BUILD_BINDIR})
install(TARGETS threadstat_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
