# Each C file here is one small program that does work of a known size.
add_custom_target(test_programs DEPENDS threadstat_shim)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE Threads::Threads rt ${CMAKE_DL_LIBS})
  add_dependencies(test_programs ${name})
endforeach()

# Lazy binding would add the dynamic loader's instructions to a thread's known count.
target_link_options(instructions PRIVATE LINKER:-z,now)

target_link_libraries(regions PRIVATE threadstat_base)
target_link_options(regions PRIVATE LINKER:-z,now)
target_link_options(sets PRIVATE LINKER:-z,now)
# The tests build these again with each compiler.
find_package(OpenMP COMPONENTS C)
foreach(name parallel constructs plugin)
  if(OpenMP_C_FOUND)
    add_executable(${name} openmp/${name}.c)
    target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C Threads::Threads)
    target_link_options(${name} PRIVATE LINKER:-z,now)
  endif()
endforeach()
add_library(rival MODULE openmp/rival.c)

# The tests build these with each MPI. The target only tells clang-tidy where the headers are.
pkg_check_modules(MPICH QUIET mpich)
if(MPICH_FOUND AND NOT CMAKE_CROSSCOMPILING)
  file(GLOB mpi_sources CONFIGURE_DEPENDS mpi/*.c)
  add_library(mpi_programs OBJECT EXCLUDE_FROM_ALL ${mpi_sources})
  target_include_directories(mpi_programs SYSTEM PRIVATE ${MPICH_INCLUDE_DIRS})
endif()
