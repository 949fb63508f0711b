set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(shmem_tests accesses_test.cpp memory_test.cpp pes.cpp teams_test.cpp waits_test.cpp
  ${PROJECT_SOURCE_DIR}/api/shmem/heap_blocks.cpp)
target_include_directories(shmem_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(shmem_tests PRIVATE job_main Herald::herald_shmem Herald::mpi_abi Threads::Threads)
add_dependencies(shmem_tests mpiexec)

add_executable(faulty_pe faulty_pe.c)
target_compile_definitions(faulty_pe PRIVATE _GNU_SOURCE)
target_compile_options(faulty_pe PRIVATE -g) # The tools are to name its lines.
target_link_libraries(faulty_pe PRIVATE Herald::herald_shmem Herald::mpi_abi Threads::Threads)
add_dependencies(tool_tests faulty_pe histogram shmem_tests)

set(launch ${launch} -x SHMEM_SYMMETRIC_SIZE=24M)
set(program $<TARGET_FILE:shmem_tests>)
foreach(mode auto thread manual)
  herald_test(shmem.${mode} ${launch} -x HERALD_PROGRESS=${mode} -n 3 ${program})
  herald_test(shmem.${mode}.tcp ${launch} -x HERALD_PROGRESS=${mode} ${over_tcp} -n 2 ${program})
endforeach()
foreach(pes 1 2 5)
  herald_test(shmem.${pes} ${launch} -n ${pes} ${program})
endforeach()
herald_test(shmem.no_spinning ${launch} -x HERALD_SPIN=0 -n 2 ${program} [waits])
herald_test(shmem.threads ${launch} -x WITH_THREADS=1 -n 2 ${program} [threads],[memory],[teams])
herald_test(shmem.threads.tcp ${launch} -x WITH_THREADS=1 ${over_tcp} -n 2 ${program} [threads])
