find_package(Threads REQUIRED)

# The tests build their own PAPI programs against the PAPI that the shim loads.
pkg_check_modules(TEST_PAPI REQUIRED IMPORTED_TARGET papi)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/papi.json "{\"version\": \"${TEST_PAPI_VERSION}\", "
  "\"libdir\": \"${TEST_PAPI_LIBDIR}\", \"includedir\": \"${TEST_PAPI_INCLUDEDIR}\"}\n")

add_subdirectory(programs)
add_subdirectory(unit)
