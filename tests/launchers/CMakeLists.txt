add_executable(member member.cpp)
target_link_libraries(member PRIVATE herald_transport Threads::Threads)
set_target_properties(member PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
