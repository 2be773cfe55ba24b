# gold and mold cannot add to their own layout.
set(STUBS_LAST LINKER:-T,${CMAKE_CURRENT_LIST_DIR}/stubs.ld)
set(CMAKE_REQUIRED_LINK_OPTIONS ${STUBS_LAST})
check_c_source_compiles("int main(void) { return 0; }" CAN_PLACE_STUBS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(CAN_JOIN_SEGMENTS AND CAN_PLACE_STUBS)
  target_link_options(threadstat_shim PRIVATE ${STUBS_LAST})
endif()
