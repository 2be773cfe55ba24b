# The tests build their own PAPI programs against the PAPI that the shim loads.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/papi.json "{\"version\": \"${PAPI_VERSION}\", "
  "\"libdir\": \"${PAPI_LIBDIR}\", \"includedir\": \"${PAPI_INCLUDEDIR}\"}\n")

# Builds all that runs under the sanitizers: the unit tests and the fuzz targets.
add_custom_target(unit_tests)

# A program that calls into the product's static libraries.
function(add_inside_test name source)
  add_executable(${name} ${source})
  foreach(library tools counters record guard config base)
    if(TARGET threadstat_${library})
      target_link_libraries(${name} PRIVATE threadstat_${library})
    endif()
  endforeach()
  target_link_libraries(${name} PRIVATE Threads::Threads m)
  add_dependencies(unit_tests ${name})
endfunction()

add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(fuzz)
add_subdirectory(bench)

# Each test_*.py file is one CTest test. The distribution's Python is the one that has pytest.
find_program(TEST_PYTHON python3 HINTS /usr/bin)
file(GLOB modules CONFIGURE_DEPENDS */test_*.py)
foreach(module ${modules})
  get_filename_component(name ${module} NAME)
  add_test(NAME ${name} COMMAND ${TEST_PYTHON} -m pytest -q -p no:cacheprovider ${module})
  # pytest exits with 5 if a marker chose none of the file's tests.
  set_tests_properties(${name} PROPERTIES LABELS pytest SKIP_RETURN_CODE 5 TIMEOUT 1200
    ENVIRONMENT "TEST_BUILD_DIR=${PROJECT_BINARY_DIR};TEST_NAME=${name}")
endforeach()
