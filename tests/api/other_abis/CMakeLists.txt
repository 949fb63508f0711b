# MPI's tests again, as a binary that is built for another library, and has its folder in its RPATH.
# `portable` are those that use only names which its header has.
function(binary_for abi variable library portable)
  find_path(HERALD_${variable} NAMES lib/${library} PATHS ENV ${variable} NO_DEFAULT_PATH)
  set(prefix ${HERALD_${variable}})
  if(NOT prefix)
    herald_test(${abi}.none echo "SKIPPED: not installed: ${variable} does not name an installation.")
    return()
  endif()

  add_library(real_${abi} INTERFACE)
  target_include_directories(real_${abi} SYSTEM INTERFACE ${prefix}/include)
  target_include_directories(real_${abi} INTERFACE ${PROJECT_SOURCE_DIR})
  target_compile_options(real_${abi} INTERFACE ${ARGN})

  # They are linted once, with the rest of their folder.
  list(TRANSFORM portable REPLACE .+ ../mpi/\\0_test.cpp)
  add_library(${abi}_portable_tests OBJECT ${portable} ../mpi/world.cpp)
  set_target_properties(${abi}_portable_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${abi}_portable_tests PUBLIC real_${abi})

  add_executable(${abi}_tests translation_test.cpp ${abi}_test.cpp)
  target_link_libraries(${abi}_tests PRIVATE
    ${abi}_portable_tests job_main ${prefix}/lib/${library} Threads::Threads)
  # That library never loads, so what it needs does not matter.
  target_link_options(${abi}_tests PRIVATE LINKER:--disable-new-dtags LINKER:--allow-shlib-undefined
    -fuse-ld=bfd) # mold would not leave the weak names in mpi-ext.h to the loader.
  add_dependencies(${abi}_tests other_abis mpiexec)

  foreach(ranks 1 3)
    herald_test(${abi}.${ranks} ${launch} --abi ${abi} -n ${ranks} $<TARGET_FILE:${abi}_tests>)
  endforeach()
endfunction()

set(with_mpi_4 attributes file_errors topologies)
set(with_mpi_5 ${with_mpi_4} collective_forms datatypes environment errors file_access
    file_representations point_to_point requests tool_events tool_variables type_maps
    window_accesses windows)
binary_for(mpich MPICH_PREFIX libmpi.so.12 "${with_mpi_5}" -DMPICH_SKIP_MPICXX -I${CMAKE_CURRENT_SOURCE_DIR})
binary_for(openmpi OPENMPI_PREFIX libmpi.so.40 "${with_mpi_4}"
  -DOMPI_OMIT_MPI1_COMPAT_DECLS=0 -DOMPI_REMOVED_USE_STATIC_ASSERT=0 -DOMPI_WANT_MPI_INTERFACE_WARNING=0)
