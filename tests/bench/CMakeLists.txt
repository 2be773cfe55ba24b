add_library(bench_textbook MODULE overhead/textbook_shim.c overhead/yardstick.c)
target_include_directories(bench_textbook SYSTEM PRIVATE ${PAPI_INCLUDE_DIRS})
target_link_libraries(bench_textbook
  PRIVATE ${PAPI_LIBDIR}/libpapi.so Threads::Threads ${CMAKE_DL_LIBS})

add_library(bench_floor MODULE overhead/floor_shim.c overhead/yardstick.c)
target_link_libraries(bench_floor PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(bench_papi_floor MODULE overhead/floor_shim.c overhead/yardstick.c overhead/load_papi.c)
target_compile_definitions(bench_papi_floor PRIVATE PAPI_LIBRARY="${PAPI_LIBDIR}/libpapi.so")
target_link_libraries(bench_papi_floor PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(bench_workload overhead/workload.c)
target_link_libraries(bench_workload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(bench_pairs programs/pairs.c overhead/floor_shim.c)
target_include_directories(bench_pairs SYSTEM PRIVATE ${PAPI_INCLUDE_DIRS})
target_link_libraries(bench_pairs PRIVATE ${PAPI_LIBDIR}/libpapi.so threadstat_base)

add_library(bench_empty_tool MODULE programs/empty_tool.c)

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(bench_tiny programs/tiny.c)
  target_link_libraries(bench_tiny PRIVATE OpenMP::OpenMP_C threadstat_base)
endif()
