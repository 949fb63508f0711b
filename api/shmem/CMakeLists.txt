# The face is a part of libherald. libherald_shmem has OpenSHMEM's names, each one call of that.

add_executable(herald_shmem_generate generator/main.cpp generator/table.cpp ../mpi/abi/generator/files.cpp)
target_include_directories(herald_shmem_generate PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(herald_shmem_generate PRIVATE fmt::fmt)
target_compile_options(herald_shmem_generate PRIVATE -O0) # It runs once.
set_target_properties(herald_shmem_generate PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)

set(headers ${PROJECT_BINARY_DIR}/include/shmem.h ${PROJECT_BINARY_DIR}/include/pshmem.h)
add_custom_command(OUTPUT ${headers} ${generated}/shmem_routines.c
  COMMAND herald_shmem_generate ${CMAKE_CURRENT_SOURCE_DIR}/generator ${PROJECT_BINARY_DIR}
  DEPENDS herald_shmem_generate generator/routines.txt generator/shmem.h.in generator/pshmem.h.in)
add_custom_target(herald_shmem_files DEPENDS ${headers})
foreach(header shmemx.h mpp/shmem.h mpp/shmemx.h)
  configure_file(../include/${header} ${PROJECT_BINARY_DIR}/include/${header} COPYONLY)
endforeach()

add_library(herald_shmem_face OBJECT
  accesses.cpp allocation.cpp atomics.cpp collectives.cpp contexts.cpp environment.cpp failure.cpp
  heap_blocks.cpp lifetime.cpp locks.cpp symmetric_memory.cpp teams.cpp waits.cpp)
target_include_directories(herald_shmem_face PRIVATE ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(herald_shmem_face PRIVATE HERALD_VERSION="${PROJECT_VERSION}")
target_link_libraries(herald_shmem_face PRIVATE herald_setup)
add_dependencies(herald_shmem_face herald_abi_files herald_shmem_files)
herald_precompile(herald_shmem_face <boost/lockfree/queue.hpp> <fmt/format.h>)
target_link_libraries(herald PRIVATE herald_shmem_face)

add_library(herald_shmem SHARED ${generated}/shmem_routines.c)
add_library(Herald::herald_shmem ALIAS herald_shmem)
add_dependencies(herald_shmem herald_shmem_files)
target_include_directories(herald_shmem
  PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(herald_shmem PRIVATE -fno-plt $<$<CONFIG:Release>:-O2>)
target_link_libraries(herald_shmem PRIVATE herald)
# Link-time optimisation would make the weak names strong.
set_target_properties(herald_shmem PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 UNITY_BUILD OFF
  INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)

install(TARGETS herald_shmem EXPORT Herald LIBRARY DESTINATION lib)
install(FILES ${headers} DESTINATION include)
