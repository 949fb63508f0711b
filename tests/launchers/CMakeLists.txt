add_executable(member member.cpp)
target_link_libraries(member PRIVATE herald_transport Threads::Threads)

add_executable(ender ender.cpp)
target_link_libraries(ender PRIVATE Herald::mpi_abi)

add_executable(launcher_tests
  abi_test.cpp ending_test.cpp hand_off_test.cpp joining_test.cpp map_test.cpp options_test.cpp
  output_test.cpp placement_test.cpp ssh_test.cpp
  ${PROJECT_SOURCE_DIR}/api/tools/mpiexec/rank_reports.cpp)
target_link_libraries(launcher_tests PRIVATE herald_maps test_shell Catch2::Catch2WithMain)
add_dependencies(launcher_tests ender meeting member mpiexec scenario stuck heat herald_tool other_abis)
set_target_properties(ender member PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(part maps arguments own namespaces hydra prrte slurm abi abi_slurm python options placement ssh slurm_options
        output ending hydra_ends slurm_ends)
  herald_test(launchers.${part} launcher_tests [${part}])
endforeach()
set_tests_properties(launchers.hydra launchers.slurm launchers.slurm_ends
  PROPERTIES COST 200) # They mostly sleep.
