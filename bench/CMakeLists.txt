add_executable(sizes sizes.cpp)
target_link_libraries(sizes PRIVATE Herald::mpi_abi)

add_executable(copy_paths copy_paths.cpp)
target_link_libraries(copy_paths PRIVATE herald_transport)
