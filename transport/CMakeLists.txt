herald_layer(herald_transport
  self/self_transport.cpp
  shm/link_set.cpp shm/ring.cpp shm/shm_transport.cpp shm/socket.cpp)
target_link_libraries(herald_transport PUBLIC herald_memory fmt::fmt PRIVATE PkgConfig::sodium)
add_subdirectory(bootstrap)
add_subdirectory(tcp)
add_subdirectory(verbs)
