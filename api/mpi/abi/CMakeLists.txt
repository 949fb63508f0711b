# The libraries that give MPI its names: in C and in Fortran, for each of the three ABIs.

# Link-time optimisation would make the weak MPI_ names strong.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
add_link_options(LINKER:--as-needed)
add_compile_options(-fno-plt $<$<CONFIG:Release>:-O2>)

set_source_files_properties(${generated_sources} PROPERTIES GENERATED ON SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(translation/sentinels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# translation/ and fortran/ are compiled once for each ABI, with that one's headers.
function(translating_library name abi)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} PRIVATE ${abi} ${generated}/${abi} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  target_compile_definitions(${name} PRIVATE HERALD_MPI_NO_COMPAT)
  # GCC finds that some functions cannot throw, and would have their weak names say so.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-missing-attributes>)
  target_link_libraries(${name} PRIVATE herald)
  add_dependencies(${name} herald_abi_files)
endfunction()

set(fortran_sources fortran/attributes.cpp fortran/callbacks.cpp fortran/helper_routines.cpp
  fortran/removed.cpp fortran/sections.cpp fortran/texts.cpp)

# The standard ABI, which programs are linked to.

add_library(mpi_abi_functions OBJECT ${generated}/exports.c)
target_include_directories(mpi_abi_functions PRIVATE ${PROJECT_BINARY_DIR}/include)
add_dependencies(mpi_abi_functions herald_abi_files)

add_library(mpi_abi SHARED $<TARGET_OBJECTS:mpi_abi_functions>)
target_include_directories(mpi_abi
  PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(mpi_abi PRIVATE herald)
set_target_properties(mpi_abi PROPERTIES VERSION 1.0.0 SOVERSION 1)

translating_library(herald_fortran standard
  ${generated}/standard/fortran_symbols.cpp ${fortran_sources} translation/sentinels.cpp)
target_link_libraries(herald_fortran PUBLIC mpi_abi)
set_target_properties(herald_fortran PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
include(fortran/modules.cmake)

install(TARGETS mpi_abi herald_fortran EXPORT Herald LIBRARY DESTINATION lib)

# For binaries that were built for another library. These folders are on no search path.

set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# With the older kind of run path, a program's own also serves for what these need. So conda's
# programs get conda's libstdc++, which they may need, and not the system's.
add_link_options(LINKER:--disable-new-dtags)

function(install_private target folder run_path)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder} INSTALL_RPATH "${run_path}")
  install(TARGETS ${target} LIBRARY DESTINATION ${folder})
endfunction()

# Each is one file, named by its soname, so that a wildcard lists them for LD_PRELOAD.
add_custom_target(other_abis)
function(stand_ins abi suffix functions)
  install_private(${functions} lib/herald "$ORIGIN;$ORIGIN/..")
  foreach(name ${ARGN})
    set(target ${abi}_${name})
    add_library(${target} SHARED stand_in.c)
    target_link_libraries(${target} PRIVATE -Wl,--no-as-needed ${functions})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX ${suffix})
    install_private(${target} lib/herald/${abi} "$ORIGIN/..")
    add_dependencies(other_abis ${target})
  endforeach()
endfunction()

foreach(abi mpich openmpi)
  translating_library(herald_${abi} ${abi} ${generated}/${abi}/c_symbols.cpp ${abi}/extras.cpp
    translation/beyond_standard.cpp translation/callbacks.cpp translation/environment.cpp
    translation/hidden_values.cpp translation/removed.cpp translation/sentinels.cpp)
  translating_library(herald_${abi}_fortran ${abi}
    ${generated}/${abi}/fortran_symbols.cpp ${fortran_sources})
  target_link_libraries(herald_${abi}_fortran PRIVATE herald_${abi})
endforeach()
add_library(herald_standard SHARED $<TARGET_OBJECTS:mpi_abi_functions>)
target_link_libraries(herald_standard PRIVATE herald)

stand_ins(standard .so.1 herald_standard mpi_abi)
stand_ins(mpich .so.12 herald_mpich mpi mpich) # The second names are Debian's.
stand_ins(mpich .so.12 herald_mpich_fortran mpifort mpichfort)
stand_ins(openmpi .so.40 herald_openmpi mpi)
stand_ins(openmpi .so.40 herald_openmpi_fortran mpi_mpifh mpi_usempi_ignore_tkr mpi_usempif08)
