add_executable(copy_paths copy_paths.cpp)
target_link_libraries(copy_paths PRIVATE herald_transport)

# The rest are programs like any user's.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
add_executable(sizes sizes.cpp)
add_executable(one_sided one_sided.c)
add_executable(abi_cost abi_cost.cpp)
add_executable(rows rows.cpp)
add_executable(patterns patterns.cpp)
foreach(name sizes one_sided abi_cost rows patterns)
  target_link_libraries(${name} PRIVATE Herald::mpi_abi Threads::Threads)
endforeach()

add_executable(shmem_rows shmem_rows.cpp)
target_link_libraries(shmem_rows PRIVATE Herald::herald_shmem)

foreach(name styles from_sleep pending beside_tcp)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Herald::herald Threads::Threads)
endforeach()
target_link_libraries(from_sleep PRIVATE Boost::headers)

# `./dev bench-services` installs what this compares Herald with.
pkg_check_modules(echo_peers QUIET IMPORTED_TARGET libzmq grpc++)
if(echo_peers_FOUND)
  add_executable(echo EXCLUDE_FROM_ALL echo/main.cpp echo/grpc.cpp echo/herald.cpp echo/zeromq.cpp)
  target_link_libraries(echo PRIVATE Herald::herald PkgConfig::echo_peers Threads::Threads)
endif()
