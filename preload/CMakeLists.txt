add_library(threadstat_record STATIC record/role.c record/units.c)
target_link_libraries(threadstat_record PUBLIC threadstat_base)
