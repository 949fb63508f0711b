herald_layer(herald_transport
  ip_address.cpp secret_key.cpp
  self/self_transport.cpp
  shm/fd_message.cpp shm/host_scope.cpp shm/inbox.cpp shm/link_set.cpp shm/link_setup.cpp
  shm/receiver.cpp shm/ring.cpp shm/segment_relay.cpp shm/sender.cpp shm/shm_transport.cpp
  shm/socket.cpp)
target_link_libraries(herald_transport PUBLIC herald_memory Boost::headers fmt::fmt PRIVATE PkgConfig::sodium)
herald_precompile(herald_transport <fmt/format.h>)
add_subdirectory(bootstrap)
add_subdirectory(tcp)
add_subdirectory(verbs)
