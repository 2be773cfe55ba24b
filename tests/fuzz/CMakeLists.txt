# Each fuzz_NAME.c file here is one libFuzzer target. It starts from the files in corpus/NAME/ and
# the words in NAME.dict, if they exist. Other builds only compile it, so that it cannot rot.
file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  if(NOT THREADSTAT_SANITIZE MATCHES fuzzer)
    add_library(${name} OBJECT ${source})
    continue()
  endif()
  add_inside_test(${name} ${source})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)

  string(REGEX REPLACE "^fuzz_" "" subject ${name})
  file(GLOB seeds corpus/${subject}/*)
  file(GLOB dictionary ${subject}.dict)
  list(JOIN seeds "," seeds)
  list(TRANSFORM seeds PREPEND -seed_inputs=)
  list(TRANSFORM dictionary PREPEND -dict=)
  add_test(NAME ${name} COMMAND ${name} -seed=1 -runs=200000 -max_total_time=10 -timeout=20
    -verbosity=0 -close_fd_mask=3 ${seeds} ${dictionary})
  set_tests_properties(${name} PROPERTIES LABELS fuzz TIMEOUT 120)
endforeach()
