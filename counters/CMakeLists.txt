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

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(threadstat_counters STATIC ${sources})
target_include_directories(threadstat_counters SYSTEM PUBLIC ${PAPI_INCLUDE_DIRS} ${PFM_INCLUDE_DIR})
target_compile_definitions(threadstat_counters PRIVATE
  PAPI_DIRECTORY="${PAPI_DIRECTORY}" PAPI_SONAME="libpapi.so.${PAPI_RELEASE}")
target_link_libraries(threadstat_counters
  PUBLIC threadstat_config Threads::Threads ${CMAKE_DL_LIBS})
