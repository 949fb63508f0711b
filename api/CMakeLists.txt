set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Settings, and starting a core from them. The tools and the core's tests use this too.
herald_layer(herald_setup
  start.cpp settings/load.cpp settings/table.cpp settings/transports.cpp settings/values.cpp)
target_link_libraries(herald_setup PUBLIC herald_runtime)
# Otherwise a tool that only reads settings would link a whole runtime.
set_source_files_properties(start.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# MPI's headers and the symbols behind them, from the ABI's tables.
file(GLOB generator_sources CONFIGURE_DEPENDS mpi/abi/generator/*.cpp)
add_executable(herald_abi_generate ${generator_sources})
target_include_directories(herald_abi_generate PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(herald_abi_generate PRIVATE fmt::fmt)
target_compile_options(herald_abi_generate PRIVATE -O0) # It runs once.
set_target_properties(herald_abi_generate PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated} ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include/herald ${PROJECT_BINARY_DIR}/include/herald SYMBOLIC)
foreach(header mpi-ext.h mpi-compat.h mpif-ext.h)
  configure_file(include/${header} ${PROJECT_BINARY_DIR}/include COPYONLY)
endforeach()
set(generated_sources exports.c modules.f90)
set(generated_headers entries.hpp functions.hpp)
foreach(abi standard mpich openmpi)
  list(APPEND generated_sources ${abi}/fortran_symbols.cpp)
  list(APPEND generated_headers ${abi}/abi_values.hpp ${abi}/abi_functions.hpp ${abi}/fortran_aliases.inc)
  if(NOT abi STREQUAL standard)
    list(APPEND generated_sources ${abi}/c_symbols.cpp)
    list(APPEND generated_headers ${abi}/c_aliases.inc)
  endif()
endforeach()
list(TRANSFORM generated_sources PREPEND ${generated}/)
list(TRANSFORM generated_headers PREPEND ${generated}/)
file(GLOB_RECURSE abi_tables CONFIGURE_DEPENDS mpi/abi/*.in mpi/abi/*s.txt)
list(FILTER abi_tables EXCLUDE REGEX CMakeLists)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/include/mpi.h ${generated}/entries.cpp ${generated}/observed.cpp
         ${generated_headers} ${generated_sources}
  COMMAND herald_abi_generate ${CMAKE_CURRENT_SOURCE_DIR}/mpi/abi ${PROJECT_BINARY_DIR}
  DEPENDS herald_abi_generate ${abi_tables})
add_custom_target(herald_abi_files DEPENDS ${PROJECT_BINARY_DIR}/include/mpi.h)

# The C++ interface.
add_library(herald_cpp OBJECT
  cpp/actor.cpp cpp/call_operations.cpp cpp/callback_thread.cpp cpp/channel.cpp cpp/checkpoint.cpp
  cpp/collectives.cpp cpp/communicator.cpp cpp/completion_queue.cpp cpp/endpoint.cpp
  cpp/error_code.cpp cpp/handler_tasks.cpp cpp/invocation.cpp cpp/metrics.cpp cpp/operation.cpp
  cpp/program_metrics.cpp cpp/recovery.cpp cpp/recycled.cpp cpp/reduction.cpp cpp/region.cpp
  cpp/region_accesses.cpp cpp/region_arithmetic.cpp cpp/region_mutex.cpp cpp/runtime.cpp
  cpp/selection.cpp cpp/server.cpp cpp/service_setup.cpp cpp/split.cpp cpp/subscription.cpp
  cpp/task_set.cpp crash_report.cpp)
target_include_directories(herald_cpp PUBLIC include)
target_link_libraries(herald_cpp PUBLIC herald_setup)
herald_precompile(herald_cpp <boost/lockfree/queue.hpp> <fmt/format.h>)

# The C interface, which uses only that.
add_library(herald_c OBJECT c/client.cpp c/runtime.cpp c/server.cpp)
target_include_directories(herald_c PRIVATE include ${PROJECT_SOURCE_DIR})

add_library(herald SHARED
  ${generated}/entries.cpp ${generated}/observed.cpp mpi/abi/loaded_libraries.cpp mpi/abi/services.cpp
  standard_output.cpp)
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
# It needs no run path, and with none the program's own serves: see mpi/abi.
set_target_properties(herald PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "")
set_source_files_properties(${generated}/entries.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
# Optimising these across files would only lengthen the link.
set_source_files_properties(${generated}/observed.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-fno-lto;$<$<CONFIG:Release>:-O1>")

add_subdirectory(mpi/abi)
add_subdirectory(shmem)

add_library(Herald::herald ALIAS herald)
add_library(Herald::mpi_abi ALIAS mpi_abi)
add_library(Herald::herald_fortran ALIAS herald_fortran)

add_subdirectory(tools)

install(TARGETS herald EXPORT Herald LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY python DESTINATION lib/herald PATTERN __pycache__ EXCLUDE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/herald)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/lib/herald/python SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/include/mpi.h ${PROJECT_BINARY_DIR}/include/mpif.h DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/implicit DESTINATION include)
install(EXPORT Herald NAMESPACE Herald:: FILE HeraldConfig.cmake DESTINATION lib/cmake/Herald)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(HeraldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/HeraldConfigVersion.cmake DESTINATION lib/cmake/Herald)

# MPI's files have Debian's names, and Open MPI's, which Meson looks for before any compiler wrapper.
set(pkgconfig ${PROJECT_BINARY_DIR}/lib/pkgconfig)
configure_file(herald.pc.in ${pkgconfig}/herald.pc @ONLY)
function(mpi_package libraries)
  foreach(name ${ARGN})
    configure_file(mpi.pc.in ${pkgconfig}/${name}.pc @ONLY)
  endforeach()
endfunction()
mpi_package(-lmpi_abi mpi mpi-c mpi-cxx ompi-c ompi-cxx)
mpi_package("-lherald_fortran -lmpi_abi" mpi-fort ompi-fort)
install(DIRECTORY ${pkgconfig} DESTINATION lib)
