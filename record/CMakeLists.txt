file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(threadstat_record STATIC ${sources})
target_link_libraries(threadstat_record PUBLIC threadstat_counters threadstat_guard)
