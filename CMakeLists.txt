cmake_minimum_required(VERSION 3.25)
project(Herald VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HERALD_WERROR "Treat compiler warnings as errors" OFF)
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

# The build tree has the shape of an installed one, so its mpicc and mpiexec work in place.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

add_compile_options(-Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${HERALD_WERROR}>:-Werror>)
# Packing neighbouring fields into vectors makes a load span two recent stores, which stalls it.
add_compile_options(-fno-tree-slp-vectorize)
if(HERALD_SANITIZE)
  add_compile_options(-fsanitize=${HERALD_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${HERALD_SANITIZE})
  # TSan ignores fences. Ours only order wake-ups, and never publish data.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

# A message passes through a few small functions in each layer, so they are inlined across files.
include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE LANGUAGES C CXX)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
find_library(HERALD_CAF_LIBRARY caf_core REQUIRED) # Debian's CAF has no CMake package.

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
add_subdirectory(bench)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
