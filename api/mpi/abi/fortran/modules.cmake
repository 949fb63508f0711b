# The modules `mpi` and `mpi_f08`. They alone need a Fortran compiler, and suit only that one.
# It runs as a plain command, so that a project that fetches Herald need not enable the language.

if(CMAKE_Fortran_COMPILER AND NOT DEFINED HERALD_FORTRAN_COMPILER)
  set(HERALD_FORTRAN_COMPILER ${CMAKE_Fortran_COMPILER} CACHE FILEPATH "")
endif()
find_program(HERALD_FORTRAN_COMPILER NAMES $ENV{FC} gfortran flang flang-new
  DOC "gfortran or flang, for the Fortran modules, or OFF")
if(NOT HERALD_FORTRAN_COMPILER)
  message(STATUS "No Fortran compiler: mpif.h is built, but not the modules mpi and mpi_f08")
  return()
endif()

execute_process(COMMAND ${HERALD_FORTRAN_COMPILER} --version OUTPUT_VARIABLE version)
if(version MATCHES flang)
  target_compile_definitions(herald_fortran PRIVATE HERALD_FORTRAN_IS_FLANG)
  set(quiet -w) # The two modules declare the predefined callbacks differently, as the standard does.
elseif(NOT version MATCHES "GNU Fortran")
  message(FATAL_ERROR "${HERALD_FORTRAN_COMPILER} is neither gfortran nor flang, whose array "
                      "descriptors Herald knows. -DHERALD_FORTRAN_COMPILER=OFF builds no modules.")
endif()

set(modules herald_mpi_common mpi mpi_f08 mpi_ext mpi_f08_ext)
list(TRANSFORM modules REPLACE .+ ${PROJECT_BINARY_DIR}/include/\\0.mod)
add_custom_command(OUTPUT modules.o BYPRODUCTS ${modules}
  COMMAND ${HERALD_FORTRAN_COMPILER} -c -O2 -fPIC ${quiet} -J ${PROJECT_BINARY_DIR}/include
          ${generated}/modules.f90 -o modules.o
  DEPENDS herald_abi_files ${generated}/modules.f90)
target_sources(herald_fortran PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/modules.o)
install(FILES ${modules} DESTINATION include)
