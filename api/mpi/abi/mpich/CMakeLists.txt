# MPICH's ABI. Its folder is on no search path, so only preloading these takes the place of an MPI.
set(folder lib/herald/mpich)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
# Link-time optimisation would make the weak MPI_ names strong.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../..")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# With the older kind of run path, a program's own also serves for what these need. So conda's
# programs get conda's libstdc++, which they may need, and not the system's.
add_link_options(LINKER:--disable-new-dtags LINKER:--as-needed)

set_source_files_properties(${generated}/mpich_exports.cpp PROPERTIES GENERATED ON)
add_library(mpich_functions OBJECT ${generated}/mpich_exports.cpp
  callbacks.cpp environment.cpp extras.cpp hidden_values.cpp removed.cpp)
target_compile_definitions(mpich_functions PRIVATE HERALD_MPI_NO_COMPAT)
# GCC finds that some functions cannot throw, and would have their weak names say so.
target_compile_options(mpich_functions PRIVATE
  -fno-plt $<$<CONFIG:Release>:-O2> $<$<CXX_COMPILER_ID:GNU>:-Wno-missing-attributes>)
add_library(mpich_fortran OBJECT fortran.c)
foreach(objects mpich_functions mpich_fortran)
  target_include_directories(${objects} PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/include)
  add_dependencies(${objects} herald_abi_files)
endforeach()

# Each is one file, named by its soname, so that a wildcard lists them for LD_PRELOAD.
add_custom_target(mpich_abi)
function(mpich_library name)
  add_library(mpich_abi_${name} SHARED)
  target_link_libraries(mpich_abi_${name} PRIVATE ${ARGN})
  set_target_properties(mpich_abi_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.12)
  add_dependencies(mpich_abi mpich_abi_${name})
  install(TARGETS mpich_abi_${name} LIBRARY DESTINATION ${folder})
endfunction()

mpich_library(mpi mpich_functions herald)
mpich_library(mpifort mpich_fortran)
# Debian's names.
mpich_library(mpich mpich_functions herald)
mpich_library(mpichfort mpich_fortran)
