set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(heat heat.c)
target_link_libraries(heat PRIVATE Herald::mpi_abi m)

add_executable(ring ring.cpp)
target_link_libraries(ring PRIVATE Herald::herald)
