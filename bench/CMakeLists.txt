add_executable(copy_paths copy_paths.cpp)
target_link_libraries(copy_paths PRIVATE herald_transport)

# The rest are programs like any user's.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
add_executable(sizes sizes.cpp)
add_executable(one_sided one_sided.c)
add_executable(abi_cost abi_cost.cpp)
foreach(name sizes one_sided abi_cost)
  target_link_libraries(${name} PRIVATE Herald::mpi_abi)
endforeach()

foreach(name styles from_sleep calls pending beside_tcp)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Herald::herald Threads::Threads)
endforeach()
target_link_libraries(from_sleep PRIVATE Boost::headers)
find_library(HERALD_CAF_IO_LIBRARY caf_io REQUIRED)
target_link_libraries(calls PRIVATE ${HERALD_CAF_IO_LIBRARY} ${HERALD_CAF_LIBRARY})
