# Ranks that fork, that live in namespaces of their own, and that run short of descriptors.
add_executable(isolated forking.cpp isolated.cpp namespaces.cpp shortages.cpp)
target_include_directories(isolated PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(isolated PRIVATE Herald::mpi_abi Herald::herald Threads::Threads)

add_executable(isolation_tests isolation_test.cpp)
target_include_directories(isolation_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(isolation_tests PRIVATE test_shell Catch2::Catch2WithMain)
add_dependencies(isolation_tests isolated mpiexec)
foreach(part fork namespaces descriptors)
  herald_test(isolation.${part} isolation_tests [${part}])
endforeach()
