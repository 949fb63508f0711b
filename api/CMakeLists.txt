set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Settings, and starting a core from them. The tools and the core's tests use this too.
herald_layer(herald_setup
  start.cpp settings/load.cpp settings/table.cpp settings/transports.cpp settings/values.cpp)
target_link_libraries(herald_setup PUBLIC herald_runtime)
# Otherwise a tool that only reads settings would link a whole runtime.
set_source_files_properties(start.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# mpi.h and the symbols behind it, from the ABI's tables.
add_executable(herald_abi_generate mpi/abi/generate.cpp mpi/abi/generate_mpich.cpp mpi/abi/tables.cpp)
target_include_directories(herald_abi_generate PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(herald_abi_generate PRIVATE fmt::fmt)
target_compile_options(herald_abi_generate PRIVATE -O0) # It runs once.
set_target_properties(herald_abi_generate PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated} ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include/herald ${PROJECT_BINARY_DIR}/include/herald SYMBOLIC)
configure_file(include/mpi-ext.h ${PROJECT_BINARY_DIR}/include COPYONLY)
configure_file(include/mpi-compat.h ${PROJECT_BINARY_DIR}/include COPYONLY)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/include/mpi.h
         ${generated}/functions.hpp ${generated}/entries.cpp ${generated}/entries.hpp
         ${generated}/exports.c ${generated}/fortran_names.inc
         ${generated}/mpich_exports.cpp ${generated}/mpich_values.hpp
  COMMAND herald_abi_generate ${CMAKE_CURRENT_SOURCE_DIR}/mpi/abi ${PROJECT_BINARY_DIR}
  DEPENDS herald_abi_generate mpi/abi/constants.txt mpi/abi/functions.txt mpi/abi/mpi.h.in)
add_custom_target(herald_abi_files DEPENDS ${PROJECT_BINARY_DIR}/include/mpi.h)

# The C++ interface.
add_library(herald_cpp OBJECT
  cpp/actor.cpp cpp/call_operations.cpp cpp/callback_thread.cpp cpp/channel.cpp cpp/checkpoint.cpp
  cpp/collectives.cpp cpp/communicator.cpp cpp/completion_queue.cpp cpp/endpoint.cpp
  cpp/error_code.cpp cpp/handler_tasks.cpp cpp/invocation.cpp cpp/metrics.cpp cpp/operation.cpp
  cpp/program_metrics.cpp cpp/recovery.cpp cpp/recycled.cpp cpp/reduction.cpp cpp/region.cpp
  cpp/region_accesses.cpp cpp/region_arithmetic.cpp cpp/region_mutex.cpp cpp/runtime.cpp
  cpp/selection.cpp cpp/server.cpp cpp/service_setup.cpp cpp/split.cpp cpp/subscription.cpp
  cpp/task_set.cpp)
target_include_directories(herald_cpp PUBLIC include)
target_link_libraries(herald_cpp PUBLIC herald_setup)
herald_precompile(herald_cpp <boost/lockfree/queue.hpp> <fmt/format.h>)

# The C interface, which uses only that.
add_library(herald_c OBJECT c/client.cpp c/runtime.cpp c/server.cpp)
target_include_directories(herald_c PRIVATE include ${PROJECT_SOURCE_DIR})

add_library(herald SHARED
  ${generated}/entries.cpp mpi/abi/services.cpp standard_output.cpp)
add_subdirectory(mpi)
add_dependencies(herald herald_abi_files)
target_include_directories(herald
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${PROJECT_BINARY_DIR})
target_compile_features(herald PUBLIC cxx_std_20)
target_compile_definitions(herald PRIVATE HERALD_VERSION="${PROJECT_VERSION}")
target_link_libraries(herald PRIVATE herald_cpp herald_c)
herald_precompile(herald <boost/lockfree/queue.hpp> <fmt/format.h>)
target_link_options(herald PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--as-needed
  LINKER:-Bsymbolic-functions LINKER:-z,nodelete) # Sessions leave a handler for exit.
# It needs no run path, and with none the program's own serves: see mpi/abi/mpich.
set_target_properties(herald PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "")
set_source_files_properties(${generated}/entries.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

add_library(mpi_abi SHARED ${generated}/exports.c)
target_include_directories(mpi_abi
  PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_options(mpi_abi PRIVATE -fno-plt)
target_link_libraries(mpi_abi PRIVATE herald)
# Link-time optimisation would make the weak MPI_ names strong.
set_target_properties(mpi_abi PROPERTIES
  VERSION 1.0.0 SOVERSION 1 INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)

add_subdirectory(mpi/abi/mpich)

add_library(Herald::herald ALIAS herald)
add_library(Herald::mpi_abi ALIAS mpi_abi)

add_subdirectory(tools)

install(TARGETS herald mpi_abi EXPORT Herald LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY python DESTINATION lib/herald PATTERN __pycache__ EXCLUDE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/herald)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/lib/herald/python SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/include/mpi.h DESTINATION include)
install(EXPORT Herald NAMESPACE Herald:: FILE HeraldConfig.cmake DESTINATION lib/cmake/Herald)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(HeraldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(herald.pc.in herald.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/HeraldConfigVersion.cmake DESTINATION lib/cmake/Herald)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/herald.pc DESTINATION lib/pkgconfig)
