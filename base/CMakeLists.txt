file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(threadstat_base STATIC ${sources})
