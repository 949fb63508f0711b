add_executable(member member.cpp)
target_link_libraries(member PRIVATE herald_transport Threads::Threads)

add_executable(launcher_tests abi_test.cpp hand_off_test.cpp joining_test.cpp map_test.cpp)
target_link_libraries(launcher_tests PRIVATE herald_maps test_shell Catch2::Catch2WithMain)
add_dependencies(launcher_tests meeting member mpiexec scenario stuck heat herald_tool mpich_abi)
set_target_properties(member PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(part maps arguments own namespaces hydra prrte slurm abi abi_slurm python synonyms)
  herald_test(launchers.${part} launcher_tests [${part}])
endforeach()
set_tests_properties(launchers.hydra launchers.slurm PROPERTIES COST 200) # They mostly sleep.
