cmake_minimum_required(VERSION 3.25)
project(Herald VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "An actor-based asynchronous messaging runtime")

option(HERALD_WERROR "Treat compiler warnings as errors" OFF)
option(HERALD_COUNTING "Keep metrics. Turn this off only to measure what they cost" ON)
option(HERALD_PRECOMPILE "Precompile the headers of other libraries" OFF)
set(HERALD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Reading the same headers again for each file would take most of the compiler's time. So each target
# is one unit, within which file-local names must differ.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()
if(CMAKE_UNITY_BUILD)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()

# The build tree has the shape of an installed one, so its mpicc and mpiexec work in place.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${HERALD_WERROR}>:-Werror>)
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-sign-conversion>) # As GCC has it for C++.
# In one unit, the file-local names of other files would count as globals.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wshadow=local>)
# From release 13, GCC takes any reference from a call with a temporary argument for a dangling one.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()
# Packing neighbouring fields into vectors makes a load span two recent stores, which stalls it.
add_compile_options(-fno-tree-slp-vectorize)
# Skylake and its kin cannot cache a jump that crosses 32 bytes, so speed would vary with layout.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options($<$<CONFIG:Release>:-Wa,-mbranches-within-32B-boundaries>)
endif()
# Calls between exported functions need not go through the symbol table.
add_compile_options(-fno-semantic-interposition)
add_compile_definitions($<$<NOT:$<BOOL:${HERALD_COUNTING}>>:HERALD_WITHOUT_COUNTING>)
if(HERALD_SANITIZE)
  add_compile_options(-fsanitize=${HERALD_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${HERALD_SANITIZE})
  # TSan ignores fences. Ours only order wake-ups, and never publish data.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  # Instrumentation makes GCC raise this falsely, in Boost too. The plain build still checks it.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

# A message passes through a few small functions in each layer, so they are inlined across files.
include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE LANGUAGES C CXX)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED) # For its headers. The library is loaded at run time.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(elf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
# Debian's CAF 0.17 has no CMake package. CMAKE_PREFIX_PATH chooses another, such as CAF 1.1.
find_library(HERALD_CAF_LIBRARY caf_core REQUIRED)
find_path(HERALD_CAF_INCLUDE_DIR caf/actor_system.hpp REQUIRED)
add_library(herald_caf INTERFACE)
target_link_libraries(herald_caf INTERFACE ${HERALD_CAF_LIBRARY})
target_include_directories(herald_caf SYSTEM INTERFACE ${HERALD_CAF_INCLUDE_DIR})

# Outside a unity build, most of a file's time goes on the standard library's headers.
function(herald_precompile target)
  if(HERALD_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <atomic> <chrono> <deque> <filesystem> <functional> <list> <map> <memory> <mutex>
      <optional> <set> <span> <string> <thread> <unordered_map> <variant> <vector> ${ARGN})
  endif()
endfunction()

# A layer is a static library. Includes name their layer, and run one way:
# api -> actors -> transport -> memory.
function(herald_layer name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
endfunction()

add_subdirectory(memory)
add_subdirectory(transport)
add_subdirectory(actors)
add_subdirectory(api)

# A project that fetches Herald gets the libraries and the tools, and no more.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

option(BUILD_TESTING "Build the tests, the examples and the benchmarks" ON)
if(BUILD_TESTING)
  add_subdirectory(api/examples)
  add_subdirectory(bench)
  enable_testing()
  add_subdirectory(tests)
endif()

# Under /opt, mpicc and mpi.h cannot clash with the system's MPI. CMake still finds the package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME herald)
set(CPACK_PACKAGING_INSTALL_PREFIX /opt/herald)
set(CPACK_PACKAGE_CONTACT "The Herald project")
set(CPACK_PACKAGE_DESCRIPTION "Libraries, headers and tools for C++ event loops and MPI programs.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libssl3)
set(CPACK_STRIP_FILES ON)
include(CPack)
