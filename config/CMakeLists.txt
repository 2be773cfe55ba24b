# Each file in groups/ is built in. Its first line is a comment that describes it.
file(GLOB group_files CONFIGURE_DEPENDS groups/*.ini)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${group_files})
set(group_rows "")
foreach(path ${group_files})
  get_filename_component(name ${path} NAME_WE)
  file(READ ${path} ini)
  string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" ini "${ini}")
  string(REGEX MATCH "^# ([^\n]*)" first_line "${ini}")
  set(description "${CMAKE_MATCH_1}")
  string(REPLACE "\n" "\\n" ini "${ini}")
  string(APPEND group_rows "    {\"${name}\", \"${description}\", \"${ini}\"},\n")
endforeach()
configure_file(groups.c.in groups.c @ONLY)

# A private copy of inih cannot be touched by the options that a measured program sets in its own.
pkg_check_modules(INIH REQUIRED inih)
pkg_get_variable(INIH_LIBRARY_DIR inih libdir)
find_library(INIH_LIBRARY NAMES libinih.a inih HINTS ${INIH_LIBRARY_DIR})
if(NOT INIH_LIBRARY)
  message(FATAL_ERROR "pkg-config knows inih, but its library is not in ${INIH_LIBRARY_DIR}")
endif()

add_library(threadstat_config STATIC columns.c formula.c ini_lines.c keys.c launcher.c lists.c
  mistakes.c scan.c selection.c settings.c settings_file.c text_file.c values.c
  ${CMAKE_CURRENT_BINARY_DIR}/groups.c)
target_include_directories(threadstat_config PRIVATE ${INIH_INCLUDE_DIRS})
target_link_libraries(threadstat_config PUBLIC threadstat_base PRIVATE ${INIH_LIBRARY})
target_link_options(threadstat_config INTERFACE LINKER:--exclude-libs,libinih.a)

install(FILES threadstat.ini DESTINATION ${CMAKE_INSTALL_DATADIR}/threadstat)
install(FILES ${group_files} DESTINATION ${CMAKE_INSTALL_DATADIR}/threadstat/groups)
