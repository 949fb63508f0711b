# MPI's tests again, as a binary that is built for MPICH, and has MPICH's folder in its RPATH.
find_path(HERALD_MPICH NAMES lib/libmpi.so.12 PATHS ENV MPICH_PREFIX NO_DEFAULT_PATH)
if(NOT HERALD_MPICH)
  herald_test(mpich.none echo
              "SKIPPED: not installed: MPICH_PREFIX does not name an installation of MPICH 5.")
  return()
endif()

add_library(real_mpich INTERFACE)
target_include_directories(real_mpich SYSTEM INTERFACE ${HERALD_MPICH}/include)
target_include_directories(real_mpich INTERFACE . ${PROJECT_SOURCE_DIR})
target_compile_definitions(real_mpich INTERFACE MPICH_SKIP_MPICXX)

# Those that use only the standard's names. They are linted once, with the rest of their folder.
set(portable attributes collective_forms datatypes environment errors file_access file_errors
    file_representations point_to_point requests tool_events tool_variables topologies type_maps
    window_accesses windows)
list(TRANSFORM portable REPLACE .+ ../mpi/\\0_test.cpp)
add_library(portable_tests OBJECT ${portable} ../mpi/world.cpp)
set_target_properties(portable_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(portable_tests PUBLIC real_mpich)

add_executable(mpich_tests translation_test.cpp)
target_link_libraries(mpich_tests PRIVATE
  portable_tests job_main ${HERALD_MPICH}/lib/libmpi.so.12 Threads::Threads)
# MPICH's library never loads, so what that needs does not matter.
target_link_options(mpich_tests PRIVATE LINKER:--disable-new-dtags LINKER:--allow-shlib-undefined)
add_dependencies(mpich_tests other_abis mpiexec)

foreach(ranks 1 3)
  herald_test(mpich.${ranks} ${launch} --abi mpich -n ${ranks} $<TARGET_FILE:mpich_tests>)
endforeach()
