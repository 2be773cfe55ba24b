# What an installation holds besides the programs. Nothing in it names the prefix, so it can move.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH PREFIX_FROM_PKGCONFIG ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" PREFIX_FROM_PKGCONFIG ${PREFIX_FROM_PKGCONFIG})
configure_file(threadstat.pc.in threadstat.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/threadstat.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/threadstat)
configure_package_config_file(threadstat-config.cmake.in threadstat-config.cmake
  INSTALL_DESTINATION ${package_directory}
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(threadstat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/threadstat-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/threadstat-config-version.cmake DESTINATION ${package_directory})

install(DIRECTORY ${PROJECT_SOURCE_DIR}/preload/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
  OPTIONAL)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(THREADSTAT_BUILD_TOOLS)
  install(FILES completion.bash RENAME threadstat
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  find_program(SCDOC scdoc)
  if(SCDOC AND NOT CMAKE_CROSSCOMPILING)
    set(pages ${CMAKE_CURRENT_BINARY_DIR}/man)
    add_custom_command(OUTPUT ${pages}/man1/threadstat.1
      COMMAND man/make-pages $<TARGET_FILE:threadstat_command> ${pages}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      DEPENDS threadstat_command man/make-pages man/threadstat.1.scd man/libthreadstat.7.scd)
    add_custom_target(man_pages ALL DEPENDS ${pages}/man1/threadstat.1)
    install(DIRECTORY ${pages}/ DESTINATION ${CMAKE_INSTALL_MANDIR} OPTIONAL)
  endif()
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The threadstat developers")
set(CPACK_PACKAGE_DESCRIPTION
  "A preloaded library that counts hardware and kernel events in each thread of a\n\
program, through PAPI and perf_event, and a command that reports and compares.")
set(CPACK_PACKAGE_FILE_NAME threadstat-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/" "/__pycache__/")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_THREADSTAT_LOADED_LIBRARIES ${PAPI_LIBDIR}/libpapi.so)
if(THREADSTAT_BUILD_TOOLS)
  list(APPEND CPACK_THREADSTAT_LOADED_LIBRARIES ${LIBDW_LIBDIR}/libdw.so)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libncursesw6)
endif()
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/deb-depends.cmake)
include(CPack)
